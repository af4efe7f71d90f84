"""Train, caption and export, with plain `model.fit`.

python whole_job.py DATA OUT [ENCODER]
"""

import sys

import keras

import cosa_keras as cosa


def main(folder: str, out: str, encoder_name: str = "siglip-base") -> None:
    data = cosa.load_data(folder)
    encoder = cosa.load_encoder(encoder_name, grid=3)
    training = cosa.extract(data.split("train"), encoder)
    vocabulary = cosa.Vocabulary.from_captions(training.data.captions)
    cell = cosa.cells.CoSACell(len(vocabulary), units=128)
    model = cosa.CaptionModel(cell, vocabulary, encoder.identity)
    model.compile(keras.optimizers.Adam(2e-3))
    model.fit(cosa.batches(training, model), epochs=5, shuffle=False)
    captioner = cosa.Captioner(model, encoder)
    print(captioner.caption(data.split("val").examples[0].path))
    print(cosa.export(captioner, out))


if __name__ == "__main__":
    main(*sys.argv[1:])

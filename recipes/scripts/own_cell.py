"""A new cell gets training, beam search, saving and export by subclassing `Cell`.

python own_cell.py DATA OUT [ENCODER]
"""

import sys
from pathlib import Path
from typing import Any

import keras

import cosa_keras as cosa
from cosa_keras.cells import Cell, Mixture, Readout
from cosa_keras.layers import StaticDynamicMemory

Tensors = dict[str, Any]


@keras.saving.register_keras_serializable(package="example")
class GRUMemoryCell(Cell):
    """A GRU that reads the regions through a static-dynamic memory."""

    def create(self) -> None:
        self.memory = StaticDynamicMemory(attention_units=64, **self.part("memory"))
        self.gru = keras.layers.GRUCell(self.units, name="gru", dtype="float32")
        self.classifier = self.linear(self.vocabulary_size, "classifier")

    def prepare(self, features: Any, mask: Any, seed: Any) -> tuple[Tensors, Tensors]:
        hidden = keras.ops.zeros((keras.ops.shape(features)[0], self.units))
        return {"regions": features, "mask": mask}, {"hidden": hidden, "memory": features}

    def predict(self, constants: Tensors, state: Tensors, previous: Any, seed: Any) -> Readout:
        context, alpha, memory = self.memory(
            constants["regions"], state["hidden"], state["memory"], constants["mask"]
        )
        inputs = keras.ops.concatenate([self.embed(previous, seed), context], axis=-1)
        hidden, _ = self.gru(inputs, [state["hidden"]])
        words = Mixture.single(self.classifier(self.drop(hidden, seed, site=1)))
        return Readout(words, alpha, {"hidden": hidden, "memory": memory})


def main(folder: str, out: str, encoder_name: str = "siglip-base") -> None:
    data = cosa.load_data(folder)
    encoder = cosa.load_encoder(encoder_name, grid=3)
    training = cosa.extract(data.split("train"), encoder)
    vocabulary = cosa.Vocabulary.from_captions(training.data.captions)
    model = cosa.CaptionModel(GRUMemoryCell(len(vocabulary), 128), vocabulary, encoder.identity)
    model.compile(keras.optimizers.Adam(2e-3))
    model.fit(cosa.batches(training, model), epochs=5, shuffle=False)

    Path(out).mkdir(parents=True, exist_ok=True)
    model.save(Path(out, "model.keras"))
    captioner = cosa.Captioner(out, encoder, beam=5)
    print(captioner.caption(data.split("val").examples[0].path))
    print(cosa.export(captioner, out))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Tiny models and batches."""

import itertools

import keras
import numpy as np

from cosa_keras import CaptionModel, Decoding, Vocabulary
from cosa_keras.cells import SATCell
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.text.vocabulary import END, FIRST_WORD, START

WIDTH = 7
ENCODER = EncoderIdentity("test", "none", "none", 2, WIDTH)
VOCABULARY = Vocabulary(["a", "dog", "runs", "on", "grass"])
SIZE = len(VOCABULARY)
# No two widths are equal, so a matrix in the wrong place can't fit.
SIZES = {"vocabulary_size": SIZE, "units": 6, "embedding_units": 4, "attention_units": 5}


def array(tensor):
    return keras.ops.convert_to_numpy(tensor)


def scramble(layer, seed=0, scale=0.6):
    """Random weights everywhere: zero biases and near-uniform attention would hide mistakes."""
    chance = np.random.default_rng(seed)
    for variable in layer.trainable_variables:
        variable.assign(chance.normal(0, scale, variable.shape))
    return layer


def model_of(cell, vocabulary=VOCABULARY, encoder=ENCODER, seed=0):
    return scramble(CaptionModel(cell, vocabulary, encoder, Decoding(2, 6)), seed)


def compiled(model, lr=0.02, **options):
    """The model, compiled with a teacher if it needs one."""
    if model.cell.needs_teacher:
        options["teacher"] = model_of(SATCell(**SIZES), encoder=model.encoder, seed=5)
    model.compile(keras.optimizers.Adam(lr), **options)
    return model


def make_batch(regions=(5, 2, 4), lengths=(3, 5, 1, 4), width=WIDTH, seed=0):
    """Images with these region counts, and captions of these lengths, dealt out in turn."""
    chance = np.random.default_rng(seed)
    mask = np.arange(max(regions)) < np.array(regions)[:, None]
    words = np.zeros((len(lengths), max(lengths) + 1), "int32")
    for row, length in zip(words, lengths, strict=True):
        row[:length] = [*chance.integers(FIRST_WORD, SIZE, length - 1), END]
    return {
        "features": (chance.normal(size=(*mask.shape, width)) * mask[..., None]).astype("float32"),
        "mask": mask,
        "words": words,
        "image": np.arange(len(lengths), dtype="int32") % len(regions),
    }


def tensors(batch):
    return keras.tree.map_structure(keras.ops.convert_to_tensor, batch)


def each_caption(batch):
    """(the real regions of its image, its real words)."""
    for image, words in zip(batch["image"], batch["words"], strict=True):
        yield batch["features"][image][batch["mask"][image]], words[words != 0]


def step_through(cell, batch):
    """Drive the cell by hand. Gives each step's readout."""
    inputs = tensors({name: batch[name][batch["image"]] for name in ("features", "mask")})
    constants, state = cell.start(inputs["features"], inputs["mask"])
    previous, readouts = tensors(np.full(len(batch["words"]), START, "int32")), []
    for column in batch["words"].T:
        readouts.append(cell.predict(constants, state, previous, None))
        previous = tensors(column)
        state = cell.advance(constants, readouts[-1], readouts[-1].words.choose(previous))
    return readouts


def loss_of(model, batch, training=False):
    batch = tensors(batch)
    return model.compute_loss(batch, y_pred=model(batch, training=training), training=training)


def gradients_of(model, batch, training=False):
    """Dense gradients in the order of `trainable_variables`; None where there is none."""
    import tensorflow as tf

    with tf.GradientTape() as tape:
        loss = loss_of(model, batch, training)
    found = tape.gradient(loss, model.trainable_variables)
    return [None if g is None else tf.convert_to_tensor(g).numpy() for g in found]


def repeated(batch):
    """For ever, with any number of rows."""
    if keras.backend.backend() != "tensorflow":
        return ((batch,) for _ in itertools.count())
    import tensorflow as tf

    from cosa_keras.features.pipeline import untuned

    specs = {key: tf.TensorSpec((None, *x.shape[1:]), x.dtype) for key, x in batch.items()}
    endless = tf.data.Dataset.from_generator(
        lambda: itertools.repeat(batch), output_signature=specs
    )
    return untuned(endless)


def fit(model, batch, steps):
    """The loss of each of these steps of `fit`."""
    history = model.fit(repeated(batch), steps_per_epoch=1, epochs=steps, shuffle=False, verbose=0)
    return history.history

"""The test that every cell must pass, for the authors of new ones."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from cosa_keras.cells.cell import Cell, Tensors
from cosa_keras.cells.sat import SATCell
from cosa_keras.decoding.options import Decoding
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.weights import named_weights
from cosa_keras.text.vocabulary import END, FIRST_WORD, PAD, START, Vocabulary

_WORDS = Vocabulary(["a", "dog", "runs", "on", "grass"])
_ENCODER = EncoderIdentity("contract", "none", "none", 0, 7)
_REGIONS, _LENGTHS = (5, 1, 3), (4, 2, 5)


def check_cell(kind: type[Cell], **arguments: Any) -> None:
    """Hold a cell to the contract, on a few random regions. A `CosaError` names what it breaks.

    Args:
        kind: The class.
        **arguments: For its constructor, all but `vocabulary_size`. Small widths are quicker.
    """
    name, batch = kind.__name__, _batch()
    with _rule(name, "build, and keep its state's shapes from one word to the next"):
        model = _scrambled(kind(len(_WORDS), **{"dtype": "float32", **arguments}))
        log_probs, attention = _stepped(model.cell, batch)
    with _rule(name, "give word probabilities that sum to 1"):
        _same(np.exp(log_probs).sum(-1), 1)
    with _rule(
        name, "give attention that sums to 1 over the regions of `mask`, and is 0 elsewhere"
    ):
        _same(attention.sum(-1), 1)
        _same(attention * ~batch["mask"][:, None], 0)
    said = np.take_along_axis(log_probs, batch["words"][..., None], -1)[..., 0]
    said *= batch["words"] != PAD
    with _rule(name, "draw nothing when `seed` is None, and keep nothing outside its state"):
        _same(_stepped(model.cell, batch)[0], log_probs)
    with _rule(name, "read no padding, and keep each image's rows to themselves"):
        for row, count in enumerate(_REGIONS):
            alone = {key: x[row : row + 1] for key, x in batch.items()}
            alone |= {key: alone[key][:, :count] for key in ("features", "mask")}
            _same(_stepped(model.cell, alone)[0][0], log_probs[row])
    rule = "have the batch as the first axis of all constants and state"
    with _rule(name, f"{rule}, and give the same by any `read_ahead` as step by step"):
        _same(_log_probs(model, batch), said)
        found = model.search(batch["features"], batch["mask"])
        again = _log_probs(model, batch | {"words": np.asarray(found.words)})
        _same(again.sum(axis=1), found.log_prob)
    rule = "be saved and loaded whole, from the attributes named after its arguments"
    with _rule(name, rule), tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder, "model.keras"))
        _same(_log_probs(keras.saving.load_model(file), batch), said)
    _check_training(name, model, batch)


def _check_training(name: str, model: CaptionModel, batch: Tensors) -> None:
    teacher = _scrambled(SATCell(len(_WORDS), 4)) if model.cell.needs_teacher else None
    model.compile(keras.optimizers.Adam(0.01), teacher=teacher)
    before = {key: np.asarray(weight).copy() for key, weight in named_weights(model).items()}
    with _rule(name, "draw only from `seed` in training, through `drop` or `random_seed`"):
        first = _log_probs(model, batch, training=True)
        model.steps_taken.assign(0)
        _same(_log_probs(model, batch, training=True), first)
    with _rule(name, "train as a graph, for any number of images and regions, to a finite loss"):
        other = {key: x[:, :4] if key in ("features", "mask") else x for key, x in batch.items()}
        other = {key: x[:2] for key, x in other.items()}
        batches = ((x,) for x in (batch, other) * 2)
        loss = model.fit(batches, steps_per_epoch=2, shuffle=False, verbose=0).history["loss"]
        _same(np.isfinite(loss), True)
    with _rule(name, "give each trainable matrix a finite gradient"):
        for key, weight in named_weights(model).items():
            moved = not np.array_equal(now := np.asarray(weight), before[key])
            # A bias under a softmax rightly gets none.
            if not np.isfinite(now).all() or (weight.trainable and now.ndim > 1 and not moved):
                raise ValueError(key)


@contextmanager
def _rule(name: str, rule: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise CosaError(f"{name} must {rule}. {str(error).strip()}") from error


def _same(found: Any, expected: Any) -> None:
    np.testing.assert_allclose(np.asarray(found), np.asarray(expected), 1e-4, 1e-4, equal_nan=False)


def _scrambled(cell: Cell) -> CaptionModel:
    """Zero biases and even attention would hide mistakes."""
    model, chance = CaptionModel(cell, _WORDS, _ENCODER, Decoding(2, 6)), np.random.default_rng(0)
    for weight in model.trainable_weights:
        spread = min(0.6, 2 / np.sqrt(max((*weight.shape, 1))))
        weight.assign(chance.normal(0, spread, weight.shape))
    return model


def _batch() -> Tensors:
    chance = np.random.default_rng(0)
    mask = np.arange(max(_REGIONS)) < np.array(_REGIONS)[:, None]
    words = np.full((len(_LENGTHS), max(_LENGTHS) + 1), PAD, "int32")
    for row, length in zip(words, _LENGTHS, strict=True):
        row[:length] = [*chance.integers(FIRST_WORD, len(_WORDS), length - 1), END]
    features = chance.normal(size=(*mask.shape, _ENCODER.width)).astype("float32")
    image = np.arange(len(words), dtype="int32")
    return {"features": features, "mask": mask, "words": words, "image": image}


def _stepped(cell: Cell, batch: Tensors) -> tuple[np.ndarray, np.ndarray]:
    """Each step's log-probabilities and attention, from the contract's three calls alone."""
    constants, state = cell.start(*map(ops.convert_to_tensor, (batch["features"], batch["mask"])))
    previous, steps = ops.full((len(batch["words"]),), START, "int32"), []
    for column in batch["words"].T:
        readout = cell.predict(constants, state, previous, None)
        steps.append((readout.words.log_probs(), readout.attention))
        previous = ops.convert_to_tensor(column)
        state = cell.advance(constants, readout, readout.words.choose(previous))
    log_probs, attention = (np.stack(part, axis=1) for part in zip(*steps, strict=True))
    return log_probs, attention


def _log_probs(model: CaptionModel, batch: Tensors, training: bool = False) -> np.ndarray:
    tensors = keras.tree.map_structure(ops.convert_to_tensor, batch)
    return np.asarray(model(tensors, training=training)["log_probs"])

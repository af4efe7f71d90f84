"""What each part of a trained CoSA-Net does, along the reference captions."""

from collections import Counter
from pathlib import Path

import numpy as np
import tensorflow as tf
from keras import ops

from cosa_keras import load_model
from cosa_keras.annotations.dataset import Dataset
from cosa_keras.cells.cell import Readout, Tensors
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.encoders.pretrained import encoder_for
from cosa_keras.errors import CosaError
from cosa_keras.features.extraction import extract
from cosa_keras.layers.mixture import Word
from cosa_keras.layers.numerics import Tensor
from cosa_keras.objectives.unroll import unroll
from cosa_keras.text.vocabulary import PAD, padded

_PHOTOS_A_BATCH = 20
_HEADS = {
    "Loss of eq. 15": slice(None),
    "Loss of the soft head": slice(1),
    "Loss of the hard heads": slice(1, -1),
    "Loss of the hidden state's head": slice(-1, None),
    "Loss without the hidden state's head": slice(-1),
}


def parts_of(run: Path, data: Dataset) -> dict[str, float]:
    """Means over the words of `data`."""
    model = load_model(run)
    cell = model.cell
    if not (isinstance(cell, CoSACell) and cell.refine):
        raise CosaError(f"{run} has no hybrid attention with refinement.")
    features = extract(data, encoder_for(model.encoder))

    @tf.function(reduce_retracing=True, autograph=False)
    def sums_of(batch: Tensors) -> Tensors:
        trace = unroll(cell, batch, lambda *step: _observed(cell, *step), drop_finished=True)
        return {name: ops.sum(x) for name, x in trace.items()}

    sums, count = Counter[str](), 0
    for start in range(0, len(data), _PHOTOS_A_BATCH):
        photos = Dataset(data.examples[start : start + _PHOTOS_A_BATCH])
        regions, mask = features.read(photos.examples)
        words = padded(model.vocabulary.encode(photos.captions), model.decoding.max_length)
        image = np.repeat(np.arange(len(photos), dtype="int32"), [len(x.captions) for x in photos])
        found = sums_of({"features": regions, "mask": mask, "words": words, "image": image})
        sums.update({name: x.numpy() for name, x in found.items()})
        count += int((words != PAD).sum())
    return {name: round(float(x) / count, 4) for name, x in sorted(sums.items())}


def _observed(cell: CoSACell, readout: Readout, word: Word) -> Tensors:
    def loss(heads: slice) -> Tensor:
        weights = ops.log_softmax(readout.words.log_weights[:, heads], axis=-1)
        return -ops.logsumexp(weights + word.component_log_probs[:, heads], axis=-1)

    seen = cell.observe(readout, word)
    moved = ops.sum(ops.abs(seen["refined"] - seen["attention"]), axis=-1) / 2
    return {name: loss(heads) for name, heads in _HEADS.items()} | {
        "Regions attended to, as e to the entropy": ops.exp(seen["entropy"]),
        "Share of attention in the top k": seen["top_k_mass"],
        "Share of words that are refined": seen["refinement_rate"],
        "Share of attention that refinement moves": moved,
    }

"""Running a cell along given captions."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from cosa_keras.cells.cell import Cell, Readout, Tensors
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Tensor, fill, take_rows
from cosa_keras.layers.randomness import Seed, fold, uniform
from cosa_keras.models.loop import scan
from cosa_keras.text.vocabulary import PAD, START

Chooser = Callable[[Mixture, Word, Seed], Word]
Recorder = Callable[[Readout, Word], Tensors]


def teacher_forcing(words: Mixture, reference: Word, seed: Seed) -> Word:
    return reference


def scheduled_sampling(probability: Tensor) -> Chooser:
    """Go on with the model's own sample in place of the reference, this often."""

    def choose(words: Mixture, reference: Word, seed: Seed) -> Word:
        sampled = uniform(ops.shape(reference.ids)[0], fold(seed, 0)) < probability
        return words.choose(ops.where(sampled, words.sample(fold(seed, 1)), reference.ids))

    return choose


def unroll(
    cell: Cell,
    batch: Tensors,
    record: Recorder,
    choose: Chooser = teacher_forcing,
    seed: Seed = None,
    drop_finished: bool = False,
) -> Tensors:
    """What `record` makes of each step, as [captions, length, ...], and zero at padding.

    Args:
        cell: A built cell.
        batch: `features` and `mask` of each image; `words` and `image` of each caption.
        record: From a readout and the reference word, the tensors to keep.
        choose: Which word the cell goes on with.
        seed: None turns dropout off.
        drop_finished: Take captions out of the batch as they end, so that padding costs
            nothing. Shapes then change inside the loop, which XLA does not allow.
    """
    real = ops.not_equal(batch["words"], PAD)
    # An empty caption takes a step too, since a replica may have no other.
    lengths = ops.maximum(ops.sum(ops.cast(real, "int32"), axis=1), 1)
    order = ops.argsort(-lengths)  # Longest first: the captions still going are a prefix.
    references = ops.transpose(take_rows(ops.cast(batch["words"], "int32"), order))
    length, captions = ops.shape(references)
    per_image = cell.start(batch["features"], batch["mask"], fold(seed, 0))
    constants, state = take_rows(per_image, take_rows(batch["image"], order))

    def step(t: Tensor, carry: Any) -> tuple[Any, Tensors]:
        reference_ids = references[t]
        if drop_finished:
            going = ops.sum(ops.cast(lengths > t, "int32"))
            carry, reference_ids = keras.tree.map_structure(
                lambda x: x[:going], (carry, reference_ids)
            )
        kept, state, previous = carry
        fixed = kept if drop_finished else constants
        step_seed = fold(seed, t + 1)
        readout = cell.predict(fixed, state, previous, fold(step_seed, 0))
        reference = readout.words.choose(reference_ids)
        word = choose(readout.words, reference, fold(step_seed, 1))
        outputs = record(readout, reference)
        if drop_finished:
            outputs = {name: _pad_rows(x, captions - going) for name, x in outputs.items()}
        return (kept, cell.advance(fixed, readout, word), word.ids), outputs

    starts = ops.full_like(lengths, START)
    # Only for the outputs' shapes: nothing uses its values, so a compiled graph drops it.
    example = cell.predict(constants, state, starts, fold(seed, 0))
    shapes = record(example, example.words.choose(starts))
    carry = (constants if drop_finished else {}, state, starts)
    stacked = scan(step, carry, shapes, length, ops.max(lengths), drop_finished)
    outputs = take_rows({k: ops.swapaxes(x, 0, 1) for k, x in stacked.items()}, ops.argsort(order))
    return {name: fill(_widened(real, x), x, 0.0) for name, x in outputs.items()}


def _pad_rows(x: Tensor, rows: Tensor) -> Tensor:
    return ops.pad(x, [[0, rows], *[[0, 0]] * (len(x.shape) - 1)])


def _widened(mask: Tensor, like: Tensor) -> Tensor:
    return mask[(..., *[None] * (len(like.shape) - 2))]

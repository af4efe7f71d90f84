"""Greedy and beam search, batched and in the graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import ops

from cosa_keras.decoding.options import COMMON_WORDS, Decoding
from cosa_keras.layers.numerics import LOG_ZERO, Tensor, fill, take_rows
from cosa_keras.text.vocabulary import END, FIRST_WORD, PAD, START


class Settings(NamedTuple):
    """A `Decoding` as scalar tensors, so that one graph serves any."""

    beam: Tensor
    max_length: Tensor
    length_penalty: Tensor
    repeat_penalty: Tensor


class Stepper(NamedTuple):
    """A decoder under way. Its rows are `beam` copies of the first image, then of the next.

    Attributes:
        state: A nest of tensors that change. What is constant stays inside the functions.
        predict: (state, previous ids) to (log-probabilities [rows, vocabulary], readout).
        advance: (readout, parents, ids) to the next state, whose row i follows row `parents[i]`
            of the readout with the word `ids[i]`.
        observe: (readout, ids) to what there is to see of each row's step.
    """

    state: Any
    predict: Callable[[Any, Tensor], tuple[Tensor, Any]]
    advance: Callable[[Any, Tensor, Tensor], Any]
    observe: Callable[[Any, Tensor], dict[str, Tensor]] = lambda readout, ids: {}


class Found(NamedTuple):
    """Captions: padded `words` [captions, max_length], `log_prob`, and `finished`."""

    words: Tensor
    log_prob: Tensor
    finished: Tensor

    @classmethod
    def empty(cls, rows: int | Tensor, length: int | Tensor, log_prob: float = 0.0) -> "Found":
        words = ops.full((rows, length), PAD, "int32")
        return cls(words, ops.full((rows,), log_prob, "float32"), ops.zeros((rows,), "bool"))

    def extended(self, step: Tensor, ids: Tensor, log_prob: Tensor) -> "Found":
        here = ops.equal(ops.arange(ops.shape(self.words)[1], dtype="int32"), step)
        words = ops.where(here, ops.expand_dims(ids, 1), self.words)
        return Found(words, log_prob, ops.logical_or(self.finished, ops.equal(ids, END)))


class _Beams(NamedTuple):
    """Captions under way. A score is the log-probability, less what the words have cost.

    `said` [rows, max_length] has each word that would cost if said again, once, among padding.
    """

    found: Found
    scores: Tensor
    said: Tensor


class _Ranked(NamedTuple):
    """The same number of captions for each image, with what they rank by."""

    found: Found
    scores: Tensor


def search(
    stepper: Stepper, images: int | Tensor, decoding: Decoding | Settings, count: int | Tensor = 1
) -> Found:
    """Each image's `count` best finished captions, in order, and then its likeliest cut off.

    Where the beam holds fewer captions than that, the last have a `log_prob` of `LOG_ZERO`.
    """
    beam, length, power = decoding.beam, decoding.max_length, decoding.length_penalty
    rows, longest = images * beam, ops.cast(length, "float32") ** power

    def unfinished(
        step: Tensor, state: Any, previous: Tensor, beams: _Beams, kept: _Ranked
    ) -> Tensor:
        # A score only falls, so this is the most that a live beam can come to.
        hope = fill(_live(beams), beams.scores / longest, LOG_ZERO)
        leaders = ops.max(ops.reshape(hope, (images, beam)), axis=1)
        worst = ops.reshape(kept.scores, (images, count))[:, -1]
        return ops.logical_and(step < length, ops.any(leaders > worst))

    def extend(
        step: Tensor, state: Any, previous: Tensor, beams: _Beams, kept: _Ranked
    ) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        size = log_probs.shape[-1]
        log_probs = allowed(log_probs, beams.found.finished, step)
        costs = _repeat_costs(beams.said, size, decoding.repeat_penalty)
        totals = ops.expand_dims(beams.scores, 1) + (log_probs - costs)
        best, places = ops.top_k(ops.reshape(totals, (images, beam * size)), beam)
        score, ids = ops.reshape(best, (rows,)), ops.reshape(places % size, (rows,))
        parents = _rows(places // size, images, beam)
        found, _, said = take_rows(beams, parents)
        log_prob = found.log_prob + ops.take(ops.reshape(log_probs, (-1,)), parents * size + ids)
        beams = _Beams(found.extended(step, ids, log_prob), score, _noted(said, step, ids))
        # Kept apart, since live beams can push a finished one out and then end below it.
        ended = ops.logical_and(ops.equal(ids, END), score > LOG_ZERO / 2)
        scores = fill(ended, score / ops.cast(step + 1, "float32") ** power, 2 * LOG_ZERO)
        kept = _best(kept, _Ranked(beams.found, scores), images, count, beam)
        return step + 1, stepper.advance(readout, parents, ids), ids, beams, kept

    # The beams of an image start alike, so only the first is live.
    first = ops.equal(ops.arange(rows, dtype="int32") % beam, 0)
    empty = Found.empty(rows, length)
    start = _Beams(empty, fill(first, empty.log_prob, LOG_ZERO), empty.words)
    none = Found.empty(images * count, length, LOG_ZERO)
    starts = ops.full((rows,), START, "int32")
    loop = (ops.array(0, "int32"), stepper.state, starts, start, _Ranked(none, none.log_prob))
    *_, beams, kept = ops.while_loop(unfinished, extend, loop)
    # Ties keep their order, so these follow the finished ones, the likeliest first.
    cut_off = _Ranked(
        beams.found, fill(_live(beams), ops.full((rows,), LOG_ZERO / 2), 2 * LOG_ZERO)
    )
    return _best(kept, cut_off, images, count, beam).found


def allowed(log_probs: Tensor, finished: Tensor, step: Tensor) -> Tensor:
    """A live caption may take a word or, once it has one, end. A finished one pads, at no cost."""
    ids = ops.arange(log_probs.shape[-1], dtype="int32")
    emitted = ops.logical_or(ids >= FIRST_WORD, ops.logical_and(ops.equal(ids, END), step > 0))
    live = fill(emitted, ops.cast(log_probs, "float32"), LOG_ZERO)
    frozen = fill(ops.equal(ids, PAD), ops.zeros_like(ids, "float32"), LOG_ZERO)
    return ops.where(ops.expand_dims(finished, 1), frozen, live)


def _repeat_costs(said: Tensor, size: int, penalty: float | Tensor) -> Tensor:
    """[rows, vocabulary]. Scattering spares a comparison of every word with each one said."""
    rows = ops.shape(said)[0]
    dues = ops.cast(ops.not_equal(said, PAD), "float32") * penalty
    places = ops.expand_dims(_rows(said, rows, size), 1)
    return ops.reshape(ops.scatter(places, ops.reshape(dues, (-1,)), (rows * size,)), (rows, size))


def _noted(said: Tensor, step: Tensor, ids: Tensor) -> Tensor:
    ids = ops.expand_dims(ids, 1)
    new = ops.logical_not(ops.any(ops.equal(said, ids), axis=1, keepdims=True))
    due = ops.logical_and(new, ids >= FIRST_WORD + COMMON_WORDS)
    here = ops.equal(ops.arange(ops.shape(said)[1], dtype="int32"), step)
    return ops.where(ops.logical_and(here, due), ids, said)


def _live(beams: _Beams) -> Tensor:
    return ops.logical_and(ops.logical_not(beams.found.finished), beams.scores > LOG_ZERO / 2)


def _rows(places: Tensor, images: int | Tensor, each: int | Tensor) -> Tensor:
    """Places [images, any] among each image's own rows, as numbers among all rows."""
    return ops.reshape(ops.arange(images, dtype="int32")[:, None] * each + places, (-1,))


def _best(
    kept: _Ranked, new: _Ranked, images: int | Tensor, count: int | Tensor, beam: int | Tensor
) -> _Ranked:
    def joined(x: Tensor, y: Tensor) -> Tensor:
        rest = tuple(ops.shape(x)[1:])
        parts = [ops.reshape(x, (images, count, *rest)), ops.reshape(y, (images, beam, *rest))]
        return ops.reshape(ops.concatenate(parts, axis=1), (-1, *rest))

    both = keras.tree.map_structure(joined, kept, new)
    _, places = ops.top_k(ops.reshape(both.scores, (images, count + beam)), count)
    best: _Ranked = take_rows(both, _rows(places, images, count + beam))
    return best

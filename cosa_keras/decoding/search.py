"""Greedy and beam search, batched and in the graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from keras import ops

from cosa_keras.errors import CosaError
from cosa_keras.layers.checks import check_count
from cosa_keras.layers.numerics import LOG_ZERO, Tensor, fill, take_rows
from cosa_keras.text.vocabulary import END, FIRST_WORD, PAD, START

MAX_BEAM = 1024


@dataclass(frozen=True)
class Decoding:
    """How captions are searched for.

    Attributes:
        beam: Captions kept at each step; 1 is greedy search.
        max_length: The most tokens in a caption, counting its end token.
    """

    beam: int = 3
    max_length: int = 24

    def __post_init__(self) -> None:
        check_count("max_length", self.max_length)
        if check_count("beam", self.beam) > MAX_BEAM:
            raise CosaError(f"`beam` must be at most {MAX_BEAM}. Received: beam={self.beam}.")


class Stepper(NamedTuple):
    """A decoder under way. Its rows are `beam` copies of the first image, then of the next.

    Attributes:
        state: A nest of tensors that change. What is constant stays inside the functions.
        predict: (state, previous ids) to (log-probabilities [rows, vocabulary], readout).
        advance: (readout, parents, ids) to the next state, whose row i follows row `parents[i]`
            of the readout with the word `ids[i]`.
    """

    state: Any
    predict: Callable[[Any, Tensor], tuple[Tensor, Any]]
    advance: Callable[[Any, Tensor, Tensor], Any]


class Found(NamedTuple):
    """Each image's caption: padded `words` [images, max_length], `log_prob`, and `finished`."""

    words: Tensor
    log_prob: Tensor
    finished: Tensor


def search(stepper: Stepper, images: int | Tensor, decoding: Decoding) -> Found:
    """The likeliest finished caption of each image; where none finishes, the likeliest cut off."""
    beam, length = decoding.beam, decoding.max_length
    first_rows = ops.expand_dims(ops.arange(images, dtype="int32") * beam, 1)

    def unfinished(step: Tensor, state: Any, previous: Tensor, beams: Found, kept: Found) -> Tensor:
        # Scores only fall, so a beam that is behind a finished caption can't overtake it.
        leaders = ops.reshape(beams.log_prob, (-1, beam))[:, 0]
        return ops.logical_and(step < length, ops.any(leaders > kept.log_prob))

    def extend(
        step: Tensor, state: Any, previous: Tensor, beams: Found, kept: Found
    ) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        size = log_probs.shape[-1]
        totals = ops.expand_dims(beams.log_prob, 1) + _allowed(log_probs, beams.finished, step)
        best, places = ops.top_k(ops.reshape(totals, (images, beam * size)), beam)
        log_prob, ids = ops.reshape(best, (rows,)), ops.reshape(places % size, (rows,))
        parents = ops.reshape(first_rows + places // size, (rows,))
        beams = take_rows(beams, parents)
        here = ops.equal(ops.arange(length, dtype="int32"), step)
        words = ops.where(here, ops.expand_dims(ids, 1), beams.words)
        finished = ops.logical_or(beams.finished, ops.equal(ids, END))
        beams = Found(words, log_prob, finished)
        # Kept apart, since live beams can push a finished one out and then end below it.
        ended = beams._replace(log_prob=fill(finished, log_prob, LOG_ZERO))
        likeliest = ops.argmax(ops.reshape(ended.log_prob, (images, beam)), axis=1)
        ended = take_rows(ended, first_rows[:, 0] + likeliest)
        kept = _either(ended.log_prob > ops.maximum(kept.log_prob, LOG_ZERO / 2), ended, kept)
        return step + 1, stepper.advance(readout, parents, ids), ids, beams, kept

    rows = images * beam
    # The beams of an image start alike, so only the first is live.
    live = ops.equal(ops.arange(rows, dtype="int32") % beam, 0)
    start = Found(
        ops.full((rows, length), PAD, "int32"),
        fill(live, ops.zeros((rows,), "float32"), LOG_ZERO),
        ops.zeros((rows,), "bool"),
    )
    none = take_rows(start._replace(log_prob=start.log_prob + LOG_ZERO), first_rows[:, 0])
    loop = (ops.array(0, "int32"), stepper.state, ops.full((rows,), START, "int32"), start, none)
    *_, beams, kept = ops.while_loop(unfinished, extend, loop)
    return _either(kept.finished, kept, take_rows(beams, first_rows[:, 0]))


def _either(condition: Tensor, where_true: Found, otherwise: Found) -> Found:
    conditions = (ops.expand_dims(condition, 1), condition, condition)
    return Found(*map(ops.where, conditions, where_true, otherwise))


def _allowed(log_probs: Tensor, finished: Tensor, step: Tensor) -> Tensor:
    """A live beam may take a word or, once it has one, end. A finished one pads, at no cost."""
    ids = ops.arange(log_probs.shape[-1], dtype="int32")
    emitted = ops.logical_or(ids >= FIRST_WORD, ops.logical_and(ops.equal(ids, END), step > 0))
    live = fill(emitted, ops.cast(log_probs, "float32"), LOG_ZERO)
    frozen = fill(ops.equal(ids, PAD), ops.zeros_like(ids, "float32"), LOG_ZERO)
    return ops.where(ops.expand_dims(finished, 1), frozen, live)

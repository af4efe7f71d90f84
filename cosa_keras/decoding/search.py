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
        advance: (readout, chosen ids) to the next state.
    """

    state: Any
    predict: Callable[[Any, Tensor], tuple[Tensor, Any]]
    advance: Callable[[Any, Tensor], Any]


class Found(NamedTuple):
    """Each image's caption: padded `words` [images, max_length], `log_prob`, and `finished`."""

    words: Tensor
    log_prob: Tensor
    finished: Tensor


def search(stepper: Stepper, images: int | Tensor, decoding: Decoding) -> Found:
    """The likeliest finished caption of each image; where none finishes, the likeliest cut off."""
    beam, length = decoding.beam, decoding.max_length
    first_rows = ops.expand_dims(ops.arange(images, dtype="int32") * beam, 1)

    def unfinished(step: Tensor, state: Any, previous: Tensor, beams: Found) -> Tensor:
        # Scores only fall, so once an image's best beam has ended, no other can overtake it.
        best_has_ended = ops.reshape(beams.finished, (-1, beam))[:, 0]
        return ops.logical_and(step < length, ops.logical_not(ops.all(best_has_ended)))

    def extend(step: Tensor, state: Any, previous: Tensor, beams: Found) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        size = log_probs.shape[-1]
        totals = ops.expand_dims(beams.log_prob, 1) + _allowed(log_probs, beams.finished)
        best, places = ops.top_k(ops.reshape(totals, (images, beam * size)), beam)
        log_prob, ids = ops.reshape(best, (rows,)), ops.reshape(places % size, (rows,))
        if beam > 1:
            parents = ops.reshape(first_rows + places // size, (rows,))
            readout, beams = take_rows((readout, beams), parents)
        here = ops.equal(ops.arange(length, dtype="int32"), step)
        words = ops.where(here, ops.expand_dims(ids, 1), beams.words)
        finished = ops.logical_or(beams.finished, ops.equal(ids, END))
        return step + 1, stepper.advance(readout, ids), ids, Found(words, log_prob, finished)

    rows = images * beam
    # The beams of an image start alike, so only the first is live.
    live = ops.equal(ops.arange(rows, dtype="int32") % beam, 0)
    start = Found(
        ops.full((rows, length), PAD, "int32"),
        fill(live, ops.zeros((rows,), "float32"), LOG_ZERO),
        ops.zeros((rows,), "bool"),
    )
    loop = (ops.array(0, "int32"), stepper.state, ops.full((rows,), START, "int32"), start)
    beams = ops.while_loop(unfinished, extend, loop)[-1]

    ended = ops.logical_and(beams.finished, beams.log_prob > LOG_ZERO / 2)
    ranks = fill(ops.reshape(ended, (-1, beam)), ops.reshape(beams.log_prob, (-1, beam)), LOG_ZERO)
    found: Found = take_rows(beams, first_rows[:, 0] + ops.argmax(ranks, axis=1))
    return found


def _allowed(log_probs: Tensor, finished: Tensor) -> Tensor:
    """A live beam may take a word or end. A finished one is frozen: it pads, at no cost."""
    ids = ops.arange(log_probs.shape[-1], dtype="int32")
    emitted = ops.logical_or(ids >= FIRST_WORD, ops.equal(ids, END))
    live = fill(emitted, ops.cast(log_probs, "float32"), LOG_ZERO)
    frozen = fill(ops.equal(ids, PAD), ops.zeros_like(ids, "float32"), LOG_ZERO)
    return ops.where(ops.expand_dims(finished, 1), frozen, live)

"""Greedy, beam and constrained beam search, batched and in the graph."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import keras
from keras import ops

from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.repeats import noted, repeat_costs
from cosa_keras.decoding.rules import BEGUN, NO_BANK, NO_RULES, Rules
from cosa_keras.layers.numerics import LOG_ZERO, Tensor, fill, take_rows
from cosa_keras.text.vocabulary import END, PAD, START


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
        free: The ids of the words that a caption may repeat at no cost.
    """

    state: Any
    predict: Callable[[Any, Tensor], tuple[Tensor, Any]]
    advance: Callable[[Any, Tensor, Tensor], Any]
    observe: Callable[[Any, Tensor], dict[str, Tensor]] = lambda readout, ids: {}
    free: Sequence[int] = ()


class Found(NamedTuple):
    """Captions: padded `words` [captions, max_length], `log_prob`, and `finished`.

    `word_log_probs` [captions, max_length] are the terms of `log_prob`, and 0 at padding.
    """

    words: Tensor
    log_prob: Tensor
    finished: Tensor
    word_log_probs: Tensor

    @classmethod
    def empty(cls, rows: int | Tensor, length: int | Tensor, log_prob: float = 0.0) -> "Found":
        words, each = ops.full((rows, length), PAD, "int32"), ops.zeros((rows, length), "float32")
        return cls(words, ops.full((rows,), log_prob, "float32"), ops.zeros((rows,), "bool"), each)

    def extended(self, step: Tensor, ids: Tensor, log_probs: Tensor) -> "Found":
        """With one more word each, and its log-probability."""
        here = ops.equal(ops.arange(ops.shape(self.words)[1], dtype="int32"), step)
        return Found(
            ops.where(here, ops.expand_dims(ids, 1), self.words),
            self.log_prob + log_probs,
            ops.logical_or(self.finished, ops.equal(ids, END)),
            ops.where(here, ops.expand_dims(log_probs, 1), self.word_log_probs),
        )


class _Beams(NamedTuple):
    """Captions under way, each with what `repeats` notes of it and its state in the rules.

    A score is the log-probability after the prefix, less what the words have cost.
    """

    found: Found
    scores: Tensor
    said: Tensor
    states: Tensor


class _Ranked(NamedTuple):
    """The same number of captions for each image, with what they rank by."""

    found: Found
    scores: Tensor


def search(
    stepper: Stepper,
    images: int | Tensor,
    decoding: Decoding | Settings,
    count: int | Tensor = 1,
    rules: Rules = NO_RULES,
    costs: Tensor | None = None,
) -> Found:
    """Each image's `count` best finished captions, in order, and then its likeliest cut off.

    Where the beam holds fewer captions than that, the last have a `log_prob` of `LOG_ZERO`.

    Args:
        stepper: The decoder, with a beam for each of the rules' banks for each image.
        images: How many there are.
        decoding: The settings.
        count: At most the beam.
        rules: What every caption meets, also one that is cut off.
        costs: The nats, 0 or more, that each word costs a caption of each image, whenever it is
            said: [images, vocabulary], or [images, 1]. They rank, and are no part of `log_prob`.
    """
    beam, length, power = decoding.beam, decoding.max_length, decoding.length_penalty
    each = rules.bank_count * beam
    rows, longest = images * each, ops.cast(length - rules.given, "float32") ** power
    numbers = ops.arange(rows, dtype="int32")
    prices = 0.0 if costs is None else take_rows(costs, numbers // each)
    every_bank = ops.reshape(ops.arange(rules.bank_count, dtype="int32"), (1, -1, 1))

    def unfinished(
        step: Tensor, state: Any, previous: Tensor, beams: _Beams, kept: _Ranked
    ) -> Tensor:
        # A score only falls, so this is the most that a live beam can come to.
        hope = fill(_live(beams), beams.scores / longest, LOG_ZERO)
        leaders = ops.max(ops.reshape(hope, (images, each)), axis=1)
        worst = ops.reshape(kept.scores, (images, count))[:, -1]
        return ops.logical_and(step < length, ops.any(leaders > worst))

    def extend(
        step: Tensor, state: Any, previous: Tensor, beams: _Beams, kept: _Ranked
    ) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        log_probs, size = ops.cast(log_probs, "float32"), log_probs.shape[-1]
        gains = log_probs - prices - repeat_costs(beams.said, size, decoding.repeat_penalty)
        ids, gains, columns = _candidates(gains, rules, _least(beam, size))
        states, banks = (ops.take(x, columns, axis=1) for x in exits(rules, beams.states, step))
        totals = ops.expand_dims(beams.scores, 1) + fill(step >= rules.given, gains, 0.0)

        # Each bank takes the best of the candidates that come to it: [images, banks, candidates].
        theirs = ops.equal(ops.reshape(banks, (images, 1, -1)), every_bank)
        best, places = ops.top_k(fill(theirs, ops.reshape(totals, (images, 1, -1)), LOG_ZERO), beam)
        width = ops.shape(columns)[0]
        places = _rows(ops.reshape(places, (images, each)), images, each * width)
        parents, score = ops.reshape(places // width, (rows,)), ops.reshape(best, (rows,))
        ids, states = (ops.reshape(_at(x, places), (rows,)) for x in (ids, states))

        found, _, said, _ = take_rows(beams, parents)
        log_prob = fill(ops.not_equal(ids, PAD), _at(log_probs, parents * size + ids), 0.0)
        said = noted(said, step, ids, stepper.free)
        beams = _Beams(found.extended(step, ids, log_prob), score, said, states)
        # Kept apart, since live beams can push a finished one out and then end below it.
        ended = ops.logical_and(ops.equal(ids, END), score > LOG_ZERO / 2)
        tokens = ops.cast(ops.maximum(step + 1 - rules.given, 1), "float32")
        scores = fill(ended, score / tokens**power, 2 * LOG_ZERO)
        kept = _best(kept, _Ranked(beams.found, scores), images, count, each)
        return step + 1, stepper.advance(readout, parents, ids), ids, beams, kept

    # The beams of an image start alike, so only the first is live.
    empty = Found.empty(rows, length)
    scores = fill(ops.equal(numbers % each, 0), empty.log_prob, LOG_ZERO)
    start = _Beams(empty, scores, empty.words, ops.full((rows,), BEGUN, "int32"))
    none = Found.empty(images * count, length, LOG_ZERO)
    starts = ops.full((rows,), START, "int32")
    loop = (ops.array(0, "int32"), stepper.state, starts, start, _Ranked(none, none.log_prob))
    step, *_, beams, kept = ops.while_loop(unfinished, extend, loop)
    may_end = ops.not_equal(exits(rules, beams.states, step)[1][:, END], NO_BANK)
    # Ties keep their order, so these follow the finished ones, the likeliest first.
    last = fill(
        ops.logical_and(_live(beams), may_end), ops.full((rows,), LOG_ZERO / 2), 2 * LOG_ZERO
    )
    return _best(kept, _Ranked(beams.found, last), images, count, each).found


def exits(rules: Rules, states: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
    """The next state and its bank for each row of `states` and each column of the rules' moves."""
    moves = ops.take(rules.moves, states, axis=0)
    is_end = ops.equal(ops.arange(ops.shape(moves)[1], dtype="int32"), END)
    in_time = ops.logical_or(ops.logical_not(is_end), step >= rules.min_length)
    return moves, fill(in_time, ops.take(rules.banks, moves, axis=0), NO_BANK)


def _candidates(gains: Tensor, rules: Rules, others: int | Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The ids and gains of each row's named words and best `others`, and their columns of moves.

    All other words lead to one state, so no more of them than a beam can be among its best.
    """
    named = ops.convert_to_tensor(rules.named)
    rows, size, count = ops.shape(gains)[0], gains.shape[-1], ops.shape(named)[0]
    apart = ops.scatter(ops.expand_dims(named, 1), ops.full((count,), LOG_ZERO), (size,))
    best, ids = ops.top_k(gains + apart, others)
    # A finished caption pads, at no cost.
    own = fill(ops.not_equal(named, PAD), ops.take(gains, named, axis=1), 0.0)
    return (
        ops.concatenate([ops.tile(ops.expand_dims(named, 0), (rows, 1)), ids], axis=1),
        ops.concatenate([own, best], axis=1),
        ops.minimum(ops.arange(count + others, dtype="int32"), count),
    )


def _least(count: int | Tensor, most: int) -> int | Tensor:
    """A number stays one, as XLA and JAX need of a size."""
    return min(count, most) if isinstance(count, Integral) else ops.minimum(count, most)


def _at(x: Tensor, places: Tensor) -> Tensor:
    return ops.take(ops.reshape(x, (-1,)), places, axis=0)


def _live(beams: _Beams) -> Tensor:
    return ops.logical_and(ops.logical_not(beams.found.finished), beams.scores > LOG_ZERO / 2)


def _rows(places: Tensor, images: int | Tensor, each: int | Tensor) -> Tensor:
    """Places [images, any] among each image's own rows, as numbers among all rows."""
    return ops.reshape(ops.arange(images, dtype="int32")[:, None] * each + places, (-1,))


def _best(
    kept: _Ranked, new: _Ranked, images: int | Tensor, count: int | Tensor, each: int | Tensor
) -> _Ranked:
    def joined(x: Tensor, y: Tensor) -> Tensor:
        rest = tuple(ops.shape(x)[1:])
        parts = [ops.reshape(x, (images, count, *rest)), ops.reshape(y, (images, each, *rest))]
        return ops.reshape(ops.concatenate(parts, axis=1), (-1, *rest))

    both = keras.tree.map_structure(joined, kept, new)
    _, places = ops.top_k(ops.reshape(both.scores, (images, count + each)), count)
    best: _Ranked = take_rows(both, _rows(places, images, count + each))
    return best

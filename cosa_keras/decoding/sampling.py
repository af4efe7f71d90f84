"""Drawing captions, batched and in the graph."""

from typing import Any

from keras import ops

from cosa_keras.decoding.rules import BEGUN, NO_BANK, NO_RULES, Rules
from cosa_keras.decoding.search import Found, Stepper, exits
from cosa_keras.layers.numerics import LOG_ZERO, Tensor, fill
from cosa_keras.text.vocabulary import PAD, START


def sample(
    stepper: Stepper, draws: Tensor, temperature: float | Tensor, rules: Rules = NO_RULES
) -> Found:
    """A caption for each row, with the model's own `log_prob` of it.

    Args:
        stepper: The decoder.
        draws: Uniform numbers in [0, 1), [rows, max_length]. They are all the randomness, so a
            caption depends on neither its batch mates nor the backend.
        temperature: Log-probabilities are divided by it; towards 0, that is greedy search.
        rules: Each word is drawn from those that they allow. They must have one bank: nothing
            here leads a caption to a word that it owes.
    """
    rows, length = ops.shape(draws)
    numbers = ops.arange(rows, dtype="int32")

    def unfinished(
        step: Tensor, state: Any, previous: Tensor, states: Tensor, found: Found
    ) -> Tensor:
        return ops.logical_and(step < length, ops.logical_not(ops.all(found.finished)))

    def extend(
        step: Tensor, state: Any, previous: Tensor, states: Tensor, found: Found
    ) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        words = ops.arange(log_probs.shape[-1], dtype="int32")
        columns, (moves, banks) = _columns(rules, log_probs.shape[-1]), exits(rules, states, step)
        log_probs = fill(ops.not_equal(words, PAD), ops.cast(log_probs, "float32"), 0.0)
        log_probs = fill(ops.take(ops.not_equal(banks, NO_BANK), columns, 1), log_probs, LOG_ZERO)
        weights = ops.exp((log_probs - ops.max(log_probs, -1, keepdims=True)) / temperature)
        reached = ops.cumsum(weights, axis=-1)
        mark = ops.expand_dims(draws[:, step], 1) * ops.max(reached * ops.sign(weights), -1, True)
        ids = ops.argmax(ops.cast(ops.logical_and(reached >= mark, weights > 0), "int32"), axis=-1)
        found = found.extended(step, ids, row_by_row(log_probs, ids))
        states = row_by_row(moves, ops.take(columns, ids, axis=0))
        return step + 1, stepper.advance(readout, numbers, ids), ids, states, found

    def row_by_row(x: Tensor, places: Tensor) -> Tensor:
        return ops.take(ops.reshape(x, (-1,)), numbers * ops.shape(x)[1] + places, axis=0)

    starts, begun = (ops.full((rows,), x, "int32") for x in (START, BEGUN))
    loop = (ops.array(0, "int32"), stepper.state, starts, begun, Found.empty(rows, length))
    found: Found = ops.while_loop(unfinished, extend, loop)[-1]
    return found


def _columns(rules: Rules, size: int) -> Tensor:
    """Each id's column of the rules' moves."""
    named = ops.convert_to_tensor(rules.named)
    last = ops.shape(named)[0]
    before_last = last - ops.arange(last, dtype="int32")
    return last - ops.scatter(ops.expand_dims(named, 1), before_last, (size,))

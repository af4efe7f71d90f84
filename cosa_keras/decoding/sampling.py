"""Drawing captions, batched and in the graph."""

from typing import Any

from keras import ops

from cosa_keras.decoding.search import Found, Stepper, allowed
from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import START


def sample(stepper: Stepper, draws: Tensor, temperature: float | Tensor) -> Found:
    """A caption for each row, with the model's own `log_prob` of it.

    Args:
        stepper: The decoder.
        draws: Uniform numbers in [0, 1), [rows, max_length]. They are all the randomness, so a
            caption depends on neither its batch mates nor the backend.
        temperature: Log-probabilities are divided by it; towards 0, that is greedy search.
    """
    rows, length = ops.shape(draws)

    def unfinished(step: Tensor, state: Any, previous: Tensor, found: Found) -> Tensor:
        return ops.logical_and(step < length, ops.logical_not(ops.all(found.finished)))

    def extend(step: Tensor, state: Any, previous: Tensor, found: Found) -> tuple[Any, ...]:
        log_probs, readout = stepper.predict(state, previous)
        log_probs = allowed(log_probs, found.finished, step)
        weights = ops.exp((log_probs - ops.max(log_probs, -1, keepdims=True)) / temperature)
        reached = ops.cumsum(weights, axis=-1)
        mark = ops.expand_dims(draws[:, step], 1) * ops.max(reached * ops.sign(weights), -1, True)
        ids = ops.argmax(ops.cast(ops.logical_and(reached >= mark, weights > 0), "int32"), axis=-1)
        chosen = ops.equal(ops.arange(log_probs.shape[-1], dtype="int32"), ops.expand_dims(ids, 1))
        log_prob = found.log_prob + ops.sum(ops.where(chosen, log_probs, 0.0), axis=-1)
        state = stepper.advance(readout, ops.arange(rows, dtype="int32"), ids)
        return step + 1, state, ids, found.extended(step, ids, log_prob)

    starts = ops.full((rows,), START, "int32")
    loop = (ops.array(0, "int32"), stepper.state, starts, Found.empty(rows, length))
    found: Found = ops.while_loop(unfinished, extend, loop)[-1]
    return found

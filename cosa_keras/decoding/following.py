"""Watching a decoder say given captions."""

from typing import Any

from keras import ops

from cosa_keras.decoding.choices import LEADERS, LEADING_IDS, LEADING_LOG_PROBS, OWN_LOG_PROB
from cosa_keras.decoding.search import Stepper
from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import PAD, START


def follow(stepper: Stepper, words: Tensor) -> dict[str, Tensor]:
    """What is observed at each of `words` [rows, length], as [rows, length, ...]; 0 at padding.

    With it come the word's log-probability, and the ids and log-probabilities of the likeliest.
    It has no gradient, and so needs no growing list of tensors, which LiteRT lacks.
    """
    count, length = ops.shape(words)
    rows, places = ops.arange(count, dtype="int32"), ops.arange(length, dtype="int32")
    real = ops.not_equal(words, PAD)
    longest = ops.max(ops.sum(ops.cast(real, "int32"), axis=1))

    def observe(log_probs: Tensor, readout: Any, ids: Tensor) -> dict[str, Tensor]:
        log_probs, size = ops.cast(log_probs, "float32"), log_probs.shape[-1]
        leading, leaders = ops.top_k(log_probs, min(LEADERS, size))
        return stepper.observe(readout, ids) | {
            OWN_LOG_PROB: ops.take(ops.reshape(log_probs, (-1,)), rows * size + ids, axis=0),
            LEADING_IDS: leaders,
            LEADING_LOG_PROBS: leading,
        }

    def extend(
        step: Tensor, state: Any, previous: Tensor, seen: dict[str, Tensor]
    ) -> tuple[Any, ...]:
        ids, (log_probs, readout) = ops.take(words, step, axis=1), stepper.predict(state, previous)
        here = ops.logical_and(real, ops.equal(places, step))
        seen = {
            name: ops.where(_widened(here, x), ops.expand_dims(x, 1), seen[name])
            for name, x in observe(log_probs, readout, ids).items()
        }
        return step + 1, stepper.advance(readout, rows, ids), ids, seen

    starts = ops.full((count,), START, "int32")
    example = observe(*stepper.predict(stepper.state, starts), starts)
    blank = {k: ops.zeros((count, length, *ops.shape(x)[1:]), x.dtype) for k, x in example.items()}
    loop = (ops.array(0, "int32"), stepper.state, starts, blank)
    return dict(ops.while_loop(lambda step, *_: step < longest, extend, loop)[-1])


def _widened(mask: Tensor, like: Tensor) -> Tensor:
    return ops.reshape(mask, (*ops.shape(mask), *[1] * (len(like.shape) - 1)))

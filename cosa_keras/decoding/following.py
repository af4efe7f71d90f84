"""Watching a decoder say given captions."""

from typing import Any

from keras import ops

from cosa_keras.decoding.search import Stepper
from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import PAD, START


def follow(stepper: Stepper, words: Tensor) -> dict[str, Tensor]:
    """What is observed at each of `words` [rows, length], as [rows, length, ...]; 0 at padding.

    It has no gradient, and so needs no growing list of tensors, which LiteRT lacks.
    """
    count, length = ops.shape(words)
    rows, places = ops.arange(count, dtype="int32"), ops.arange(length, dtype="int32")
    real = ops.not_equal(words, PAD)
    longest = ops.max(ops.sum(ops.cast(real, "int32"), axis=1))

    def extend(
        step: Tensor, state: Any, previous: Tensor, seen: dict[str, Tensor]
    ) -> tuple[Any, ...]:
        ids, (_, readout) = ops.take(words, step, axis=1), stepper.predict(state, previous)
        here = ops.logical_and(real, ops.equal(places, step))
        seen = {
            name: ops.where(_widened(here, x), ops.expand_dims(x, 1), seen[name])
            for name, x in stepper.observe(readout, ids).items()
        }
        return step + 1, stepper.advance(readout, rows, ids), ids, seen

    starts = ops.full((count,), START, "int32")
    example = stepper.observe(stepper.predict(stepper.state, starts)[1], starts)
    blank = {k: ops.zeros((count, length, *ops.shape(x)[1:]), x.dtype) for k, x in example.items()}
    loop = (ops.array(0, "int32"), stepper.state, starts, blank)
    return dict(ops.while_loop(lambda step, *_: step < longest, extend, loop)[-1])


def _widened(mask: Tensor, like: Tensor) -> Tensor:
    return ops.reshape(mask, (*ops.shape(mask), *[1] * (len(like.shape) - 1)))

"""A loop with gradients. No Keras op gives one on both backends, so this file names them."""

from collections.abc import Callable
from typing import Any

import keras

from cosa_keras.layers.numerics import Tensor

Body = Callable[[Tensor, Any], tuple[Any, dict[str, Tensor]]]


def scan(
    body: Body,
    carry: Any,
    shapes: dict[str, Any],
    length: int | Tensor,
    needed: Callable[[Any], Tensor],
    shrinks: bool,
) -> dict[str, Tensor]:
    """Run `carry, outputs = body(step, carry)`, and stack the outputs as [length, ...].

    Args:
        body: One step.
        carry: Its first carry.
        shapes: For each output, an object with its `shape` and `dtype`.
        length: The most steps.
        needed: From a carry, whether to go on. The outputs of any later steps mean nothing.
        shrinks: The carry may lose rows from step to step. For TensorFlow without XLA only.
    """
    if keras.backend.backend() == "jax":
        import jax

        steps = jax.numpy.arange(length)
        stacked: dict[str, Tensor] = jax.lax.scan(lambda c, step: body(step, c), carry, steps)[1]
        return stacked

    import tensorflow as tf

    def step_once(step: Tensor, carry: Any, arrays: dict[str, Any]) -> tuple[Any, ...]:
        carry, outputs = body(step, carry)
        return step + 1, carry, {name: arrays[name].write(step, outputs[name]) for name in arrays}

    def invariant(x: Tensor) -> Any:
        return tf.TensorShape([None, *x.shape[1:]]) if shrinks else x.shape

    arrays = {
        name: tf.TensorArray(like.dtype, length, element_shape=like.shape)
        for name, like in shapes.items()
    }
    arrays = tf.while_loop(
        lambda step, carry, _: needed(carry),
        step_once,
        (tf.constant(0), carry, arrays),
        shape_invariants=(
            tf.TensorShape([]),
            tf.nest.map_structure(invariant, carry),
            dict.fromkeys(arrays, tf.TensorShape(None)),
        ),
        maximum_iterations=length,  # XLA sizes the gradient's buffers by it.
    )[-1]
    return {name: array.stack() for name, array in arrays.items()}

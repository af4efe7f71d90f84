"""Gradients of our own, on TensorFlow."""

import weakref
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from cosa_keras.layers.numerics import Tensor


def custom_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `tf.custom_gradient`, but a graph is freed with its model.

    TensorFlow registers each traced gradient function for good, and through its tensors that
    holds the whole graph. So the graph owns the function, and the registry has a weak reference.
    """

    def with_gradient(*inputs: Tensor) -> Any:
        outputs, gradient = function(*inputs)
        if tf.executing_eagerly():
            return outputs, gradient
        tf.compat.v1.get_default_graph().add_to_collection(__name__, gradient)
        return outputs, weakref.proxy(gradient)

    decorated: Callable[..., Any] = tf.custom_gradient(with_gradient)
    return decorated

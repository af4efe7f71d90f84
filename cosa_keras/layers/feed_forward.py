"""Small networks that are applied to each vector on its own."""

from typing import Any

import keras

from cosa_keras.layers.base import Layer, built
from cosa_keras.layers.numerics import Shape, Tensor


class FeedForward(Layer):
    """Dense to `units`, ReLU, dense to `outputs`."""

    def __init__(self, units: int, outputs: int, output_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.outputs, self.output_bias = units, outputs, output_bias
        self.inner = self.linear(units, "inner", activation="relu")
        self.outer = self.linear(outputs, "outer", use_bias=output_bias)

    def build(self, inputs_shape: Shape) -> None:
        self.inner.build(inputs_shape)
        self.outer.build((None, self.units))

    def call(self, inputs: Tensor) -> Tensor:
        return self.outer(self.inner(inputs))


class ResidualBlock(Layer):
    """norm(x + feed_forward(x))."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, inputs_shape: Shape) -> None:
        width = inputs_shape[-1] or 0
        network = FeedForward(self.units, width, **self.part("feed_forward"))
        self.feed_forward = built(network, inputs_shape)
        self.norm = layer_norm(self, inputs_shape)

    def call(self, inputs: Tensor) -> Tensor:
        return self.norm(inputs + self.feed_forward(inputs))


def layer_norm(owner: Layer, shape: Shape, name: str = "norm") -> keras.layers.LayerNormalization:
    """A built normalisation that never works in half precision."""
    settings = {**owner.part(name), "dtype": owner._wide_dtype}
    return built(keras.layers.LayerNormalization(epsilon=1e-6, **settings), shape)

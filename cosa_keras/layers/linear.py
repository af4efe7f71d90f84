"""The one place where half precision is used."""

import keras
from keras import ops

from cosa_keras.layers.numerics import Tensor, widen
from cosa_keras.layers.shortcuts import by_shortcut


class Linear(keras.layers.Dense):
    """A dense layer that multiplies in the policy's compute dtype and answers in float32."""

    def call(self, inputs: Tensor) -> Tensor:
        if (product := by_shortcut(self.kernel, inputs)) is not None:
            outputs = self.activation(product if self.bias is None else ops.add(product, self.bias))
        else:
            # As one matrix: TensorFlow's broadcast product makes a kernel gradient for every row.
            outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return widen(ops.reshape(outputs, (*ops.shape(inputs)[:-1], self.units)))

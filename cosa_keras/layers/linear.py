"""The one place where half precision is used."""

import keras
from keras import ops

from cosa_keras.layers.numerics import Tensor, widen


class Linear(keras.layers.Dense):
    """A dense layer that multiplies in the policy's compute dtype and answers in float32."""

    def call(self, inputs: Tensor) -> Tensor:
        # As one matrix: TensorFlow's broadcast product makes a kernel gradient for every row.
        outputs = super().call(ops.reshape(inputs, (-1, inputs.shape[-1])))
        return widen(ops.reshape(outputs, (*ops.shape(inputs)[:-1], self.units)))

"""One step of an LSTM."""

from typing import Any

from keras import ops

from cosa_keras.layers.base import Layer
from cosa_keras.layers.numerics import Shape, Tensor


class LSTMStep(Layer):
    """An LSTM with float32 state and one matmul a step.

    `offset` [batch, 4 * units] is the gates' share of any input that is the same at every step.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.gates = self.linear(4 * units, "gates")

    def build(self, inputs_shape: Shape) -> None:
        self.gates.build((None, (inputs_shape[-1] or 0) + self.units))

    def call(
        self, inputs: Tensor, hidden: Tensor, cell: Tensor, offset: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        gates = self.gates(ops.concatenate([inputs, hidden], axis=-1))
        if offset is not None:
            gates = gates + offset
        enter, forget, candidate, leave = ops.split(gates, 4, axis=-1)
        # The 1 starts the forget gate open.
        cell = ops.sigmoid(forget + 1) * cell + ops.sigmoid(enter) * ops.tanh(candidate)
        return ops.sigmoid(leave) * ops.tanh(cell), cell

"""Show, Attend and Tell with soft attention ("Supportive and Self Attentions", section II)."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_number
from cosa_keras.cells.cell import Tensors
from cosa_keras.cells.transducer import Glance, Transducer
from cosa_keras.layers.base import register
from cosa_keras.layers.numerics import Tensor, fill
from cosa_keras.layers.randomness import Seed
from cosa_keras.layers.soft_attention import SoftAttention


@register
class SATCell(Transducer):
    """One LSTM that attends to the features with its last state (eq. 1, 2).

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the LSTM.
        coverage: Weight of the doubly stochastic penalty, sum_i (1 - sum_t alpha_ti)^2.
        **kwargs: `attention_units`, half of `units` by default, and those of `Cell`.
    """

    short_name = "sat"

    def __init__(
        self, vocabulary_size: int, units: int = 256, *, coverage: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.coverage = check_number("coverage", coverage)

    def _new_attention(self) -> SoftAttention:
        return SoftAttention(self.attention_units, **self.part("attention"))

    def _glance(self, constants: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed) -> Glance:
        glance = super()._glance(constants, hidden, log_alpha, seed)
        return glance._replace(notes={"alpha": glance.attention}) if self.coverage else glance

    def loss_weights(self) -> dict[str, float]:
        return super().loss_weights() | ({"coverage_loss": self.coverage} if self.coverage else {})

    def loss_terms(self, trace: Tensors, training: bool) -> Tensors:
        terms = super().loss_terms(trace, training)
        if self.coverage:
            gaps = ops.square(1 - ops.sum(trace["alpha"], axis=1))
            terms["coverage_loss"] = ops.sum(fill(trace["mask"], gaps, 0.0), axis=1)
        return terms

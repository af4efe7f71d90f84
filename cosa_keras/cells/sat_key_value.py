"""SAT-KV and SAT-KVSA ("Supportive and Self Attentions", section III)."""

from typing import Any

from cosa_keras.arguments import check_flag, check_number
from cosa_keras.cells.cell import Tensors
from cosa_keras.cells.supported import support_terms
from cosa_keras.cells.transducer import Glance, Transducer
from cosa_keras.layers.base import register
from cosa_keras.layers.key_value_attention import KeyValueAttention
from cosa_keras.layers.numerics import Tensor
from cosa_keras.layers.randomness import Seed
from cosa_keras.layers.supportive_attention import SupportiveAttention


@register
class KeyValueCell(Transducer):
    """SAT-KV: Show, Attend and Tell with key-value attention (eq. 3-5).

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the LSTM.
        **kwargs: `attention_units`, half of `units` by default, and those of `Cell`.
    """

    short_name = "sat-kv"

    def _new_attention(self) -> KeyValueAttention:
        return KeyValueAttention(self.attention_units, **self.part("attention"))


@register
class SupportiveCell(KeyValueCell):
    """SAT-KVSA: SAT-KV whose contexts must be able to rebuild a teacher's (eq. 6-8).

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the LSTM.
        gamma: The word loss's weight in L = L_r + gamma L_c.
        summed: L_r is the printed sum over the features, and not their mean.
        **kwargs: Those of `KeyValueCell`.
    """

    short_name = "sat-kvsa"
    needs_teacher = True
    attention: SupportiveAttention

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        gamma: float = 1.0,
        summed: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.gamma = check_number("gamma", gamma)
        self.summed = check_flag("summed", summed)

    def _new_attention(self) -> SupportiveAttention:
        return SupportiveAttention(self.attention_units, **self.part("attention"))

    def _glance(self, constants: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed) -> Glance:
        glance = super()._glance(constants, hidden, log_alpha, seed)
        return glance._replace(notes={"context": glance.context})

    def loss_weights(self) -> dict[str, float]:
        return {"word_loss": self.gamma, "support_loss": self.feature_width if self.summed else 1.0}

    def loss_terms(self, trace: Tensors, training: bool) -> Tensors:
        return super().loss_terms(trace, training) | support_terms(self.attention, trace)

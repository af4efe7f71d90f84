"""The association network ("Supportive and Self Attentions", section IV)."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_flag
from cosa_keras.cells.cell import Tensors
from cosa_keras.cells.transducer import Glance, Transducer
from cosa_keras.layers.association_encoder import AssociationEncoder
from cosa_keras.layers.base import built, register
from cosa_keras.layers.feed_forward import ResidualBlock
from cosa_keras.layers.numerics import Tensor, weighted_sum
from cosa_keras.layers.randomness import Seed
from cosa_keras.layers.soft_attention import SoftAttention


@register
class ANetCell(Transducer):
    """Two hops a word: to the features, then to their self-attended memory (eq. 9-12).

    Its readout's attention is that of the first hop.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the LSTM, and inner width of the feed-forward blocks.
        residual: Have the residual blocks, in the encoder and between the hops.
        shortcut: Gate between the second context and the last state (eq. 12).
        **kwargs: `attention_units`, half of `units` by default, and those of `Cell`.
    """

    short_name = "anet"

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        residual: bool = True,
        shortcut: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.residual = check_flag("residual", residual)
        self.shortcut = check_flag("shortcut", shortcut)

    def _new_attention(self) -> SoftAttention:
        return SoftAttention(self.attention_units, **self.part("attention"))

    def create(self) -> None:
        super().create()
        width, features = self.attention_units, self.feature_width
        encoder = AssociationEncoder(width, self.units, self.residual, **self.part("association"))
        self.association = built(encoder, (None, None, features))
        second = SoftAttention(width, **self.part("second_attention"))
        self.second_attention = built(second, (None, None, width), (None, features))
        self.projection = self.linear(self.units, "projection")
        self._start_by_zipf(built(self.classifier, (None, self.units)).bias)
        if self.residual:
            self.between_hops = ResidualBlock(self.units, **self.part("between_hops"))
        if self.shortcut:
            self.gate = self.linear(self.units, "gate", activation="sigmoid")

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        constants, state = super().prepare(features, mask, seed)
        memory, self_keys = self.association.encode(features, mask)  # Eq. 9.
        second = {"second_values": memory, "second_keys": self.second_attention.keys(self_keys)}
        return constants | second, state

    def _glance(self, constants: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed) -> Glance:
        first = super()._glance(constants, hidden, log_alpha, seed)  # Eq. 10.
        query = self.between_hops(first.context) if self.residual else first.context
        log_second = self.second_attention.log_weights(
            constants["second_keys"], query, constants["mask"]
        )
        second = weighted_sum(ops.exp(log_second), constants["second_values"])  # Eq. 11.
        context = self.projection(second)
        if self.shortcut:
            beta = self.gate(hidden)
            context = beta * context + (1 - beta) * hidden  # Eq. 12.
        return first._replace(context=context)

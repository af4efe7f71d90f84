"""All four headline layers in one cell. Neither paper has this model."""

from typing import Any

from cosa_keras.arguments import check_number
from cosa_keras.cells.cell import Readout, Tensors
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.cells.supported import support_terms
from cosa_keras.layers.association_encoder import AssociationEncoder
from cosa_keras.layers.base import built, register
from cosa_keras.layers.numerics import Shape, Tensor, weighted_sum
from cosa_keras.layers.randomness import Seed
from cosa_keras.layers.static_dynamic_memory import MemoryKeys, StaticDynamicMemory
from cosa_keras.layers.supportive_attention import SupportiveAttention


@register
class CoSAFullCell(CoSACell):
    """CoSA-Net over self-attended regions, with supportive attention in place of eq. 9.

    It trains with a teacher.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the embedded regions and the LSTM.
        gamma: The word loss's weight beside the support loss.
        **kwargs: Those of `CoSACell`.
    """

    short_name = "cosa-full"
    needs_teacher = True

    def __init__(
        self, vocabulary_size: int, units: int = 256, *, gamma: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.gamma = check_number("gamma", gamma)

    def _create_attention(self, regions: Shape, hidden: Shape) -> None:
        width = self.attention_units
        self.association = built(AssociationEncoder(width, **self.part("association")), regions)
        attention = SupportiveAttention(width, self.feature_width, **self.part("attention"))
        self.attention = built(attention, regions, hidden)
        if self.memory:
            sdm = StaticDynamicMemory(width, readable=False, **self.part("sdm"))
            self.sdm = built(sdm, regions, hidden)

    def _regions(self, features: Tensor, mask: Tensor, seed: Seed) -> Tensor:
        return self.association.encode(super()._regions(features, mask, seed), mask)[0]

    def _read(
        self, constants: Tensors, state: Tensors, hidden: Tensor
    ) -> tuple[Tensor, MemoryKeys | None]:
        if not self.memory:
            return super()._read(constants, state, hidden)
        keys = self.attention.keys(state["memory"])
        log_alpha = self.attention.log_weights(keys, hidden, constants["mask"])
        return log_alpha, self.sdm.keys(state["memory"])

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        readout = super().predict(constants, state, previous, seed)
        context = weighted_sum(readout.attention, constants["regions"])
        return readout._replace(notes={"context": context})

    def loss_weights(self) -> dict[str, float]:
        return {"word_loss": self.gamma, "support_loss": 1.0}

    def loss_terms(self, trace: Tensors, training: bool) -> Tensors:
        return super().loss_terms(trace, training) | support_terms(self.attention, trace)

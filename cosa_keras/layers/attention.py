"""What attentions over regions share."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_count
from cosa_keras.layers.base import Layer
from cosa_keras.layers.checks import check_regions_and_hidden
from cosa_keras.layers.numerics import Shape, Tensor, weighted_sum, zero_padding


class Attention(Layer):
    """`keys` runs once an image and `log_weights` once a step; `call` does both."""

    def __init__(self, attention_units: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention_units = check_count("attention_units", attention_units)

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        check_regions_and_hidden(regions_shape, hidden_shape)
        self.width, self.hidden_width = regions_shape[-1] or 0, hidden_shape[-1]

    def keys(self, regions: Tensor) -> Tensor:
        """[batch, regions, width] to [batch, regions, attention_units]."""
        raise NotImplementedError

    def log_weights(self, keys: Tensor, hidden: Tensor, mask: Tensor | None) -> Tensor:
        """log alpha, [batch, regions]."""
        raise NotImplementedError

    def call(
        self, regions: Tensor, hidden: Tensor, regions_mask: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        regions, log_alpha = self._look(regions, hidden, regions_mask)
        return weighted_sum(ops.exp(log_alpha), regions), ops.exp(log_alpha)

    def _look(self, regions: Tensor, hidden: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """The regions with clean padding, and log alpha."""
        check_regions_and_hidden(regions.shape, hidden.shape, mask, self.width, self.hidden_width)
        regions = zero_padding(self._wide(regions), mask)
        return regions, self.log_weights(self.keys(regions), hidden, mask)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        return None

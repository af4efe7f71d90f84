"""The association network's encoder ("Supportive and Self Attentions", section IV-A)."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_count, check_flag
from cosa_keras.layers.base import Layer, built, register
from cosa_keras.layers.checks import check_mask, check_shape
from cosa_keras.layers.feed_forward import ResidualBlock, layer_norm
from cosa_keras.layers.numerics import Shape, Tensor, masked_log_softmax, zero_padding


@register
class AssociationEncoder(Layer):
    """Self attention: each region takes in the regions that it is associated with (eq. 9).

        s_i      = W_s regions_i + b_s
        alpha_ij = softmax_j(s_i . s_j / sqrt(d))                             (9)
        x_i      = norm(regions_i + sum_j alpha_ij regions_j)
        output_i = norm(x_i + feed_forward(x_i))

    Args:
        attention_units: d, the width of the self keys `s`.
        feed_forward_units: Inner width of the feed-forward block; that of the regions by default.
        residual: False leaves out both residual blocks: output_i = sum_j alpha_ij regions_j.

    Call arguments:
        regions: [batch, regions, width].
        mask: Boolean [batch, regions], False for padding. Keras passes it on from a `Masking`
            layer, and then to the next layer.

    Returns:
        [batch, regions, width], zero at padding, and in float32 under mixed precision.

    Example:
        >>> import numpy as np
        >>> layer = AssociationEncoder(attention_units=16)
        >>> tuple(layer(np.ones((2, 5, 8), "float32")).shape)
        (2, 5, 8)
    """

    def __init__(
        self,
        attention_units: int = 512,
        feed_forward_units: int | None = None,
        residual: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.attention_units = check_count("attention_units", attention_units)
        if feed_forward_units is not None:
            feed_forward_units = check_count("feed_forward_units", feed_forward_units)
        self.feed_forward_units = feed_forward_units
        self.residual = check_flag("residual", residual)
        self.supports_masking = True

    def build(self, regions_shape: Shape) -> None:
        check_shape("regions", regions_shape, batch=None, regions=None, width=None)
        self.width = regions_shape[-1] or 0
        self.key = built(self.linear(self.attention_units, "key"), regions_shape)
        if self.residual:
            self.norm = layer_norm(self, regions_shape)
            block = ResidualBlock(self.feed_forward_units or self.width, **self.part("block"))
            self.block = built(block, regions_shape)

    def encode(self, regions: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """The self-attended memory, and the self keys, which the decoder's second hop scores."""
        regions = zero_padding(self._wide(regions), mask)
        keys = self.key(regions)
        scores = ops.matmul(keys, ops.swapaxes(keys, 1, 2)) * self.attention_units**-0.5
        columns = None if mask is None else ops.expand_dims(mask, 1)
        memory = ops.matmul(ops.exp(masked_log_softmax(scores, columns)), regions)
        if self.residual:
            memory = self.block(self.norm(regions + memory))
        return zero_padding(memory, mask), keys

    def call(self, regions: Tensor, mask: Tensor | None = None) -> Tensor:
        check_shape("regions", regions.shape, batch=None, regions=None, width=self.width)
        check_mask("mask", mask, regions.shape)
        return self.encode(regions, mask)[0]

    def compute_output_shape(self, regions_shape: Shape) -> Shape:
        return regions_shape

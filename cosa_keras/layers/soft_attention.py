"""Soft attention ("Supportive and Self Attentions" eq. 2; CoSA-Net eq. 1 and 2)."""

from cosa_keras.layers.additive_score import AdditiveScore
from cosa_keras.layers.attention import Attention
from cosa_keras.layers.base import built, register
from cosa_keras.layers.numerics import Shape, Tensor


@register
class SoftAttention(Attention):
    """Additive attention, as in "Show, Attend and Tell".

        alpha   = softmax_i(w . tanh(W h + U regions_i))
        context = sum_i alpha_i regions_i

    Args:
        attention_units: Width of the layer under the tanh.

    Call arguments:
        regions: [batch, regions, width].
        hidden: [batch, hidden_width], the query.
        regions_mask: Boolean [batch, regions], False for padding. Keras passes it on from a
            `Masking` layer.

    Returns:
        `context` [batch, width] and `alpha` [batch, regions], in float32 under mixed precision.

    Example:
        >>> import numpy as np
        >>> regions, hidden = np.ones((2, 5, 8), "float32"), np.ones((2, 4), "float32")
        >>> [tuple(x.shape) for x in SoftAttention(16)(regions, hidden)]
        [(2, 8), (2, 5)]
    """

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        super().build(regions_shape, hidden_shape)
        width = self.attention_units
        self.key = built(self.linear(width, "key", use_bias=False), regions_shape)
        self.score = built(AdditiveScore(width, **self.part("score")), hidden_shape)

    def keys(self, regions: Tensor) -> Tensor:
        return self.key(regions)

    def log_weights(self, keys: Tensor, hidden: Tensor, mask: Tensor | None) -> Tensor:
        return self.score(hidden, keys, mask)

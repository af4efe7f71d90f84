"""Key-value attention ("Supportive and Self Attentions", section III-A)."""

from keras import ops

from cosa_keras.layers.attention import Attention
from cosa_keras.layers.base import built, register
from cosa_keras.layers.feed_forward import FeedForward
from cosa_keras.layers.numerics import Shape, Tensor, masked_log_softmax


@register
class KeyValueAttention(Attention):
    """Attention that compares in a space of keys, and sums the regions themselves (eq. 3-5).

        k_i     = W_k regions_i + b_k                                         (3)
        q       = relu(W_a h + b_a)                                           (4)
        alpha   = softmax_i(q . k_i / sqrt(d) + f(q * k_i))                   (5)
        context = sum_i alpha_i regions_i

    `f` is a two-layer network, applied to each region on its own.

    Args:
        attention_units: d, the width of the keys and of `f`.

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
        >>> [tuple(x.shape) for x in KeyValueAttention(16)(regions, hidden)]
        [(2, 8), (2, 5)]
    """

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        super().build(regions_shape, hidden_shape)
        width = self.attention_units
        self.key = built(self.linear(width, "key"), regions_shape)
        self.query = built(self.linear(width, "query", activation="relu"), hidden_shape)
        # A softmax would ignore an output bias.
        network = FeedForward(width, 1, output_bias=False, **self.part("network"))
        self.network = built(network, (None, width))

    def keys(self, regions: Tensor) -> Tensor:
        return self.key(regions)

    def log_weights(self, keys: Tensor, hidden: Tensor, mask: Tensor | None) -> Tensor:
        product = keys * ops.expand_dims(self.query(hidden), 1)
        inner = ops.sum(product, axis=-1) * self.attention_units**-0.5
        return masked_log_softmax(inner + ops.squeeze(self.network(product), -1), mask)

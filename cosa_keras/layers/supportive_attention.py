"""Key-value supportive attention ("Supportive and Self Attentions", section III-B)."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_count
from cosa_keras.layers.base import built, register
from cosa_keras.layers.checks import check_shape
from cosa_keras.layers.feed_forward import FeedForward
from cosa_keras.layers.key_value_attention import KeyValueAttention
from cosa_keras.layers.numerics import Shape, Tensor


@register
class SupportiveAttention(KeyValueAttention):
    """Key-value attention whose context must be able to rebuild a teacher's (eq. 3-6).

        k_i     = W_k regions_i + b_k                                         (3)
        q       = relu(W_a h + b_a)                                           (4)
        alpha   = softmax_i(q . k_i / sqrt(d) + f(q * k_i))                   (5)
        context = sum_i alpha_i regions_i
        L_r     = mean((support - f_r(context))^2)                            (6)

    `f` and `f_r` are two-layer networks. No gradient reaches `support`.

    Args:
        attention_units: d, the width of the keys, of `f` and of `f_r`.
        support_width: Width of the support; that of the regions by default.

    Call arguments:
        regions: [batch, regions, width].
        hidden: [batch, hidden_width], the query.
        support: Optional [batch, support_width]. Given it, the layer adds L_r to its `losses`,
            which `fit` adds to yours.
        regions_mask: Boolean [batch, regions], False for padding. Keras passes it on from a
            `Masking` layer.

    Returns:
        `context` [batch, width], `alpha` [batch, regions], and `f_r(context)`
        [batch, support_width], all in float32 under mixed precision.

    Example:
        >>> import numpy as np
        >>> layer = SupportiveAttention(attention_units=16)
        >>> regions, hidden = np.ones((2, 5, 8), "float32"), np.ones((2, 4), "float32")
        >>> outputs = layer(regions, hidden, support=np.zeros((2, 8), "float32"))
        >>> [tuple(x.shape) for x in outputs], len(layer.losses)
        ([(2, 8), (2, 5), (2, 8)], 1)
    """

    def __init__(
        self, attention_units: int = 512, support_width: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(attention_units, **kwargs)
        if support_width is not None:
            support_width = check_count("support_width", support_width)
        self.support_width = support_width

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        super().build(regions_shape, hidden_shape)
        outputs = self.support_width or self.width
        network = FeedForward(self.attention_units, outputs, **self.part("reconstructer"))
        self.reconstructer = built(network, regions_shape)

    def support_error(self, context: Tensor, support: Tensor) -> Tensor:
        """Eq. 6 for each context, as a mean over the last axis."""
        return _error(self.reconstructer(context), support)

    def call(  # type: ignore[override]
        self,
        regions: Tensor,
        hidden: Tensor,
        support: Tensor | None = None,
        regions_mask: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        context, alpha = super().call(regions, hidden, regions_mask)
        reconstruction = self.reconstructer(context)
        if support is not None:
            width = self.reconstructer.outputs
            check_shape("support", support.shape, batch=regions.shape[0], support_width=width)
            self.add_loss(ops.mean(_error(reconstruction, support)))
        return context, alpha, reconstruction


def _error(reconstruction: Tensor, support: Tensor) -> Tensor:
    target = ops.stop_gradient(ops.cast(support, reconstruction.dtype))
    return ops.mean(ops.square(target - reconstruction), axis=-1)

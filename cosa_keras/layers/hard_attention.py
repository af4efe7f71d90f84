"""Hard attention (CoSA-Net eq. 3)."""

from typing import Any

import keras
from keras import ops

from cosa_keras.layers.base import register
from cosa_keras.layers.numerics import Tensor, weighted_sum
from cosa_keras.layers.randomness import Seed, categorical
from cosa_keras.layers.soft_attention import SoftAttention


@register
class HardAttention(SoftAttention):
    """One region: drawn from soft attention's alpha in training, and the likeliest otherwise.

        s ~ Multinoulli(alpha),  context = regions_s

    No gradient flows through the choice. Train the layer by REINFORCE: add
    `log_prob * stop_gradient(loss - baseline)` to your loss.

    Args:
        attention_units: Width of the layer under the tanh.
        seed: Seeds the draws.

    Call arguments:
        regions: [batch, regions, width].
        hidden: [batch, hidden_width], the query.
        regions_mask: Boolean [batch, regions], False for padding. Keras passes it on from a
            `Masking` layer.
        training: Whether to draw.

    Returns:
        `context` [batch, width], `alpha` [batch, regions], and `log_prob` [batch], which is
        log alpha_s. All are float32 under mixed precision.

    Example:
        >>> import numpy as np
        >>> regions, hidden = np.ones((2, 5, 8), "float32"), np.ones((2, 4), "float32")
        >>> [tuple(x.shape) for x in HardAttention(16)(regions, hidden, training=True)]
        [(2, 8), (2, 5), (2,)]
    """

    def __init__(self, attention_units: int = 512, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(attention_units, **kwargs)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(
        self,
        regions: Tensor,
        hidden: Tensor,
        regions_mask: Tensor | None = None,
        training: bool = False,
    ) -> tuple[Tensor, ...]:
        regions, log_alpha = self._look(regions, hidden, regions_mask)
        chosen, log_prob = pick(log_alpha, self.seed_generator.next() if training else None)
        return weighted_sum(chosen, regions), ops.exp(log_alpha), log_prob


def pick(log_alpha: Tensor, seed: Seed) -> tuple[Tensor, Tensor]:
    """One region as a one-hot row, and its log-probability. With no seed, the likeliest."""
    # Not `ops.argmax`, whose bitwise operations LiteRT lacks.
    index = ops.top_k(log_alpha, 1)[1][:, 0] if seed is None else categorical(log_alpha, seed)
    places = ops.arange(ops.shape(log_alpha)[1], dtype="int32")
    chosen = ops.cast(ops.equal(ops.expand_dims(index, 1), places), log_alpha.dtype)
    return chosen, ops.sum(chosen * log_alpha, axis=-1)

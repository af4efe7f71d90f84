"""What the loss needs of a mixture's heads, in few passes over their logits, on TensorFlow."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from keras import ops

from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Tensor
from cosa_keras.objectives.gradients import custom_gradient


def assess(words: Mixture, choices: Sequence[Tensor], smooth: bool) -> tuple[list[Word], Tensor]:
    """`words.choose` of each of `choices` and, if `smooth`, `words.uniform_loss()`, else None.

    All are linear in each head's normaliser n, its mean logit m and its chosen logits:
    log P_c(y) = logit_y - n, and the uniform loss is n - m. So they share one exponential of each
    logit, and one gradient: g_n softmax + g_m / size + g_y at the chosen words.
    """
    _, heads, size = ops.shape(words.logits)
    ids = tf.stack(choices)[..., None]
    rows = tf.reshape(tf.range(tf.shape(ids)[1] * heads), (-1, heads))
    places = tf.stack([rows + tf.zeros_like(ids), ids + tf.zeros_like(rows)], axis=-1)

    @custom_gradient
    def statistics(logits: Tensor) -> Any:
        peaks = tf.reduce_max(logits, axis=1, keepdims=True)
        powers = tf.exp(logits - peaks)
        sums = tf.reduce_sum(powers, axis=1, keepdims=True)

        def gradient(of_chosen: Tensor, of_normalisers: Tensor, *of_means: Tensor) -> Tensor:
            dense = powers * (of_normalisers / sums)
            if smooth:
                dense += of_means[0] / size
            return tf.tensor_scatter_nd_add(dense, places, of_chosen)

        means = [tf.reduce_mean(logits, axis=1, keepdims=True)] if smooth else []
        return (tf.gather_nd(logits, places), peaks + tf.math.log(sums), *means), gradient

    chosen, *rest = statistics(tf.reshape(words.logits, (-1, size)))
    normalisers, *means = (tf.reshape(x, (-1, heads)) for x in rest)
    each = tf.unstack(chosen - normalisers, len(choices))
    found = [words.word(*pair) for pair in zip(choices, each, strict=True)]
    return found, words.mixed(normalisers - means[0]) if smooth else None

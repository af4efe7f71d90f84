"""The next word's distribution, as a mixture of softmaxes."""

from typing import NamedTuple

from keras import ops

from cosa_keras.layers.numerics import Tensor, weighted_sum, widen
from cosa_keras.layers.randomness import categorical, fold


class Word(NamedTuple):
    """Chosen `ids` [batch], with their log-probability in all [batch] and in each component."""

    ids: Tensor
    log_prob: Tensor
    component_log_probs: Tensor


def pick(table: Tensor, rows: Tensor, ids: Tensor) -> Tensor:
    """`table[rows, :, ids]`, of [batch, components, vocabulary]."""
    _, components, vocabulary = ops.shape(table)
    heads = ops.expand_dims(rows, 1) * components + ops.arange(components, dtype="int32")
    places = heads * vocabulary + ops.expand_dims(ids, 1)
    return ops.take(ops.reshape(table, (-1,)), places, axis=0)


class Mixture(NamedTuple):
    """P(y) = sum_c exp(log_weights_c) softmax(logits_c)_y.

    `log_weights` is [batch, components] and `logits` [batch, components, vocabulary].
    """

    log_weights: Tensor
    logits: Tensor

    @classmethod
    def single(cls, logits: Tensor) -> "Mixture":
        """A plain softmax over `logits` [batch, vocabulary]."""
        logits = widen(logits)
        return cls(ops.zeros_like(ops.stop_gradient(logits[:, :1])), ops.expand_dims(logits, 1))

    def log_probs(self) -> Tensor:
        """The whole distribution, [batch, vocabulary]. Search needs it; the loss does not."""
        components = ops.log_softmax(self.logits, axis=-1)
        return ops.logsumexp(components + ops.expand_dims(self.log_weights, -1), axis=1)

    def choose(self, ids: Tensor) -> Word:
        """Evaluate each component at one word a row, and mix only those values."""
        # `take_along_axis` needs static shapes under XLA, and a fused cross-entropy is slower.
        rows = ops.arange(ops.shape(ids)[0], dtype="int32")
        # Looked up, so that an id past the vocabulary fails and does not read the next row.
        known = ops.take(ops.arange(self.logits.shape[-1], dtype="int32"), ids, axis=0)
        return self.word(ids, pick(ops.log_softmax(self.logits, axis=-1), rows, known))

    def word(self, ids: Tensor, each: Tensor) -> Word:
        """From its log-probability in `each` component."""
        return Word(ids, ops.logsumexp(self.log_weights + each, axis=-1), each)

    def uniform_loss(self) -> Tensor:
        """Each component's cross-entropy with a uniform target, mixed: label smoothing's term."""
        return self.mixed(ops.logsumexp(self.logits, axis=-1) - ops.mean(self.logits, axis=-1))

    def mixed(self, each: Tensor) -> Tensor:
        """The weighted mean of a value for `each` component."""
        return ops.sum(ops.exp(self.log_weights) * each, axis=-1)

    def sample(self, seed: Tensor) -> Tensor:
        """Draw a component, then a word from it."""
        component = categorical(self.log_weights, fold(seed, 0))
        chosen = ops.one_hot(component, ops.shape(self.logits)[1], dtype=self.logits.dtype)
        return categorical(weighted_sum(chosen, self.logits), fold(seed, 1))

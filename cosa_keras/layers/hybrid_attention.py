"""CoSA-Net's hybrid attention and posterior refinement (section 4.3)."""

import math
from typing import Any, NamedTuple

from keras import ops

from cosa_keras.arguments import check_count, check_flag, check_number
from cosa_keras.layers.base import Layer, register
from cosa_keras.layers.checks import check_regions_and_hidden, check_shape
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import (
    LOG_ZERO,
    Shape,
    Tensor,
    fill,
    masked_log_softmax,
    weighted_sum,
    zero_padding,
)
from cosa_keras.layers.randomness import Seed, dropout


class Selection(NamedTuple):
    """The top k regions: one-hot `rows` [batch, k, regions], and log alpha' [batch, k]."""

    rows: Tensor
    log_weights: Tensor
    real: Tensor  # False where an image has run out of regions.
    indices: Tensor  # Of the regions; any valid one where not `real`.


def _picked(table: Tensor, top: Selection) -> Tensor:
    """`top.rows @ table` wherever `top.real`, as a look-up: [batch, k, width]."""
    batch, regions, width = ops.shape(table)
    firsts = ops.expand_dims(ops.arange(batch, dtype="int32") * regions, 1)
    return ops.take(ops.reshape(table, (-1, width)), firsts + top.indices, axis=0)


def _gated(inputs: Tensor) -> Tensor:
    value, gate = ops.split(inputs, 2, axis=-1)
    return value * ops.sigmoid(gate)


@register
class HybridAttention(Layer):
    """Soft and top-k hard attention as one word distribution (CoSA-Net eq. 10-16).

    With a gated linear unit `s` and a linear layer `f`, each shared by all its uses:

        P_soft = softmax(f(s([sum_i alpha_i regions_i, h])))                  (10, 11)
        P_j    = softmax(f(s([regions_j, h])))  for the k largest alpha_j     (12, 13)
        P_hard = sum_j alpha'_j P_j,  alpha' being alpha normalised over them (14)
        P      = (P_soft + P_hard + softmax(f(h))) / 3                        (15)

    Once the word `y` is known, the attention is refined:

        posterior_j = P_j(y) alpha_j / sum_s P_s(y) alpha_s                   (16)
        beta = (alpha + posterior) / 2,  or alpha if sum_j P_j(y) < threshold

    Args:
        vocabulary_size: The number of words, or of classes.
        k: Regions that predict on their own; an image with fewer uses all it has.
            0 leaves soft attention alone: P = P_soft and beta = alpha.
        threshold: The paper's rho.
        gated_hidden: In eq. 15, h passes a gated linear unit of its own before `f`. The paper
            gives that head no form, and a bare h suits an `f` that gated contexts shape badly.
        own_classifier: Give h an `f` of its own in eq. 15.

    Call arguments:
        regions: [batch, regions, width].
        hidden: [batch, hidden_width], the decoder's state.
        attention: alpha, [batch, regions], summing to 1.
        words: Optional ids [batch] of the words that came, to refine the attention with.
        regions_mask: Boolean [batch, regions], False for padding. Keras passes it on from a
            `Masking` layer.

    Returns:
        log P [batch, vocabulary_size]; with `words`, also beta [batch, regions]. Both are
        float32 under mixed precision.

    Example:
        >>> import numpy as np
        >>> layer = HybridAttention(vocabulary_size=10, k=3)
        >>> regions, hidden = np.ones((2, 5, 8), "float32"), np.ones((2, 4), "float32")
        >>> alpha = np.full((2, 5), 0.2, "float32")
        >>> log_probs, beta = layer(regions, hidden, alpha, words=np.array([7, 1]))
        >>> tuple(log_probs.shape), tuple(beta.shape)
        ((2, 10), (2, 5))
    """

    def __init__(
        self,
        vocabulary_size: int,
        k: int = 12,
        threshold: float = 0.1,
        *,
        gated_hidden: bool = False,
        own_classifier: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = check_count("vocabulary_size", vocabulary_size)
        self.k = check_count("k", k, least=0)
        self.threshold = check_number("threshold", threshold)
        self.gated_hidden = check_flag("gated_hidden", gated_hidden)
        self.own_classifier = check_flag("own_classifier", own_classifier)

    def build(self, regions_shape: Shape, hidden_shape: Shape) -> None:
        check_regions_and_hidden(regions_shape, hidden_shape)
        self.width, self.units = regions_shape[-1], hidden_shape[-1] or 0
        self.region_half = self.linear(2 * self.units, "region_half", use_bias=False)
        self.region_half.build(regions_shape)
        self.hidden_half = self.linear(2 * self.units, "hidden_half")
        self.hidden_half.build(hidden_shape)
        self.classifier = self.linear(self.vocabulary_size, "classifier")
        self.classifier.build(hidden_shape)
        if self.gated_hidden and self.k:
            self.hidden_gate = self.linear(2 * self.units, "hidden_gate")
            self.hidden_gate.build(hidden_shape)
        if self.own_classifier and self.k:
            self.hidden_classifier = self.linear(self.vocabulary_size, "hidden_classifier")
            self.hidden_classifier.build(hidden_shape)

    def prepare(self, regions: Tensor) -> Tensor:
        """The regions' half of the gated unit's input, once an image.

        Before its gate the unit is linear: W [sum_i a_i m_i, h] = sum_i a_i (W_m m_i) + W_h h.
        So c_t averages these rows, and each z_tj picks one.
        """
        return self.region_half(regions)

    def select(self, log_alpha: Tensor, trimmed: bool = False) -> Selection:
        """If `trimmed`, it has no more than the batch's regions, which spares their empty heads."""
        k, count = self.k, ops.shape(log_alpha)[1]
        if trimmed:
            k = min(k, count) if isinstance(count, int) else ops.minimum(k, count)
        # k spare columns let top_k work on any number of regions; their one-hot rows are zero.
        padded = ops.pad(log_alpha, ((0, 0), (0, self.k)), constant_values=LOG_ZERO)
        _, indices = ops.top_k(ops.stop_gradient(padded), k)
        places = ops.arange(count, dtype="int32")
        rows = ops.cast(ops.equal(ops.expand_dims(indices, -1), places), log_alpha.dtype)
        chosen = ops.sum(rows * ops.expand_dims(log_alpha, 1), axis=-1)
        real = ops.logical_and(ops.sum(rows, axis=-1) > 0, chosen > LOG_ZERO / 2)
        indices = ops.minimum(ops.cast(indices, "int32"), count - 1)
        return Selection(rows, masked_log_softmax(chosen, real), real, indices)

    def predict(
        self,
        prepared: Tensor,
        hidden: Tensor,
        log_alpha: Tensor,
        dropout_rate: float = 0.0,
        seed: Seed = None,
        shared_dropout: bool = False,
    ) -> tuple[Mixture, Selection | None]:
        """Eq. 10-15 as k + 2 components: soft, the k hard ones, hidden. One product serves all."""
        soft = ops.matmul(ops.expand_dims(ops.exp(log_alpha), 1), prepared)
        if self.k == 0:
            context = self._contexts(soft, hidden)[:, 0]
            return Mixture.single(self.classifier(dropout(context, dropout_rate, seed))), None
        top = self.select(log_alpha, trimmed=seed is not None)
        contexts = self._contexts(ops.concatenate([soft, _picked(prepared, top)], axis=1), hidden)
        alone = _gated(self.hidden_gate(hidden)) if self.gated_hidden else hidden
        heads = ops.concatenate([contexts, ops.expand_dims(alone, 1)], axis=1)
        log_weights = ops.pad(top.log_weights, ((0, 0), (1, 1))) - math.log(3)
        return Mixture(
            log_weights, self._logits(dropout(heads, dropout_rate, seed, shared_dropout))
        ), top

    def _logits(self, heads: Tensor) -> Tensor:
        if not self.own_classifier:
            return self.classifier(heads)
        parts = self.classifier(heads[:, :-1]), self.hidden_classifier(heads[:, -1:])
        return ops.concatenate(parts, axis=1)

    def _contexts(self, prepared: Tensor, hidden: Tensor) -> Tensor:
        """s([m, h]) for each m, given as its row of `prepared` (eq. 10, 12)."""
        return _gated(prepared + ops.expand_dims(self.hidden_half(hidden), 1))

    def refine(self, alpha: Tensor, top: Selection | None, word: Word) -> Tensor:
        """beta (eq. 16). Its likelihoods are those that the loss has already computed."""
        if top is None:
            return alpha
        log_likelihood = word.component_log_probs[:, 1:-1]
        posterior = ops.exp(masked_log_softmax(log_likelihood + top.log_weights, top.real))
        evidence = ops.sum(fill(top.real, ops.exp(log_likelihood), 0.0), axis=-1, keepdims=True)
        refined = (alpha + weighted_sum(posterior, top.rows)) / 2
        return ops.where(evidence < self.threshold, alpha, refined)

    def call(
        self,
        regions: Tensor,
        hidden: Tensor,
        attention: Tensor,
        words: Tensor | None = None,
        regions_mask: Tensor | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        self._check(regions, hidden, attention, words, regions_mask)
        attention = self._wide(attention)
        real = (
            attention > 0 if regions_mask is None else ops.logical_and(attention > 0, regions_mask)
        )
        log_alpha = masked_log_softmax(ops.log(fill(real, attention, 1.0)), real)
        prepared = self.prepare(zero_padding(self._wide(regions), regions_mask))
        mixture, top = self.predict(prepared, self._wide(hidden), log_alpha)
        if words is None:
            return mixture.log_probs()
        word = mixture.choose(ops.cast(words, "int32"))
        return mixture.log_probs(), self.refine(ops.exp(log_alpha), top, word)

    def _check(
        self, regions: Tensor, hidden: Tensor, attention: Tensor, words: Tensor, mask: Tensor
    ) -> None:
        check_regions_and_hidden(regions.shape, hidden.shape, mask, self.width, self.units)
        batch, count, _ = regions.shape
        check_shape("attention", attention.shape, batch=batch, regions=count)
        if words is not None:
            check_shape("words", words.shape, batch=batch)

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        return None

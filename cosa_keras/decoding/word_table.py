"""A mixture, worked out for every word at once."""

import numpy as np
from keras import ops

from cosa_keras.layers.mixture import Mixture, Word, pick
from cosa_keras.layers.numerics import Tensor, take_rows, weighted_sum

_SMALLEST = float(np.finfo("float32").tiny)


class WordTable:
    """What search needs of a mixture, for one exponential of each logit.

    `log_probs` [rows, vocabulary] equals `Mixture.log_probs` down to the smallest float32
    probability, about e^-87, and stays there for less likely words.
    """

    def __init__(self, words: Mixture) -> None:
        self._words = words
        peaks = ops.max(ops.stop_gradient(words.logits), axis=-1, keepdims=True)
        powers = ops.exp(words.logits - peaks)
        sums = ops.sum(powers, axis=-1)
        self._normalisers = peaks[..., 0] + ops.log(sums)
        if words.logits.shape[1] == 1:
            self.log_probs = ops.squeeze(words.logits, 1) - self._normalisers
        else:
            # sum_c w_c softmax(logits_c) = sum_c (w_c / sums_c) powers_c
            mixed = weighted_sum(ops.exp(words.log_weights) / sums, powers)
            self.log_probs = ops.log(ops.maximum(mixed, _SMALLEST))

    def choose(self, rows: Tensor, ids: Tensor) -> Word:
        """`take_rows(words, rows).choose(ids)`, without moving the logits."""
        log_weights, normalisers = take_rows((self._words.log_weights, self._normalisers), rows)
        each = pick(self._words.logits, rows, ids) - normalisers
        return Word(ids, ops.logsumexp(log_weights + each, axis=-1), each)

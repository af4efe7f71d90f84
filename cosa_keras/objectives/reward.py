"""CIDEr-D in tensor ops on word ids, so that a training step never leaves its device."""

import numpy as np
from keras import ops

from cosa_keras.layers.numerics import Tensor, fill
from cosa_keras.metrics.cider import SCALE, SIGMA
from cosa_keras.metrics.ngrams import ORDERS
from cosa_keras.objectives.reward_table import NO_WORD, RewardTable


class Reward:
    """No Keras object, so its table is not saved with a model."""

    def __init__(self, table: RewardTable) -> None:
        self._grams, self._rarities = map(ops.convert_to_tensor, (table.grams, table.rarities))
        self._rarest = table.rarest

    def __call__(self, words: Tensor, real: Tensor, references: Tensor, norms: Tensor) -> Tensor:
        """Each caption's CIDEr-D, not times 100.

        Args:
            words: [captions, length].
            real: [captions, length], False after the end token.
            references: Each caption's own, [captions, references, any length].
            norms: Theirs, [captions, references, 4].
        """
        words = fill(real, words, NO_WORD)
        # [captions, order, place]: the n-gram that begins there, its weight, and how often the
        # caption and each reference have it.
        grams = _ngrams(words)
        squares = ops.square(self._look_up(grams))
        ours = _occurrences(words, words[:, None])
        theirs = _occurrences(words, references)
        squares = ops.expand_dims(squares, 1)
        # A sum over places counts an n-gram `ours` times, where one over n-grams counts it once.
        size = ops.sqrt(ops.sum(ours * squares, axis=-1))
        products = ops.minimum(ours, theirs) * theirs * squares / ops.maximum(ours, 1)
        similarity = ops.sum(ops.sum(products, -1) / (fill(size > 0, size, 1.0) * norms), -1)
        lengths = ops.sum(ops.cast(references != NO_WORD, "float32"), axis=-1)
        gaps = lengths - ops.sum(ops.cast(real, "float32"), axis=-1, keepdims=True)
        total = ops.sum(similarity * ops.exp(-ops.square(gaps) / (2 * SIGMA**2)), axis=-1)
        return SCALE * total / ops.maximum(ops.sum(ops.cast(lengths > 0, "float32"), axis=-1), 1)

    def _look_up(self, grams: Tensor) -> Tensor:
        """Binary search, comparing word by word: keys packed into one number would overflow."""
        last = self._grams.shape[0] - 1
        rounds = last.bit_length()
        precedence = 2 ** np.arange(ORDERS, dtype="int32")[::-1]

        def narrow(place: Tensor, stride: Tensor) -> tuple[Tensor, Tensor]:
            tried = ops.minimum(place + stride, last)
            signs = ops.sign(grams - ops.take(self._grams, tried, axis=0))
            return ops.where(ops.sum(signs * precedence, axis=-1) >= 0, tried, place), stride // 2

        start = (ops.zeros_like(grams[..., 0]), ops.array(2**rounds // 2, "int32"))
        place, _ = ops.while_loop(lambda _, stride: stride > 0, narrow, start, rounds or 1)
        found = ops.all(ops.equal(ops.take(self._grams, place, axis=0), grams), axis=-1)
        return fill(found, ops.take(self._rarities, place, axis=0), self._rarest)


def _ngrams(words: Tensor) -> Tensor:
    """[captions, order, place, 4], as in the table."""
    padded = ops.pad(words, ((0, 0), (0, ORDERS)), constant_values=NO_WORD)
    runs = ops.stack([padded[:, n : n - ORDERS] for n in range(ORDERS)], axis=-1)
    return fill(np.tri(ORDERS, dtype=bool)[:, None], ops.expand_dims(runs, 1), NO_WORD)


def _occurrences(words: Tensor, others: Tensor) -> Tensor:
    """[captions, others, order, place]: how often each other has the n-gram that begins there."""
    own = words[:, None, :, None]
    same = ops.logical_and(ops.equal(own, others[:, :, None, :]), own != NO_WORD)
    same = ops.pad(ops.cast(same, "float32"), ((0, 0), (0, 0), (0, ORDERS), (0, ORDERS)))
    run, counts = 1.0, []
    for n in range(ORDERS):  # An n-gram matches along a diagonal.
        run = run * same[:, :, n : n - ORDERS, n : n - ORDERS]
        counts.append(ops.sum(run, axis=-1))
    return ops.stack(counts, axis=2)

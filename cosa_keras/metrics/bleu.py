"""Corpus BLEU (Papineni et al. 2002): counts for each image, then one aggregation."""

import math
from collections.abc import Sequence

import numpy as np

from cosa_keras.metrics.ngrams import ORDERS, Tokens, count_ngrams

# The official scorer's guards against dividing by zero.
_TINY, _SMALL = 1e-15, 1e-9


def bleu_counts(candidate: Tokens, references: Sequence[Tokens]) -> list[int]:
    """Matches of each order, n-grams of each order, and the closest reference's length."""
    theirs = [count_ngrams(reference) for reference in references]
    matches = [0] * ORDERS
    for ngram, count in count_ngrams(candidate).items():
        matches[len(ngram) - 1] += min(count, max(counts.get(ngram, 0) for counts in theirs))
    length = len(candidate)
    closest = min((abs(len(reference) - length), len(reference)) for reference in references)[1]
    return [*matches, *(max(0, length - order) for order in range(ORDERS)), closest]


def bleu(counts: Sequence[Sequence[int]]) -> list[float]:
    """BLEU-1 to BLEU-4 from each image's `bleu_counts`."""
    matches, totals, (reference_length,) = np.split(np.sum(counts, axis=0), [ORDERS, 2 * ORDERS])
    precisions = (matches + _TINY) / (totals + _SMALL)
    ratio = (totals[0] + _TINY) / (reference_length + _SMALL)
    brevity = math.exp(min(0, 1 - 1 / ratio))
    return [float(brevity * x) for x in np.cumprod(precisions) ** (1 / np.arange(1, ORDERS + 1))]

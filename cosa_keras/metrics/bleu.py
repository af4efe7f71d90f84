"""Corpus BLEU (Papineni et al. 2002): counts for each image, then one aggregation."""

import numpy as np

from cosa_keras.metrics.ngrams import ORDERS, Comparison

# The official scorer's guards against dividing by zero.
_TINY, _SMALL = 1e-15, 1e-9


def bleu_counts(texts: Comparison) -> np.ndarray:
    """[images, 9]: matches of each order, n-grams of each order, the closest reference's length."""
    matches = []
    for overlap in texts.overlaps:
        most = np.zeros_like(overlap.ours.times)
        np.maximum.at(most, overlap.our_rows, overlap.theirs.times[overlap.their_rows])
        clipped = np.minimum(overlap.ours.times, most)
        matches.append(np.bincount(overlap.ours.sentence, clipped, texts.images))
    totals = [np.maximum(texts.our_lengths - order, 0) for order in range(ORDERS)]
    gaps = np.abs(texts.their_lengths - texts.our_lengths[texts.image])
    ranked = np.lexsort((texts.their_lengths, gaps, texts.image))
    closest = texts.their_lengths[ranked[np.searchsorted(texts.image, np.arange(texts.images))]]
    return np.column_stack([*matches, *totals, closest])


def bleu(sums: np.ndarray) -> np.ndarray:
    """BLEU-1 to BLEU-4, [..., 4], from sums of `bleu_counts` over images, [..., 9]."""
    matches, totals, reference_length = np.split(sums, [ORDERS, 2 * ORDERS], axis=-1)
    precisions = (matches + _TINY) / (totals + _SMALL)
    ratio = (totals[..., :1] + _TINY) / (reference_length + _SMALL)
    brevity = np.exp(np.minimum(0, 1 - 1 / ratio))
    return np.asarray(brevity * np.cumprod(precisions, -1) ** (1 / np.arange(1, ORDERS + 1)))

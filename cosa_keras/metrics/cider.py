"""CIDEr-D (Vedantam et al. 2015)."""

import numpy as np

from cosa_keras.metrics.ngrams import ORDERS, Comparison, Ngrams

SIGMA = 6.0
SCALE = 10 / ORDERS


def image_counts(ngrams: Ngrams, image: np.ndarray) -> np.ndarray:
    """For each n-gram, how many images have it. `image` gives each sentence's."""
    kinds = len(ngrams.starts)
    pairs = np.sort(image[ngrams.sentence] * kinds + ngrams.gram)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % kinds, minlength=kinds)


def rarity(counts: np.ndarray, images: int) -> np.ndarray:
    return np.asarray(np.log(images / np.maximum(counts, 1)))


def norms(ngrams: Ngrams, rarities: np.ndarray, sentences: int) -> np.ndarray:
    """The length of each sentence's vector of weights; 1 where that is 0, to divide by."""
    squares = np.bincount(ngrams.sentence, (ngrams.times * rarities[ngrams.gram]) ** 2, sentences)
    return np.where(squares > 0, np.sqrt(squares), 1.0)


def cider_d(texts: Comparison) -> np.ndarray:
    """Each image's score. Document frequencies come from these references."""
    references = len(texts.image)
    similarity = np.zeros(references)
    for overlap in texts.overlaps:
        ours, theirs, rows = overlap.ours, overlap.theirs, overlap.their_rows
        rarities = rarity(image_counts(theirs, texts.image), texts.images)
        clipped = np.minimum(ours.times[overlap.our_rows], theirs.times[rows])
        products = clipped * theirs.times[rows] * rarities[theirs.gram[rows]] ** 2
        our_norms = norms(ours, rarities, texts.images)[texts.image]
        sizes = our_norms * norms(theirs, rarities, references)
        similarity += np.bincount(theirs.sentence[rows], products, references) / sizes
    gaps = texts.our_lengths[texts.image] - texts.their_lengths
    similarity *= np.exp(-(gaps**2) / (2 * SIGMA**2))
    return SCALE * np.bincount(texts.image, similarity) / np.bincount(texts.image)

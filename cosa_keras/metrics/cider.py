"""CIDEr-D (Vedantam et al. 2015)."""

import math
from collections import Counter
from collections.abc import Sequence

from cosa_keras.metrics.ngrams import ORDERS, Ngram, Tokens, count_ngrams

_SIGMA = 6.0


def cider_d(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> list[float]:
    """Each image's score. Document frequencies come from these references."""
    counted = [[count_ngrams(reference) for reference in image] for image in references]
    frequencies = Counter(ngram for image in counted for ngram in set().union(*image))
    log_images = math.log(len(references))
    rarity = {ngram: log_images - math.log(count) for ngram, count in frequencies.items()}

    def weigh(counts: Counter[Ngram]) -> tuple[dict[Ngram, float], list[float]]:
        weights = {ngram: count * rarity.get(ngram, log_images) for ngram, count in counts.items()}
        squares = [0.0] * ORDERS
        for ngram, weight in weights.items():
            squares[len(ngram) - 1] += weight**2
        return weights, [math.sqrt(square) or 1.0 for square in squares]

    scores = []
    for candidate, image, image_counts in zip(candidates, references, counted, strict=True):
        ours, our_norms = weigh(count_ngrams(candidate))
        total = 0.0
        for reference, counts in zip(image, image_counts, strict=True):
            theirs, their_norms = weigh(counts)
            similarity = sum(
                min(weight, theirs[ngram])
                * theirs[ngram]
                / (our_norms[len(ngram) - 1] * their_norms[len(ngram) - 1])
                for ngram, weight in ours.items()
                if ngram in theirs
            )
            total += similarity * math.exp(
                -((len(candidate) - len(reference)) ** 2) / (2 * _SIGMA**2)
            )
        scores.append(10 * total / (ORDERS * len(image)))
    return scores

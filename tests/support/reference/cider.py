"""CIDEr-D of one candidate, from the definition in Vedantam et al. 2015."""

import math
from collections import Counter


def ngrams(tokens, n):
    return Counter(tuple(tokens[i : i + n]) for i in range(len(tokens) - n + 1))


def scorer(corpus):
    """`corpus` has each image's references, as lists of tokens."""
    frequency = Counter()
    for references in corpus:
        frequency.update({g for r in references for n in range(1, 5) for g in ngrams(r, n)})

    def vector(tokens, n):
        counts = ngrams(tokens, n).items()
        return {g: c * math.log(len(corpus) / max(1, frequency[g])) for g, c in counts}

    def score(candidate, references):
        total = 0.0
        for reference in references:
            penalty = math.exp(-((len(candidate) - len(reference)) ** 2) / (2 * 6**2))
            for n in range(1, 5):
                ours, theirs = vector(candidate, n), vector(reference, n)
                sizes = math.hypot(*ours.values()) * math.hypot(*theirs.values())
                clipped = sum(min(ours[g], theirs[g]) * theirs[g] for g in ours if g in theirs)
                total += penalty * clipped / sizes if sizes else 0
        return 10 * total / (4 * len(references))

    return score

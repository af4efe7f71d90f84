"""Counting runs of words."""

from collections import Counter
from collections.abc import Sequence

ORDERS = 4
Tokens = Sequence[str]
Ngram = tuple[str, ...]


def count_ngrams(tokens: Tokens) -> Counter[Ngram]:
    """Every run of 1 to 4 tokens."""
    counts: Counter[Ngram] = Counter()
    for order in range(1, ORDERS + 1):
        counts.update(zip(*(tokens[start:] for start in range(order)), strict=False))
    return counts

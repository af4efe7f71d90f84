"""ROUGE-L (Lin 2004), with the official scorer's weighting."""

from collections.abc import Sequence

from cosa_keras.metrics.ngrams import Tokens

_BETA = 1.2


def rouge_l(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """The F-measure of the best precision and the best recall, each over all references."""
    common = _longest_common_subsequences(candidate, references)
    if not any(common):
        return 0.0
    precision = max(common) / len(candidate)
    recall = max(n / len(reference) for n, reference in zip(common, references, strict=True) if n)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


def _longest_common_subsequences(first: Tokens, others: Sequence[Tokens]) -> list[int]:
    """The bit-parallel form of the usual table: a row's zero bits mark where it steps up."""
    places: dict[str, int] = {}
    for place, token in enumerate(first):
        places[token] = places.get(token, 0) | 1 << place
    everywhere, lengths = (1 << len(first)) - 1, []
    for other in others:
        row = everywhere
        for found in filter(None, map(places.get, other)):
            matches = row & found
            row = ((row + matches) | (row - matches)) & everywhere
        lengths.append(len(first) - row.bit_count())
    return lengths

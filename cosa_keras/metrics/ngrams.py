"""Counting runs of words, in all sentences at once."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

ORDERS = 4
Tokens = Sequence[str]


class Ngrams(NamedTuple):
    """A row for each distinct n-gram of each sentence, sorted by `sentence` and then `gram`.

    Equal n-grams have the same number as `gram`. `starts[gram]` is a place where it begins, among
    all sentences' tokens in a row.
    """

    sentence: np.ndarray
    gram: np.ndarray
    times: np.ndarray
    starts: np.ndarray


def lengths_of(sentences: Sequence[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, sentences), np.int64, len(sentences))


def count_ngrams(sentences: Sequence[Sequence[Hashable]]) -> Iterator[Ngrams]:
    """Those of 1 token, then of 2, 3 and 4."""
    lengths, tokens = lengths_of(sentences), list(chain.from_iterable(sentences))
    numbers = dict(zip(dict.fromkeys(tokens), count()))
    words = np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))
    sentence = np.repeat(np.arange(len(sentences)), lengths)
    ends, places = np.cumsum(lengths)[sentence], np.arange(len(words))
    grams = np.zeros_like(words)
    for offset in range(ORDERS):  # An n-gram is a shorter one's number and one more word.
        whole = places + offset < ends[places]
        places = places[whole]
        keys = grams[whole] * len(numbers) + words[places + offset]
        distinct, grams = np.unique(keys, return_inverse=True)
        starts = np.empty_like(distinct)
        starts[grams] = places
        pairs, times = np.unique(sentence[places] * len(starts) + grams, return_counts=True)
        rows, gram = np.divmod(pairs, len(starts))
        yield Ngrams(rows, gram, times, starts)


class Overlap:
    """The n-grams of one order in references and candidates, and which rows are of the same one.

    Args:
        ngrams: Of all references, and then of one candidate for each image.
        image: The image of each reference.
    """

    def __init__(self, ngrams: Ngrams, image: np.ndarray) -> None:
        split = np.searchsorted(ngrams.sentence, len(image))
        columns, starts = ngrams[:3], ngrams.starts
        sentence, gram, times = (x[:split] for x in columns)
        self.theirs = Ngrams(sentence, gram, times, starts)
        sentence, gram, times = (x[split:] for x in columns)
        self.ours = Ngrams(sentence - len(image), gram, times, starts)
        # The last key is past all others, so that every search lands on one.
        keys = np.append(self.ours.sentence * len(starts) + gram, np.iinfo(np.int64).max)
        wanted = image[self.theirs.sentence] * len(starts) + self.theirs.gram
        found = np.searchsorted(keys, wanted)
        self.their_rows = np.flatnonzero(keys[found] == wanted)
        self.our_rows = found[self.their_rows]


class Comparison:
    """Each image's candidate beside its references."""

    def __init__(
        self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]
    ) -> None:
        flat = list(chain.from_iterable(references))
        self.images = len(candidates)
        self.image = np.repeat(np.arange(self.images), lengths_of(references))
        self.our_lengths, self.their_lengths = lengths_of(candidates), lengths_of(flat)
        self.overlaps = [Overlap(x, self.image) for x in count_ngrams([*flat, *candidates])]

"""Words and their ids."""

import logging
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.text.scripts import TWICE_DOTTED_I, is_unspaced
from cosa_keras.text.small_words import small_among
from cosa_keras.text.tokenizer import Tokenizer

PAD, START, END, UNKNOWN = range(4)
FIRST_WORD = 4
MANY_UNKNOWN = 0.1

log = logging.getLogger(__name__)


class Vocabulary:
    """Ids 0 to 3 are padding, start, end and unknown. They have no spelling, so no text is one.

    Args:
        words: The words of ids 4 and up.
        tokenizer: How captions are split.
        more_small: The small words of captions that it has grown on, perhaps in another language.
    """

    def __init__(
        self,
        words: Iterable[str],
        tokenizer: Tokenizer | None = None,
        more_small: Iterable[str] = (),
    ) -> None:
        self.words, self.more_small = tuple(words), tuple(more_small)
        self.tokenizer = tokenizer or Tokenizer()
        self._ids = {word: number for number, word in enumerate(self.words, FIRST_WORD)}
        if len(self._ids) != len(self.words):
            raise CosaError("`words` must not repeat a word.")

    @classmethod
    def from_captions(
        cls, captions: Sequence[str], min_count: int = 5, tokenizer: Tokenizer | None = None
    ) -> "Vocabulary":
        """The words seen at least `min_count` times, commonest first. Give training captions."""
        tokenizer = tokenizer or Tokenizer()
        counts = Counter(word for caption in tokenizer.each(captions) for word in caption)
        kept = _commonest(counts, min_count)
        if not kept:
            raise CosaError(
                f"No word occurs {min_count} times in the training captions. "
                "Add captions, or lower `min_count`, as in --set min_count=1."
            )
        _warn_of_unknown(counts, set(kept), min_count)
        return cls(kept, tokenizer)

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def ids(self) -> Mapping[str, int]:
        """Each word's id."""
        return self._ids

    @cached_property
    def small_ids(self) -> tuple[int, ...]:
        """Of the words, such as articles, that any sentence may say twice."""
        return tuple(self._ids[word] for word in [*small_among(self.words), *self.more_small])

    def encode(self, captions: Sequence[str]) -> list[list[int]]:
        """Each caption's ids, with the end token."""
        return [
            [*(self._ids.get(word, UNKNOWN) for word in caption), END]
            for caption in self.tokenizer.each(captions)
        ]

    def decode(self, ids: Iterable[int]) -> str:
        """The sentence. No space comes between two words of scripts that are written without."""
        words = (self.words[number - FIRST_WORD] for number in ids if number >= FIRST_WORD)
        runs = groupby(words, is_unspaced)
        return " ".join(("" if unspaced else " ").join(run) for unspaced, run in runs)

    def grown(self, captions: Sequence[str], min_count: int) -> "Vocabulary":
        """These words under the same ids, then the new ones seen at least `min_count` times."""
        counts = Counter(word for caption in self.tokenizer.each(captions) for word in caption)
        theirs = _commonest(counts, min_count)
        words = dict.fromkeys([*self.words, *theirs])
        _warn_of_unknown(counts, words, min_count)
        small = {*self.more_small, *small_among(theirs)}.difference(small_among(list(words)))
        return Vocabulary(words, self.tokenizer, sorted(small))

    def ids_of(self, other: "Vocabulary") -> list[int]:
        """For each id of `other`, the id of the same token here."""
        return [*range(FIRST_WORD), *(self._ids.get(word, UNKNOWN) for word in other.words)]

    def get_config(self) -> dict[str, Any]:
        more = {"more_small": list(self.more_small)} if self.more_small else {}
        return {"words": list(self.words), "tokenizer": asdict(self.tokenizer), **more}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Vocabulary":
        # Version 1 has no `plain_i`. A model that learnt words without it must keep to them.
        plain_i = not any(TWICE_DOTTED_I in word for word in config["words"])
        tokenizer = Tokenizer(**{"plain_i": plain_i, **config["tokenizer"]})
        return cls(config["words"], tokenizer, config.get("more_small", ()))


def padded(captions: list[list[int]], length: int) -> np.ndarray:
    """A caption that is cut off loses its end token, so the model never learns to stop there."""
    words = np.full((len(captions), length), PAD, "int32")
    for row, ids in zip(words, captions, strict=True):
        row[: len(ids)] = ids[:length]
    return words


def _commonest(counts: Counter[str], min_count: int) -> list[str]:
    return [word for _, word in sorted((-n, word) for word, n in counts.items() if n >= min_count)]


def _warn_of_unknown(counts: Counter[str], known: Container[str], min_count: int) -> None:
    unknown = sum(count for word, count in counts.items() if word not in known)
    if unknown > MANY_UNKNOWN * counts.total():
        log.warning(
            "%.0f%% of the captions' words occur fewer than %d times, and can't be learned. "
            "With so few captions, lower `min_count`, as in --set min_count=1.",
            *(100 * unknown / counts.total(), min_count),
        )

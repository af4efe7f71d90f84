"""Words and their ids."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from cosa_keras.errors import CosaError
from cosa_keras.text.tokenizer import Tokenizer

PAD, START, END, UNKNOWN = range(4)
FIRST_WORD = 4
_MANY_UNKNOWN = 0.1

log = logging.getLogger(__name__)


class Vocabulary:
    """Ids 0 to 3 are padding, start, end and unknown. They have no spelling, so no text is one.

    Args:
        words: The words of ids 4 and up.
        tokenizer: How captions are split.
    """

    def __init__(self, words: Iterable[str], tokenizer: Tokenizer | None = None) -> None:
        self.words = tuple(words)
        self.tokenizer = tokenizer or Tokenizer()
        self._ids = {word: number for number, word in enumerate(self.words, FIRST_WORD)}
        if len(self._ids) != len(self.words):
            raise CosaError("`words` must not repeat a word.")

    @classmethod
    def from_captions(cls, captions: Sequence[str], min_count: int = 5) -> "Vocabulary":
        """The words seen at least `min_count` times, commonest first. Give training captions."""
        counts = Counter(word for caption in Tokenizer().each(captions) for word in caption)
        kept = sorted((-count, word) for word, count in counts.items() if count >= min_count)
        if not kept:
            raise CosaError(
                f"No word occurs {min_count} times in the training captions. "
                "Add captions, or lower `min_count`, as in --set min_count=1."
            )
        unknown = sum(count for count in counts.values() if count < min_count) / counts.total()
        if unknown > _MANY_UNKNOWN:
            log.warning(
                "%.0f%% of the captions' words occur fewer than %d times, and can't be learned. "
                "With so few captions, lower `min_count`, as in --set min_count=1.",
                *(100 * unknown, min_count),
            )
        return cls(word for _, word in kept)

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def ids(self) -> Mapping[str, int]:
        """Each word's id."""
        return self._ids

    def encode(self, captions: Sequence[str]) -> list[list[int]]:
        """Each caption's ids, with the end token."""
        return [
            [*(self._ids.get(word, UNKNOWN) for word in caption), END]
            for caption in self.tokenizer.each(captions)
        ]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[number - FIRST_WORD] for number in ids if number >= FIRST_WORD)

    def ids_of(self, other: "Vocabulary") -> list[int]:
        """For each id of `other`, the id of the same token here."""
        return [*range(FIRST_WORD), *(self._ids.get(word, UNKNOWN) for word in other.words)]

    def get_config(self) -> dict[str, Any]:
        return {"words": list(self.words), "tokenizer": asdict(self.tokenizer)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Vocabulary":
        return cls(config["words"], Tokenizer(**config["tokenizer"]))

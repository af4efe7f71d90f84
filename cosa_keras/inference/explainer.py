"""From what a runtime observes along a sentence to its `Explanation`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cosa_keras import limits
from cosa_keras.decoding.choices import LEADING_IDS, LEADING_LOG_PROBS, OWN_LOG_PROB, RUNNERS_UP
from cosa_keras.decoding.options import MAX_LENGTH
from cosa_keras.errors import CosaError
from cosa_keras.inference.results import Explanation
from cosa_keras.litert.program import Arrays
from cosa_keras.text.vocabulary import END, FIRST_WORD, UNKNOWN, Vocabulary, padded


class Sentence(NamedTuple):
    """A caption, and its words with the id of each."""

    text: str
    words: tuple[str, ...]
    ids: list[int]


def ids_of(sentences: Sequence[Sentence]) -> np.ndarray:
    """[sentences, length], padded."""
    return padded([x.ids for x in sentences], max(len(x.ids) for x in sentences))


@dataclass(frozen=True)
class Explainer:
    """For a model of this `vocabulary`, whose encoder has this `grid`."""

    vocabulary: Vocabulary
    grid: int

    def found(self, caption: str, ids: Iterable[int]) -> Sentence:
        """One that search gave."""
        said = [n for n in ids if n >= FIRST_WORD]
        return Sentence(caption, tuple(self.vocabulary.decode([n]) for n in said), said)

    def typed(self, caption: str) -> Sentence:
        """One of the user's, split as the model's training captions were."""
        if not isinstance(caption, str):
            raise CosaError(f"`caption` must be text. Received: caption={caption!r:.60}.")
        too_long = len(caption) > limits.CAPTION_CHARACTERS
        if too_long or len(words := tuple(self.vocabulary.tokenizer.words(caption))) > MAX_LENGTH:
            raise CosaError(
                f"The caption to explain is over the limit of {MAX_LENGTH} words, "
                f"or {limits.CAPTION_CHARACTERS:,} characters."
            )
        if not words:
            raise CosaError(f"The caption to explain has no word. Received: {caption!r:.60}.")
        known = self.vocabulary.ids()
        return Sentence(caption, words, [known.get(word, UNKNOWN) for word in words])

    def __call__(
        self, image: str, boxes: np.ndarray, sentence: Sentence, seen: Arrays
    ) -> Explanation:
        """`seen` is one photo's row of `Runtime.observe` along the sentence."""
        caption, words, ids = sentence
        own = {name: x[: len(ids)] for name, x in seen.items()}
        chances, leading = np.exp(own.pop(OWN_LOG_PROB)), np.exp(own.pop(LEADING_LOG_PROBS))
        if not np.isfinite(chances).all():
            raise CosaError(f"The model's numbers for {image} are not finite.")
        runners_up = tuple(map(self._runners_up, ids, own.pop(LEADING_IDS), leading))
        maps = {name: x[:, : len(boxes)] for name, x in own.items() if x.ndim == 2}
        return Explanation(
            *(image, caption, words, maps["attention"], maps.get("refined")),
            boxes=boxes.astype("float32"),
            grid=self.grid,
            statistics={name: x for name, x in own.items() if x.ndim == 1},
            probabilities=tuple(np.where(np.equal(ids, UNKNOWN), 0, chances).tolist()),
            runners_up=runners_up,
            unknown=tuple(dict.fromkeys(x for x in words if x not in self.vocabulary.ids())),
        )

    def _runners_up(self, chosen: int, ids: np.ndarray, chances: np.ndarray) -> dict[str, float]:
        pairs = zip(ids.tolist(), chances.tolist(), strict=True)
        others = [(n, x) for n, x in pairs if n != chosen and (n >= FIRST_WORD or n == END)]
        return {self.vocabulary.decode([n]): chance for n, chance in others[:RUNNERS_UP]}

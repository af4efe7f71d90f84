"""From what a runtime observes along a caption to its `Explanation`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosa_keras.inference.results import Explanation
from cosa_keras.litert.program import Arrays
from cosa_keras.text.vocabulary import FIRST_WORD, Vocabulary


@dataclass(frozen=True)
class Explainer:
    """For a model of this `vocabulary`, whose encoder has this `grid`."""

    vocabulary: Vocabulary
    grid: int

    def __call__(
        self, image: str, boxes: np.ndarray, ids: Sequence[int], seen: Arrays
    ) -> Explanation:
        """`seen` is one photo's row of `Runtime.observe` along `ids`."""
        words = tuple(self.vocabulary.decode([n]) for n in ids if n >= FIRST_WORD)
        own = {name: x[: len(words)] for name, x in seen.items()}
        maps = {name: x[:, : len(boxes)] for name, x in own.items() if x.ndim == 2}
        return Explanation(
            *(image, self.vocabulary.decode(ids), words, maps["attention"], maps.get("refined")),
            boxes=boxes.astype("float32"),
            grid=self.grid,
            statistics={name: x for name, x in own.items() if x.ndim == 1},
        )

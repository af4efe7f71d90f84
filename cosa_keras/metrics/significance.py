"""How much of a score, or of a difference, is the luck of the images."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cosa_keras.metrics.scores import from_sums

_DRAWS_AT_ONCE = 100


class Resampling(NamedTuple):
    """Every system gets the same `draws`, which pairs them. Results have a column a score."""

    draws: int = 2000
    level: float = 0.95
    seed: int = 0

    def bootstrap(self, statistics: np.ndarray) -> np.ndarray:
        """The scores of test sets drawn from this one with replacement, [draws, scores]."""
        return from_sums(self.sums(statistics))

    def sums(self, statistics: np.ndarray) -> np.ndarray:
        """The sum of each drawn test set's rows."""
        chance, images = np.random.default_rng(self.seed), len(statistics)
        times = (
            [
                np.bincount(row, minlength=images)
                for row in chance.integers(images, size=(n, images))
            ]
            for n in self._chunks()
        )
        return np.concatenate([np.array(x, float) @ statistics for x in times])

    def interval(self, drawn: np.ndarray) -> np.ndarray:
        """Percentiles of `bootstrap`, or of the difference of two: [scores, 2]."""
        return np.quantile(drawn, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0).T

    def p_values(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Two-sided paired randomisation: each image's captions change sides by a coin."""
        chance, gaps = np.random.default_rng(self.seed), second - first
        coins = (chance.integers(2, size=(n, len(gaps))).astype(float) for n in self._chunks())
        moved = np.concatenate([x @ gaps for x in coins])
        one, other = first.sum(axis=0), second.sum(axis=0)
        seen = np.abs(from_sums(other) - from_sums(one))
        by_luck = np.abs(from_sums(other - moved) - from_sums(one + moved))
        return np.asarray((np.sum(by_luck >= seen - 1e-9, axis=0) + 1) / (self.draws + 1))

    def _chunks(self) -> Iterator[int]:
        for start in range(0, self.draws, _DRAWS_AT_ONCE):
            yield min(_DRAWS_AT_ONCE, self.draws - start)

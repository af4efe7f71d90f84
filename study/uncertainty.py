"""A standard error over both photos and seeds.

A row's *draws* are its score, followed by its scores on resampled photos, which all rows share.
A model's draws are those of its seeds, [seeds, 1 + draws].
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_ERRORS = 2  # Of an interval, to each side: about 95%.


class Gain(NamedTuple):
    value: float
    error: float

    @property
    def margin(self) -> float:
        return _ERRORS * self.error

    @property
    def verdict(self) -> str:
        if abs(self.value) <= self.margin:
            return "undecided"
        return "holds" if self.value > 0 else "reversed"


def seed_variance(models: Iterable[np.ndarray]) -> float | None:
    """What a seed would still move a score by on endless photos. None if too few seeds tell.

    Seeds also differ by their luck on these photos. Resampling measures that part, and already
    counts it in a gain's error, so it is taken off here. What is left is widened as Student's t is.
    """
    apart = [x - x.mean(axis=0) for x in models]
    if (freedom := sum(len(x) - 1 for x in apart)) <= 2:
        return None
    rows = np.concatenate(apart)
    squares = np.sum(rows[:, 0] ** 2) - rows[:, 1:].var(axis=1).sum()
    return max(float(squares), 0.0) / (freedom - 2)


def gain_of(better: np.ndarray, worse: np.ndarray, of_a_seed: float) -> Gain:
    """The difference of two models' means. `of_a_seed` is a variance."""
    value, *drawn = better.mean(axis=0) - worse.mean(axis=0)
    variance = np.var(drawn) + of_a_seed * (1 / len(better) + 1 / len(worse))
    return Gain(float(value), float(np.sqrt(variance)))

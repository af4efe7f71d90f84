"""One split's scores and gains, with their intervals, from the kept predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.result_files import read_results
from cosa_keras.errors import CosaError
from cosa_keras.metrics.scores import NAMES, Scored, from_sums
from cosa_keras.metrics.significance import Resampling
from study.claims import Claim, verdict
from study.meteor import meteor, meteor_counts
from study.records import Results
from study.rows import ROWS, SEEDS

_RESAMPLING = Resampling()


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Gain(NamedTuple):
    estimate: Estimate
    spread: float | None
    verdict: str


class Findings:
    """`scores[row][metric]` holds the score, then those of draws that all rows share."""

    def __init__(self, results: Results, data: Dataset, split: str, with_meteor: bool) -> None:
        references = {str(example.id): example.captions for example in data.split(split)}
        names = [name for name, row in ROWS.items() if split in row.splits and results.has(name)]
        systems = [_scored(results.predictions(name, split), references) for name in names]
        self.scores = {
            name: dict(zip(NAMES, from_sums(_sums(scored.statistics)).T, strict=True))
            for name, scored in zip(names, systems, strict=True)
        }
        if with_meteor and systems:
            for name, counts in zip(names, meteor_counts(systems), strict=True):
                self.scores[name]["METEOR"] = meteor(_sums(counts))

    def score(self, row: str, metric: str) -> Estimate:
        return _estimate(self.scores[row][metric])

    def gain(self, claim: Claim) -> Gain | None:
        """None until all of the claim's rows have results."""
        if not self._has(claim.better + claim.worse):
            return None
        better, worse = (
            np.mean([self.scores[row][claim.metric] for row in rows], axis=0)
            for rows in (claim.better, claim.worse)
        )
        estimate, spread = _estimate(better - worse), self.spread(claim.metric)
        return Gain(estimate, spread, verdict(*estimate, spread))

    def spread(self, metric: str) -> float | None:
        """From the worst seed to the best, for the model where that is furthest."""
        groups = [[self.scores[row][metric][0] for row in x] for x in SEEDS if self._has(x)]
        return float(np.ptp(groups, axis=1).max()) if groups else None

    def _has(self, rows: Sequence[str]) -> bool:
        return all(row in self.scores for row in rows)


def _scored(file: Path, references: dict[str, tuple[str, ...]]) -> Scored:
    captions = read_results(file)
    if captions.keys() != references.keys():
        raise CosaError(f"{file} does not caption exactly the photos of that split of the data.")
    ids = sorted(references)
    return Scored([captions[i] for i in ids], [references[i] for i in ids])


def _sums(statistics: np.ndarray) -> np.ndarray:
    return np.vstack([statistics.sum(axis=0), _RESAMPLING.sums(statistics)])


def _estimate(scores: np.ndarray) -> Estimate:
    return Estimate(float(scores[0]), *_RESAMPLING.interval(scores[1:]).tolist())

"""Scores and gains on some splits together, from the kept files."""

from collections.abc import Sequence

import numpy as np

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.result_files import read_results
from cosa_keras.errors import CosaError
from cosa_keras.metrics.scores import NAMES, Scored, from_sums
from cosa_keras.metrics.significance import Resampling
from study.claims import Claim
from study.meteor import meteor, meteor_counts
from study.records import Results
from study.rows import MODELS, ROWS, Searched, Trained, photos_of, seeds_of
from study.uncertainty import Gain, gain_of, seed_variance

LOSS, WORDS, SHORT, CUT = "Dev loss", "Words", "Short, %", "Cut off, %"
_FEW_WORDS, _MOST_WORDS = 6, 24


class Findings:
    """`draws[row][metric]`, as `study.uncertainty` takes them. The loss is always that of dev."""

    def __init__(
        self, results: Results, data: Dataset, splits: Sequence[str], with_meteor: bool = False
    ) -> None:
        names = [x for x, row in ROWS.items() if {*splits} <= {*row.splits} and results.has(x)]
        systems = [_scored(results, name, data, splits) for name in names]
        self.draws = {
            name: _draws(scored, _losses(results, name, data))
            for name, scored in zip(names, systems, strict=True)
        }
        if with_meteor and systems:
            for name, counts in zip(names, meteor_counts(systems), strict=True):
                self.draws[name]["METEOR"] = meteor(_sums(counts))
        self.models = [name for name in MODELS if name in self.draws]

    def of(self, model: str, metric: str) -> np.ndarray:
        """The draws of those of its seeds that are finished."""
        return np.array([self.draws[row][metric] for row in seeds_of(model) if row in self.draws])

    def seed_variance(self, metric: str, photos: int | None = None) -> float | None:
        """Pooled over the models that learnt from so many photos."""
        alike = (x for x in self.models if photos_of(x) == photos)
        return seed_variance(self.of(model, metric) for model in alike)

    def gain(self, claim: Claim, metric: str | None = None) -> Gain | None:
        """In the claim's metric, or another. A gain in loss is its fall.

        None until both models are finished, and enough seeds are.
        """
        metric = metric or claim.metric
        of_a_seed = self.seed_variance(metric, photos_of(claim.better))
        if of_a_seed is None or not {claim.better, claim.worse} <= {*self.models}:
            return None
        sign = -1 if metric == LOSS else 1
        better, worse = (sign * self.of(model, metric) for model in (claim.better, claim.worse))
        if isinstance(row := MODELS[claim.better], Trained) and row.origin == claim.worse:
            worse = worse[:1]  # The seed that it went on from.
        elif isinstance(row, Searched) and row.members == seeds_of(claim.worse):
            of_a_seed /= 1 + len(worse)  # An ensemble of those seeds adds none of its own.
        return gain_of(better, worse, of_a_seed)


def _scored(results: Results, row: str, data: Dataset, splits: Sequence[str]) -> Scored:
    ours, theirs = [], []
    for split in splits:
        references = {str(example.id): example.captions for example in data.split(split)}
        captions = read_results(file := results.predictions(row, split))
        if captions.keys() != references.keys():
            raise CosaError(f"{file} does not caption exactly the photos of that split.")
        ours += [captions[i] for i in sorted(references)]
        theirs += [references[i] for i in sorted(references)]
    return Scored(ours, theirs)


def _losses(results: Results, row: str, data: Dataset) -> np.ndarray:
    """[photos, 2], in one order for all rows."""
    photos, losses = sorted(str(x.id) for x in data.split("dev")), results.losses(row)
    if photos != sorted(losses):
        raise CosaError(f"The losses of {row} are not of exactly the photos of dev.")
    return np.array([losses[photo] for photo in photos])


def _draws(scored: Scored, losses: np.ndarray) -> dict[str, np.ndarray]:
    found = dict(zip(NAMES, from_sums(_sums(scored.statistics)).T, strict=True))
    lengths = np.array([len(words) for words in scored.ours])
    each = np.column_stack([lengths, 100 * (lengths <= _FEW_WORDS), 100 * (lengths >= _MOST_WORDS)])
    found |= zip((WORDS, SHORT, CUT), _sums(each).T / len(each), strict=True)
    nats, words = _sums(losses).T
    return found | {LOSS: nats / words}


def _sums(statistics: np.ndarray) -> np.ndarray:
    return np.vstack([statistics.sum(axis=0), Resampling().sums(statistics)])

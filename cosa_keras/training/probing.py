"""Fitting a model's veto: a ridge regression from photos to the words of their captions."""

from collections.abc import Sequence

import numpy as np

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.features.course import Course
from cosa_keras.features.spread import evenly, mean_regions
from cosa_keras.models.veto import Veto
from cosa_keras.text.vocabulary import FIRST_WORD, Vocabulary

_MOST = 50_000  # Photos, and as many texts.
_AT_ONCE = 2000
_FEWEST_USES = 5
_LEAST_TYPICAL = 0.7  # A word whose photos score no higher than this can't be seen.


def fit_veto(
    veto: Veto, vocabulary: Vocabulary, course: Course, price: float, slack: float
) -> None:
    """A word's bar is `slack` below its photos' mean score, and a unit short of it costs `price`.

    The unit is the score's standard deviation over all photos.
    """
    vectors, examples = _vectors(course, veto.width)
    if len(examples) < _FEWEST_USES:
        return
    mean = vectors.mean(axis=0, dtype="float64").astype("float32")
    x, uses = vectors - mean, _uses(examples, vocabulary, veto.words)
    shares, gram = uses.mean(axis=0), x.T @ x
    # As strong as all the data, were every direction to vary alike.
    ridge = max(np.trace(gram) / veto.width, 1e-6) * np.eye(veto.width)
    inverse = np.linalg.inv(gram + ridge).astype("float32")
    directions = inverse @ (x.T @ (uses - shares))
    # Each score as it would be had its photo been left out, as a new photo is.
    leverage = np.sum(x @ inverse * x, axis=1, keepdims=True) + 1 / len(x)
    scores = (x @ directions - leverage * (uses - shares)) / (1 - leverage)
    spread = np.maximum(scores.std(axis=0), 1e-12)
    typical = np.sum(scores * uses, axis=0) / np.maximum(uses.sum(axis=0), 1e-12) / spread
    directions *= price / spread
    veto.directions.assign(directions)
    veto.bars.assign(price * (typical - slack) + mean @ directions)
    unseen = (typical < _LEAST_TYPICAL) | (np.count_nonzero(uses, axis=0) < _FEWEST_USES)
    veto.exempt([*range(FIRST_WORD), *vocabulary.small_ids, *np.flatnonzero(unseen)])


def _vectors(course: Course, width: int) -> tuple[np.ndarray, list[Example]]:
    examples = list(evenly(course.photos.data.examples, _MOST)) if course.photos else []
    parts = [mean_regions(course.photos, examples)[:, -width:]] if examples else []
    if texts := course.texts:
        groups, chance = evenly(texts.features.data.examples, _MOST), np.random.default_rng(0)
        for start in range(0, len(groups), _AT_ONCE):
            vectors = texts.features.read(groups[start : start + _AT_ONCE])[0][:, 0]
            parts.append(texts.bridge.crossed(vectors, chance))
        examples += groups
    return np.concatenate(parts, dtype="float32"), examples


def _uses(examples: Sequence[Example], vocabulary: Vocabulary, words: int) -> np.ndarray:
    """The share of each example's captions that have each id, [examples, words]."""
    uses = np.zeros((len(examples), words), "float32")
    encoded = iter(vocabulary.encode(Dataset(tuple(examples)).captions))
    for row, example in zip(uses, examples, strict=True):
        for _ in example.captions:
            row[[x for x in next(encoded) if x < words]] += 1 / len(example.captions)
    return uses

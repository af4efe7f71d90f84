"""How much photos' features vary, as a cell sees them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from cosa_keras.annotations.dataset import Example

if TYPE_CHECKING:
    from cosa_keras.features.feature_set import FeatureSet

SAMPLE = 256  # Photos that stand for all, in a mean or a spread.

Item = TypeVar("Item")


def evenly(items: Sequence[Item], most: int = SAMPLE) -> Sequence[Item]:
    return items[:: -(-len(items) // most)]


def standardised(regions: np.ndarray) -> np.ndarray:
    """What `cells.cell.standardise` gives. Padding stays 0."""
    centred = regions - regions.mean(axis=-1, keepdims=True, dtype="float32")
    scaled: np.ndarray = centred / np.sqrt(np.mean(centred**2, axis=-1, keepdims=True) + 1e-6)
    return scaled


def spread_of(photos: "FeatureSet") -> np.ndarray:
    """The standard deviation of each number of a standardised region, [width]."""
    features, mask = photos.read(evenly(photos.data.examples))
    spread: np.ndarray = standardised(features[mask]).std(axis=0)
    return spread


def mean_regions(photos: "FeatureSet", examples: Sequence[Example]) -> np.ndarray:
    """Of each one's standardised regions, [examples, width]."""
    features = (photos.store.features(photos.keys[x.path]) for x in examples)
    return np.array([standardised(regions).mean(axis=0) for regions in features])

"""Examples joined with their stored features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.encoders.regions import padded
from cosa_keras.features.store import FeatureStore


@dataclass(frozen=True)
class FeatureSet:
    """A data set whose every photo is in `store`, under `keys[example.path]`."""

    data: Dataset
    store: FeatureStore
    keys: Mapping[Path, str]

    def __len__(self) -> int:
        return len(self.data)

    def split(self, *names: str) -> "FeatureSet":
        """The examples of `train`, `val` (also called `dev`) or `test`."""
        return FeatureSet(self.data.split(*names), self.store, self.keys)

    @cached_property
    def most_regions(self) -> int:
        return max(self.store.region_count(self.keys[example.path]) for example in self.data)

    def read(self, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        """Features [batch, regions, width] and their mask [batch, regions]."""
        rows = [self.store.features(self.keys[example.path]) for example in examples]
        return padded(rows, self.most_regions)

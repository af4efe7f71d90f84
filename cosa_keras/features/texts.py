"""Captions in place of photos: their stored vectors, and the bridge that makes regions of them."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.sentences import Group
from cosa_keras.encoders.bridge import Bridge
from cosa_keras.encoders.regions import Regions, checked_regions, grid_boxes
from cosa_keras.encoders.text_tower import TextTower
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.spread import evenly, mean_regions, spread_of
from cosa_keras.features.store import FeatureStore
from cosa_keras.files import PathLike, cache_root
from cosa_keras.progress import progress_bar

_MOST_PAIRS = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Texts:
    """In `features`, the one region of an example is the vector of all its captions."""

    features: FeatureSet
    bridge: Bridge


def embedded(groups: Sequence[Group], tower: TextTower, cache: PathLike | None) -> FeatureSet:
    """Encode the groups that the store lacks.

    A group is one text. That tells more of its photo than any one caption does, and a model can't
    just copy it.
    """
    store = FeatureStore(cache_root(cache) / "text", tower.identity, tower.float32)
    texts = [" ".join(sorted(group)) for group in groups]
    keys = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in store}:
        how = f"{store.encoder} in {'int8' if tower.is_int8 else 'float32'}"
        log.info("Encoding %d texts with %s into %s", len(missing), how, store.folder)
        vectors = _as_regions(tower.vectors_of(missing.values()), len(missing), store.encoder.name)
        store.fill(zip(missing, vectors, strict=True), tower.is_int8)
    pairs = zip(keys, groups, strict=True)
    examples = tuple(Example(key, key, Path(key), group, "train") for key, group in pairs)
    return FeatureSet(Dataset(examples), store, {x.path: x.name for x in examples})


def fitted_bridge(photos: FeatureSet, tower: TextTower, cache: PathLike | None) -> Bridge:
    pairs = evenly(photos.data.examples, _MOST_PAIRS)
    texts = embedded([example.captions for example in pairs], tower, cache)
    vectors = texts.read(texts.data.examples)[0][:, 0]
    return Bridge.fit(vectors, mean_regions(photos, pairs), spread_of(photos))


def _as_regions(vectors: Iterable[np.ndarray], count: int, name: str) -> Iterator[Regions]:
    mask, boxes = np.ones((1, 1), bool), grid_boxes(1, 1)[None]
    with progress_bar("Encoding", count, "text") as bar:
        for vector in vectors:
            yield from checked_regions(name, vector[None, None], mask, boxes)
            bar.update()

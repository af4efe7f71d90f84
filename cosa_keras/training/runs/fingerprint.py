"""What ties a run to its data: a fingerprint of the content, and the order in which it came."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.features.feature_set import FeatureSet

_CONTENT_DIGITS = 32


def fingerprint(features: FeatureSet) -> str:
    """The same for the same photos and captions, in any order and under any names."""
    return described(features, sorted(_row(features, example) for example in features.data))


def described(features: FeatureSet, rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    digest = hashlib.sha256("".join(map(json.dumps, rows)).encode()).hexdigest()[:16]
    return f"{len(features)} photos with {len(features.data.captions)} captions ({digest})"


def photo_of(features: FeatureSet, example: Example) -> str:
    """What a photo is known by. The rest of its key says how its features were made."""
    key = features.keys[example.path]
    return key if features.store.encoder.is_imported else key[:_CONTENT_DIGITS]


def order_of(features: FeatureSet) -> np.ndarray:
    """Each photo's place among the sorted photos, then each caption's among its photo's."""
    photos = [_row(features, example) for example in features.data]
    groups = (photos, *(example.captions for example in features.data))
    return np.array([place for group in groups for place in _places(group)], "int32")


def in_order(features: FeatureSet, order: np.ndarray) -> FeatureSet:
    """The same content as `order` was taken of, put back as it was then."""
    by_place = sorted(features.data, key=lambda example: _row(features, example))
    places, examples = iter(order[len(features) :]), []
    for place in order[: len(features)]:
        captions = sorted(by_place[place].captions)
        arranged = tuple(captions[next(places)] for _ in captions)
        examples.append(replace(by_place[place], captions=arranged))
    return replace(features, data=Dataset(tuple(examples)))


def _row(features: FeatureSet, example: Example) -> tuple[str, list[str]]:
    return photo_of(features, example), sorted(example.captions)


def _places(items: Sequence[Any]) -> np.ndarray:
    return np.argsort(sorted(range(len(items)), key=items.__getitem__))

"""Which imported features belong to which example."""

import re
from collections import Counter
from collections.abc import Callable, Container
from pathlib import Path, PurePosixPath

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.errors import CosaError
from cosa_keras.features.importers import feature_key

_COCO_NAME = re.compile(r"^COCO_[a-z]+\d{4}_(?=\d{12})")
_WAYS: dict[str, tuple[Callable[[Example], object], ...]] = {
    "name": (
        lambda example: example.name,
        lambda example: PurePosixPath(example.name).name,
        lambda example: _COCO_NAME.sub("", PurePosixPath(example.name).name),
    ),
    "id": (lambda example: example.id,),
}


def match_features(data: Dataset, stored: Container[str], match: str | None) -> dict[Path, str]:
    """The keys of the examples that have features, all by `name` or all by `id`."""
    if match is not None and match not in _WAYS:
        raise CosaError(f"`match` must be 'name' or 'id'. Received: match={match!r}.")
    found = {
        kind: max((_keys(data, stored, way) for way in ways), key=len)
        for kind, ways in _WAYS.items()
    }
    if match is not None:
        return found[match]
    by_name, by_id = found["name"], found["id"]
    differing = [e for e in data if by_name.get(e.path, "") != by_id.get(e.path, "")]
    both = [e for e in differing if e.path in by_name and e.path in by_id]
    if both:
        raise CosaError(
            f"The features fit both the photos' names and their ids: '{both[0].name}' has the id "
            f"{both[0].id}, and could be {by_name[both[0].path]} or {by_id[both[0].path]}. "
            "Say which with --match name or --match id."
        )
    return max(by_name, by_id, key=len)


def _keys(
    data: Dataset, stored: Container[str], way: Callable[[Example], object]
) -> dict[Path, str]:
    """Two photos never share one entry, as `one/a.jpg` and `two/a.jpg` would by their file name."""
    keys = {example.path: feature_key(way(example)) for example in data}
    uses = Counter(keys.values())
    return {path: key for path, key in keys.items() if uses[key] == 1 and key in stored}

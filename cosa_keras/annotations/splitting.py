"""The splits of photos whose annotations give none."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cosa_keras import limits
from cosa_keras.annotations.dataset import seeded_split
from cosa_keras.photos.files import bare_name

_HEAD_BYTES = 4096


def settle_splits(
    names: Sequence[str], paths: Sequence[Path], given: Sequence[str | None], seed: int
) -> list[str]:
    """A split for each photo. Copies of one file are never parted, unless that was `given`."""
    # Where the file gives some photos a split, the others must not swell its test set.
    rest = "train" if any(given) else None
    bare = [bare_name(name) for name in names]
    splits = [x or rest or seeded_split(name, seed) for x, name in zip(given, bare, strict=True)]
    groups = [] if all(given) else [list(range(len(paths)))]
    for key in (_size, _head, _digest):  # Each is dearer than the last, and meets fewer files.
        found = (part for group in groups for part in _alike(group, paths, key))
        groups = [group for group in found if len({splits[n] for n in group}) > 1]
    parted = list(splits)
    for group in groups:
        # A copy's name is most often the longer one, so that adding it moves nothing.
        first = min(group, key=lambda n: (not given[n], len(bare[n]), bare[n], splits[n]))
        for n in group:
            splits[n] = given[n] or splits[first]
    if "train" in parted and "train" not in splits and not rest:  # So few photos, so many copies.
        for n in (n for group in groups for n in group):
            splits[n] = "train"
    return splits


def _alike(
    group: list[int], paths: Sequence[Path], key: Callable[[Path], object]
) -> Iterable[list[int]]:
    found = defaultdict(list)
    for n in group:
        with suppress(OSError, ValueError):  # For the checks to report.
            if value := key(paths[n]):
                found[value].append(n)
    return found.values()


def _size(path: Path) -> int:
    size = os.path.getsize(path)
    return size if size <= limits.PHOTO_BYTES else 0


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_HEAD_BYTES)).digest()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()

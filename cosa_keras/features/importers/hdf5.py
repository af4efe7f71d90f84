"""HDF5: arrays named after each image, a group for each, or all images in one array."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from cosa_keras.features.importers.entry import (
    BOXES,
    COUNTS,
    FEATURES,
    HEIGHTS,
    WIDTHS,
    Entry,
    Unreadable,
    entry,
    named,
    shape_problem,
)

_IDS = ("image_ids", "image_id", "ids", "img_ids", "names")
_SUFFIX = "_features"
_SPARE_BYTES = 2**30


def read_hdf5(file: Path, key: str) -> Iterator[Entry | Unreadable]:
    entries = _entries(file)
    while True:
        with _memory_capped():
            found = next(entries, None)
        if found is None:
            return
        yield found


@contextmanager
def _memory_capped() -> Iterator[None]:
    """On some damaged files, the HDF5 library allocates in a loop until it is refused."""
    if sys.platform != "linux":
        yield
        return
    import resource

    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_DATA)
    cap = min(x for x in (used + _SPARE_BYTES, before[0]) if x != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _entries(file: Path) -> Iterator[Entry | Unreadable]:
    with h5py.File(file, "r") as root:
        stacked = named(root, FEATURES)
        if stacked and isinstance(root[stacked], h5py.Dataset):
            yield from _stacked(root, root[stacked], file)
            return
        names = list(root)
        suffixed = [name for name in names if name.endswith(_SUFFIX)]
        for name in suffixed or names:
            where, image = f"{file}, {name}", name.removesuffix(_SUFFIX)
            if isinstance(root[name], h5py.Dataset):
                yield entry(image, where, root[name], root.get(f"{image}_boxes"))
            elif (features := _part(root[name], FEATURES)) is not None:
                boxes, count = _part(root[name], BOXES), _part(root[name], COUNTS)
                yield entry(image, where, features, boxes, _size(root[name]), count)
            else:
                yield Unreadable(f"{where}: none of its arrays is named {', '.join(FEATURES)}")


def _stacked(root: h5py.Group, features: h5py.Dataset, file: Path) -> Iterator[Entry | Unreadable]:
    ids, boxes, sides = _part(root, _IDS), _part(root, BOXES), _sides(root)
    if ids is None or ids.shape != features.shape[:1]:
        yield Unreadable(f"{file}: add an array `image_ids`, with an id for each row of features")
        return
    arrays = [x for x in (features, boxes) if x is not None]
    if problem := next(filter(None, (shape_problem(x.shape[1:]) for x in arrays)), None):
        yield Unreadable(f"{file}: {problem}")
        return
    counts = _part(root, COUNTS)
    for row in range(len(ids)):
        key = ids[row].decode() if isinstance(ids[row], bytes) else str(int(ids[row]))
        yield entry(
            key,
            f"{file}, row {row} (id {key})",
            features[row],
            None if boxes is None else boxes[row],
            sides and [side[row] for side in sides],
            None if counts is None else counts[row],
        )


def _part(group: Any, names: tuple[str, ...]) -> Any:
    name = named(group, names)
    return group[name] if name else None


def _sides(group: Any) -> list[Any] | None:
    sides = [_part(group, names) for names in (WIDTHS, HEIGHTS)]
    return None if any(side is None for side in sides) else sides


def _size(group: h5py.Group) -> list[Any] | None:
    """From two arrays of one number, or from the group's attributes."""
    sides = _sides(group) or _sides(group.attrs)
    return sides if sides and all(side.size == 1 for side in sides) else None

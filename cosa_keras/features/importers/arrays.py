"""One `.npz` or `.npy` file for each image. Nothing is unpickled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cosa_keras import limits
from cosa_keras.errors import first_few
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
)

_MOST_BYTES = 8 * limits.REGIONS * limits.FEATURE_WIDTH + 4096


def read_npy(file: Path, key: str) -> Iterator[Entry | Unreadable]:
    yield entry(key, str(file), np.lib.format.open_memmap(file, "r"))


def read_npz(file: Path, key: str) -> Iterator[Entry | Unreadable]:
    with file.open("rb") as opened, np.lib.npyio.NpzFile(opened, allow_pickle=False) as arrays:
        assert arrays.zip is not None
        features, boxes, width, height, count = (
            named(arrays.files, names) for names in (FEATURES, BOXES, WIDTHS, HEIGHTS, COUNTS)
        )
        features = arrays.files[0] if len(arrays.files) == 1 else features
        used = [f"{name}.npy" for name in (features, boxes, width, height, count) if name]
        if features is None:
            found = first_few(arrays.files)
            yield Unreadable(f"{file}: none of its arrays ({found}) is named {', '.join(FEATURES)}")
        elif any(arrays.zip.getinfo(name).file_size > _MOST_BYTES for name in used):
            most = f"{limits.REGIONS:,} regions of width {limits.FEATURE_WIDTH:,}"
            yield Unreadable(f"{file}: an array is over the limit of {most}")
        else:
            size = (arrays[width], arrays[height]) if width and height else None
            corners, real = (arrays[name] if name else None for name in (boxes, count))
            yield entry(key, str(file), arrays[features], corners, size, real)

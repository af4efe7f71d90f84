"""Files of region features. An importer streams one file; `storing.py` stores them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.features.importers.arrays import read_npy, read_npz
from cosa_keras.features.importers.bottom_up import is_bottom_up, read_bottom_up
from cosa_keras.features.importers.entry import Entry, Unreadable
from cosa_keras.features.importers.hdf5 import read_hdf5
from cosa_keras.photos.files import is_debris, is_photo_name, walk

_READERS = {".npz": read_npz, ".npy": read_npy, ".h5": read_hdf5, ".hdf5": read_hdf5}


def is_feature_file(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in _READERS or is_bottom_up(path))


def holds_features(path: Path) -> bool:
    """Whether it is a feature file, or a folder of nothing else."""
    if not path.is_dir():
        return is_feature_file(path)
    entries = (x for x in path.iterdir() if not is_debris(x.relative_to(path)))
    kinds = {is_feature_file(x) for x in entries if not x.name.lower().startswith("readme")}
    return kinds == {True}


def feature_files(paths: Sequence[Path]) -> list[tuple[Path, str]]:
    """Each file, with the key that its name gives it, in the order of those keys."""
    files = []
    for path in paths:
        if not path.exists():
            raise CosaError(f"{path}: No such file or directory.")
        root, found = (path, walk(path)) if path.is_dir() else (path.parent, [path])
        found = [x for x in found if not is_debris(x.relative_to(root)) and is_feature_file(x)]
        if not found:
            raise CosaError(
                f"{path} holds no features. Expected bottom-up TSV, .npz, .npy or HDF5."
            )
        files += [(x, x.relative_to(root).with_suffix("").as_posix()) for x in found]
    return sorted(files, key=lambda pair: pair[::-1])


def read_features(file: Path, key: str) -> Iterator[Entry | Unreadable]:
    reader = _READERS.get(file.suffix.lower(), read_bottom_up)
    try:
        yield from reader(file, key)
    except Exception as error:  # NumPy, zipfile, zlib and HDF5 each have their own.
        yield Unreadable(f"{file}: damaged, or not a feature file ({str(error)[:200]})")


def feature_key(name: object) -> str:
    """One spelling for `a.jpg` and `a`, and for `007` and `7`."""
    key = str(name).strip().replace("\\", "/")
    key = key.rpartition(".")[0] if is_photo_name(key) else key
    return (key.lstrip("0") or "0") if key.isascii() and key.isdigit() else key

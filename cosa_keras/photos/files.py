"""Which of a folder's files are photos."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from cosa_keras.errors import CosaError

_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif"),
)
PHOTO_FOLDERS = (
    *("images", "Images", "photos", "Photos", "imgs"),
    *("Flicker8k_Dataset", "Flickr8k_Dataset", "flickr30k_images", "flickr30k-images"),
)
_DEBRIS = {"__macosx", "thumbs.db", "desktop.ini"}


def is_photo_name(name: str) -> bool:
    return name.strip().lower().endswith(_SUFFIXES)


def bare_name(name: str) -> str:
    """What stays of `images/A.jpg` however it is named: no usual folder, case or suffix."""
    parts = "/".join(part for part in name.split("/") if part not in PHOTO_FOLDERS)
    return (parts.rpartition(".")[0] if is_photo_name(parts) else parts).casefold()


def is_debris(path: PurePath) -> bool:
    """Whether a relative path is hidden, or is what macOS and Windows leave in folders."""
    return any(
        (part.startswith(".") and part != "..") or part.lower() in _DEBRIS for part in path.parts
    )


def walk(folder: Path) -> list[Path]:
    """The files at any depth, in order. Linked folders are followed, each once."""
    files, seen = [], {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        files += [Path(parent, name) for name in names]
        new = {Path(parent, name).resolve(): name for name in sorted(folders)}
        folders[:] = [name for real, name in new.items() if real not in seen]
        seen.update(new)
    return sorted(files)


def find_photos(folder: Path) -> list[Path]:
    files = (path for path in walk(folder) if is_photo_name(path.name))
    return [path for path in files if not is_debris(path.relative_to(folder))]


def photos_at(paths: Iterable[Path]) -> list[Path]:
    """The files among these paths, and the photos of the folders."""
    photos = []
    for path in paths:
        if not (found := find_photos(path) if os.path.isdir(path) else [path]):
            raise CosaError(f"The folder {path} holds no photos.")
        photos += found
    return photos


def listed_paths(listing: bytes) -> list[Path]:
    """A path a line, or between NULs. Quotes and spaces around one stay if its file has them."""
    listing = listing.removeprefix(codecs.BOM_UTF8)
    names = map(os.fsdecode, listing.split(b"\0") if b"\0" in listing else listing.splitlines())
    bare = (name if os.path.lexists(name) else name.strip().strip('"') for name in names)
    return [Path(name) for name in bare if name]

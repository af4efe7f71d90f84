"""From the names in an annotation file to files on this machine."""

import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from cosa_keras.photos.files import PHOTO_FOLDERS, is_photo_name

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|[a-z][a-z0-9]+:/")
_UPLOAD = re.compile(r".*/upload/\d+/[0-9a-f]{8}-")  # Label Studio's prefix.
_FROM_PHONES = (".heic", ".heif")
_SAMPLE = 50


def likely_folders(home: Path) -> list[Path]:
    """The usual places of the photos of an annotation file, or of a folder."""
    if home.is_dir():
        return [home]
    names = ("", *PHOTO_FOLDERS, home.stem.removeprefix("captions_"))
    return [base / name for base in (home.parent, home.resolve().parent.parent) for name in names]


def best_folder(names: Sequence[str], folders: Sequence[Path]) -> Path:
    """Of these folders, the one that has the most of a sample of the photos."""
    find = _Finder(names).find
    sample = sorted(names)[:: max(1, len(names) // _SAMPLE)]

    def holds(folder: Path) -> int:
        found = (find(folder, name) for name in sample)
        return sum(1 for name in found if name and not _ABSOLUTE.match(name))

    # Where nothing is found, messages should name a folder that is there.
    return max(folders, key=lambda x: (holds(x), x.name in PHOTO_FOLDERS and os.path.isdir(x)))


def locate(names: Sequence[str], folder: Path) -> list[str]:
    """The photos' names in a folder. One that is not found keeps the name that it was given."""
    find = _Finder(names).find
    return [find(folder, name) or name for name in names]


def namesakes(paths: Iterable[Path]) -> dict[Path, list[str]]:
    """The files that each of these missing ones could stand for."""
    listing = cache(_listing)
    return {path: sorted(listing(path.parent).get(folded(path.name), [])) for path in paths}


def without_twins(names: Sequence[str]) -> Sequence[str]:
    """Of files that differ only in suffix, drop the HEIC that a phone keeps beside its JPEG."""
    others = [name for name in names if not name.lower().endswith(_FROM_PHONES)]
    return others if any(name.lower().endswith((".jpg", ".jpeg")) for name in others) else names


class _Finder:
    def __init__(self, names: Sequence[str]) -> None:
        self._listing = cache(_listing)
        absolute = {name for name in names if _ABSOLUTE.match(name)}
        levels = zip(*(name.split("/")[:-1] for name in absolute), strict=False)
        self._shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        self._uploads = Counter(_UPLOAD.sub("", name) for name in absolute if "/upload/" in name)

    def find(self, folder: Path, name: str) -> str | None:
        if not _ABSOLUTE.match(name):
            return self._inside(folder, name)
        if here := self._on_this_machine(name):
            inside = Path(here).is_relative_to(root := os.path.abspath(folder))
            if inside and ".." in folder.parts:  # After a link, that leads elsewhere.
                inside = os.path.isdir(folder) and folder.samefile(root)
            return Path(here).relative_to(root).as_posix() if inside else here
        # From another machine. Only folders that all the paths share may be dropped.
        tails = ["/".join(name.split("/")[n:]) for n in range(1, self._shared + 1)]
        if self._uploads and self._uploads[original := _UPLOAD.sub("", name)] == 1:
            tails.append(original)
        found = (self._inside(folder, tail) for tail in tails if not _ABSOLUTE.match(tail))
        return next(filter(None, found), None)

    def _on_this_machine(self, name: str) -> str | None:
        """An absolute name, with its accents spelt as the file's are."""
        if os.path.isfile(name):
            return name
        found = name.startswith("/") and not name.isascii() and self._inside(Path("/"), name[1:])
        return f"/{found}" if found else None

    def _inside(self, folder: Path, name: str) -> str | None:
        if os.path.isfile(folder / name):
            return name
        found, parts = "", name.split("/")
        for depth, part in enumerate(parts, 1):
            fits = os.path.isfile if depth == len(parts) else os.path.isdir
            entries = self._listing(folder / found).get(folded(part.strip()), [])
            matches: Sequence[str] = [x for x in entries if fits(folder / found / x)]
            exact = [x for x in matches if part in (x, x.rpartition(".")[0])]
            if len(matches := without_twins(exact or matches)) != 1:
                return None
            found = posixpath.join(found, matches[0])
        return found


def _listing(folder: Path) -> dict[str, list[str]]:
    """A folder's entries by how people may have typed them: in any case, or without the suffix."""
    entries = defaultdict(list)
    for entry in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        entries[folded(entry.strip())].append(entry)
        if is_photo_name(entry):
            entries[folded(entry.rpartition(".")[0].strip())].append(entry)
    return entries


def folded(name: str) -> str:
    """Without case, and with one spelling of each accent and of a space."""
    return unicodedata.normalize("NFKC", name).casefold()

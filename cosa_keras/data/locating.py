"""From the names in an annotation file to files on this machine."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from cosa_keras.vision.photo_files import PHOTO_FOLDERS, is_photo_name

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_SAMPLE = 50


def likely_folders(home: Path) -> list[Path]:
    """The usual places of the photos of an annotation file, or of a folder."""
    if home.is_dir():
        return [home]
    names = ("", *PHOTO_FOLDERS, home.stem.removeprefix("captions_"))
    return [base / name for base in (home.parent, home.resolve().parent.parent) for name in names]


def locate(names: Sequence[str], folders: Sequence[Path]) -> tuple[Path, list[str]]:
    """Of these folders, the one that has the most of a sample of the photos; and their names in it.

    A photo that is not found keeps the name that it was given.
    """
    listing = cache(_listing)
    levels = zip(*(x.split("/")[:-1] for x in names if _ABSOLUTE.match(x)), strict=False)
    common = list(takewhile(lambda level: len(set(level)) == 1, levels))

    def find(folder: Path, name: str) -> str | None:
        if _ABSOLUTE.match(name):
            if os.path.isfile(name):
                inside = Path(name).is_relative_to(root := os.path.abspath(folder))
                return Path(name).relative_to(root).as_posix() if inside else name
            # From another machine. Only folders that all the paths share may be dropped.
            tails = ("/".join(name.split("/")[n:]) for n in range(1, len(common) + 1))
            return next(
                filter(None, (find(folder, tail) for tail in tails if tail[:1] != "/")), None
            )
        if os.path.isfile(folder / name):
            return name
        found = ""
        for part in name.split("/"):
            matches = listing(folder / found).get(_folded(part), [])
            if len(matches) != 1:
                return None
            found = posixpath.join(found, matches[0])
        return found if os.path.isfile(folder / found) else None

    def holds(folder: Path) -> int:
        found = (find(folder, name) for name in names[:: max(1, len(names) // _SAMPLE)])
        return sum(1 for name in found if name and not _ABSOLUTE.match(name))

    # Where nothing is found, messages should name a folder that is there.
    best = max(folders, key=lambda x: (holds(x), x.name in PHOTO_FOLDERS and os.path.isdir(x)))
    return best, [find(best, name) or name for name in names]


def _listing(folder: Path) -> dict[str, list[str]]:
    """A folder's entries by how people may have typed them: in any case, or without the suffix."""
    entries = defaultdict(list)
    for entry in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        entries[_folded(entry)].append(entry)
        if is_photo_name(entry):
            entries[_folded(entry.rpartition(".")[0])].append(entry)
    return entries


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

"""Flickr8k's token file, with the official split lists beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cosa_keras.data.readers.record import Record
from cosa_keras.errors import CosaError
from cosa_keras.files import read_text

_LINE = re.compile(r"(?P<name>[^\t]+?)#\d+(?:\s+(?P<caption>.*))?")
_LISTS = {
    "train": "Flickr_8k.trainImages.txt",
    "val": "Flickr_8k.devImages.txt",
    "test": "Flickr_8k.testImages.txt",
}


def read_flickr(file: Path) -> Iterator[Record]:
    """With lists, photos that are on none of them are left out, as the benchmark has it."""
    captions = defaultdict(list)
    for where, line in _lines(file):
        match = _LINE.fullmatch(line)
        if not match:
            raise CosaError(
                f"{where}: expected `photo.jpg#0`, a tab and a caption. Received: {line[:60]!r}."
            )
        if not match["caption"]:
            raise CosaError(f"{where}: the caption of {match['name']} is empty.")
        captions[match["name"]].append(match["caption"])
    splits = _splits(file.parent)
    for name in splits or captions:
        yield Record(name, name, captions[name], splits.get(name))


def _splits(folder: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for split, list_name in _LISTS.items():
        if (folder / list_name).exists():
            for where, name in _lines(folder / list_name):
                if splits.setdefault(name, split) != split:
                    raise CosaError(f"{where}: {name} is in {_LISTS[splits[name]]} too.")
    if splits and "train" not in splits.values() and not (folder / _LISTS["train"]).exists():
        raise CosaError(f"{folder} has some of Flickr8k's lists, but not {_LISTS['train']}.")
    return splits


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    # Not `splitlines`, which also breaks at characters that a caption may hold.
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line.strip():
            yield f"{file}, line {number}", line.strip()

"""The TSV of "Bottom-Up and Top-Down Attention": a line an image, with float32 in base64."""

import base64
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cosa_keras import limits
from cosa_keras.features.importers.entry import Entry, Unreadable, entry, shape_problem

_COLUMNS = "image_id, image_w, image_h, num_boxes, boxes, features"
_LONGEST_LINE = 6 * limits.REGIONS * limits.FEATURE_WIDTH  # Base64 takes 5 1/3 bytes a number.
_START = re.compile(rb"(?:\A|\n)[^\t\n]*\t\d+\t\d+\t\d+\t(?:b')?[A-Za-z0-9+/]{20}")


def is_bottom_up(path: Path) -> bool:
    """The published files are named `.tsv`, or `.tsv.0` and so on. So are some of captions."""
    if ".tsv" not in path.name.lower():
        return False
    with path.open("rb") as file:
        return bool(_START.search(file.read(4096)))


def read_bottom_up(file: Path, key: str) -> Iterator[Entry | Unreadable]:
    with file.open("rb") as lines:
        for number, line in enumerate(iter(partial(lines.readline, _LONGEST_LINE), b""), 1):
            where = f"{file}, line {number}"
            if len(line) == _LONGEST_LINE:
                yield Unreadable(f"{where} is over the limit of {_LONGEST_LINE:,} bytes")
                return
            cells = line.removeprefix(b"\xef\xbb\xbf").strip().split(b"\t", 6)
            if cells != [b""] and cells[3:4] != [b"num_boxes"]:
                yield _entry(cells, where)


def _entry(cells: list[bytes], where: str) -> Entry | Unreadable:
    try:
        key, width, height, count, boxes, features = cells
        if problem := shape_problem((int(count), 1)):
            return Unreadable(f"{where}: {problem}")
        arrays = [_numbers(text).reshape(int(count), -1) for text in (features, boxes)]
        name, size = key.decode(), (int(width), int(height))
    except ValueError as error:
        return Unreadable(f"{where}: cut off, or not the columns {_COLUMNS} ({str(error)[:100]})")
    return entry(name, f"{where} (id {name[:60]})", arrays[0], arrays[1], size)


def _numbers(text: bytes) -> np.ndarray:
    """Python 3 ports of the original script write `b'...'` around the text."""
    bare = text.removeprefix(b"b'").removesuffix(b"'")
    return np.frombuffer(base64.b64decode(bare, validate=True), "<f4")

"""Captions that have no photos."""

import csv
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.problems import summarised
from cosa_keras.annotations.readers import marks, read_records
from cosa_keras.annotations.readers.headings import is_header, names_captions
from cosa_keras.annotations.record import Reading, without_number
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike, cache_root, read_text
from cosa_keras.photos.files import is_photo_name

Group = tuple[str, ...]  # The captions of one photo that we don't have.

_PLAIN, _TABLES = ("", ".txt", ".text"), (".csv", ".tsv")
_LINES_TO_TELL = 50

log = logging.getLogger(__name__)


def read_sentences(
    files: Iterable[PathLike], data: Dataset, cache: PathLike | None = None, **options: Any
) -> list[Group]:
    """Sorted, without what a file or the `data` holds out. `options` are those of `Reading`."""
    groups: list[Group] = []
    for file in map(Path, files):
        reading = Reading(**options, unpack_to=cache_root(cache) / "photos")
        if not (found := [tuple(sorted(x)) for x in _read(file, reading) if x]):
            raise CosaError(f"{file} has no sentences to train on.")
        for taken in reading.columns:
            log.info("%s", taken)
        for line in summarised(x for x in reading.problems if x.kind != "unlisted"):
            log.warning("%s", line)
        groups += found
    kept = sorted(_not_held_out(groups, data))
    if len(kept) < len(groups):
        log.warning(
            "%d of the texts are captions of validation or test photos, and are left out.",
            len(groups) - len(kept),
        )
    if groups and not kept:
        raise CosaError("--text has only the captions of validation and test photos.")
    return kept


def _read(file: Path, reading: Reading) -> Iterable[list[str]]:
    if (lines := _sentence_lines(file, reading)) is not None:
        bare = marks.unwrapped([line for _, line in lines])
        return [reading.captions([bare.get(x, x)], f"{file}, line {n}") for n, x in lines]
    try:
        records, _ = read_records(file, reading)
    except CosaError as error:
        hint = " For --text, a .txt file with a sentence a line will do too."
        raise CosaError(f"{error}{hint * file.exists()}") from None
    return [record.captions for record in records if record.split in (None, "train")]


def _sentence_lines(file: Path, reading: Reading) -> list[tuple[int, str]] | None:
    """Its sentences by line number, unless the file also says which photos they are of."""
    suffix = file.suffix.lower()
    if file.is_dir() or suffix not in _PLAIN + _TABLES or reading.delimiter:
        return None
    every = enumerate(read_text(file, reading.encoding).split("\n"), 1)
    lines = [(number, line.strip()) for number, line in every if line.strip(" \t,;")]
    early = [re.split(r"[\t,;|]", line) for _, line in islice(lines, _LINES_TO_TELL)]
    if not lines:
        return []
    if suffix in _TABLES:
        names = [name for name in early[0] if name.strip()]
        return _column(file, lines[1:]) if len(names) == 1 and _heads(names[0]) else None
    if is_header(early[0], reading) or 2 * sum(map(_begins_with_a_name, early)) > len(early):
        return None
    return lines[1:] if _heads(lines[0][1]) else lines


def _heads(line: str) -> bool:
    return " " not in line.strip() and names_captions(line)


def _begins_with_a_name(cells: list[str]) -> bool:
    """As a row of a caption file does, whether a mark or a space ends the name."""
    return any(is_photo_name(without_number(x)) for x in [*cells, *cells[0].split()[:1]])


def _column(file: Path, lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A table of one column. A comma outside quotes is the sentence's own."""
    rows = csv.reader((line.rstrip(",;") + "\n" for _, line in lines), delimiter="\t", strict=True)
    try:
        return [(lines[rows.line_num - 1][0], " ".join(row)) for row in rows]
    except csv.Error as error:
        where = f"{file}, line {lines[rows.line_num - 1][0]}"
        raise CosaError(f"{where}: its quotes are not CSV's ({error}). Save it as .txt.") from None


def _not_held_out(groups: list[Group], data: Dataset) -> Iterator[Group]:
    photos = defaultdict(list)
    for example in data.split("val", "test"):
        for caption in example.captions:
            photos[caption].append(set(example.captions))
    return (x for x in groups if not any(own.issuperset(x) for own in photos.get(x[0], ())))

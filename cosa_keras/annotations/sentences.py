"""Captions that have no photos."""

import logging
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.problems import summarised
from cosa_keras.annotations.readers import headings, marks, read_records
from cosa_keras.annotations.readers.grid import is_names, note_title, read_grid
from cosa_keras.annotations.readers.rows import Row
from cosa_keras.annotations.readers.table import rows_of
from cosa_keras.annotations.record import Reading, Record, without_number
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike, cache_root, read_text
from cosa_keras.photos.files import bare_name, is_photo_name
from cosa_keras.text.tokenizer import default_words

Group = tuple[str, ...]  # The captions of one photo that we don't have.

_PLAIN, _TABLES = ("", ".txt", ".text"), (".csv", ".tsv")
_LINES_TO_TELL, _TOP_LINES = 50, 6
_MARK = re.compile(r"[\t,;|]")
# An id has a digit. Before a space it must be longer than a count or a year.
_KEYED = re.compile(r"(?=[\w./-]*\d)(?:[\w./-]+(?:[\t;|#]|,(?!\d))|[\w./-]{5,}:? )")
_RULE = re.compile(r"[\s,;`*=_-]*")  # An empty row, a divider, or the end of a code fence.
_NUMBERED = re.compile(r"\d+[.)]\s+")

log = logging.getLogger(__name__)


def read_sentences(
    files: Iterable[PathLike], data: Dataset, cache: PathLike | None = None, **options: Any
) -> list[Group]:
    """Sorted, without what a file or the `data` holds out. `options` are those of `Reading`."""
    groups: list[Record] = []
    for file in map(Path, files):
        reading = Reading(**options, unpack_to=cache_root(cache) / "photos")
        if not (
            found := [x for x in _read(file, reading) if x.captions and x.split in (None, "train")]
        ):
            raise CosaError(f"{file} has no sentences to train on.")
        for taken in reading.columns:
            log.info("%s", taken)
        for line in summarised(x for x in reading.problems if x.kind != "unlisted"):
            log.warning("%s", line)
        groups += found
    if not groups:
        return []
    kept = sorted(_not_held_out(groups, data))
    if len(kept) < len(groups):
        log.warning(
            "%d of the texts are captions of validation or test photos, and are left out.",
            len(groups) - len(kept),
        )
    if not kept:
        raise CosaError("--text has only the captions of validation and test photos.")
    return kept


def _read(file: Path, reading: Reading) -> list[Record]:
    if not file.is_dir() and file.suffix.lower() in _PLAIN + _TABLES:
        lines = [f"{line}\n" for line in read_text(file, reading.encoding).split("\n")]
        if (found := _nameless(file, lines, reading)) is not None:
            bare = marks.unwrapped([x for record in found for x in record.captions])
            return [r._replace(captions=[bare.get(x, x) for x in r.captions]) for r in found]
    try:
        return read_records(file, reading)[0]
    except CosaError as error:
        hint = " For --text, a .txt file with a sentence a line will do too."
        raise CosaError(f"{error}{hint * file.exists()}") from None


def _nameless(file: Path, lines: list[str], reading: Reading) -> list[Record] | None:
    """The file's sentences, unless it also says which photos they are of."""
    lines = ["\n" if _RULE.fullmatch(line) else line for line in lines]
    filled = [(n, line) for n, line in enumerate(lines, 1) if line.strip()]
    if not filled:
        return []
    is_table = file.suffix.lower() in _TABLES or bool(reading.delimiter)
    titles = _count_titles([line for _, line in filled[:_TOP_LINES]], reading) if is_table else 0
    start, first = filled[titles]
    names = _names(first)
    if headings.is_header(names, reading):
        return None
    if any(_heads_captions(name, reading) for name in names):
        if is_table or names[1:]:
            for n, line in filled[:titles]:
                note_title(line.strip(), f"{file}, line {n}", reading)
            body = ["\n"] * (start - 1) + lines[start - 1 :]  # The lines keep their numbers.
            return _table(file, body, reading.delimiter or _MARK.findall(f"{first},")[0], reading)
        filled = filled[1:]
    early = [line.strip() for _, line in filled[:_LINES_TO_TELL]]
    if is_table or 2 * sum(map(_begins_with_a_name, early)) > len(early):
        return None
    if all(map(_NUMBERED.match, early)):
        filled = [(n, _NUMBERED.sub("", line, count=1)) for n, line in filled]
    return [Record("", "", reading.captions([x], f"{file}, line {n}")) for n, x in filled]


def _names(line: str) -> list[str]:
    return [cell.strip(' "\n') for cell in _MARK.split(line)]


def _count_titles(lines: list[str], reading: Reading) -> int:
    """The lines above a table's header. Of two that could be it, a title has more words."""
    top = takewhile(lambda line: not _begins_with_a_name(line), lines)
    likeness = {
        n: (-name.count(" "), sum(map(bool, names)))
        for n, names in enumerate(map(_names, top))
        for name in names
        if _heads_captions(name, reading) and (not n or is_names(names))
    }
    return max(likeness, key=likeness.__getitem__, default=0)


def _heads_captions(name: str, reading: Reading) -> bool:
    return name in reading.caption_columns or (
        name.count(" ") < 2 and headings.names_captions(name)
    )


def _begins_with_a_name(line: str) -> bool:
    """As a row of a caption file does, whether a mark or a space ends the name."""
    cells = [*_MARK.split(line), *line.split()[:1]]
    return bool(_KEYED.match(line)) or any(is_photo_name(without_number(x)) for x in cells)


def _table(file: Path, lines: list[str], delimiter: str, reading: Reading) -> list[Record]:
    """With no column of photos, each row stands for one."""
    rows = []
    for number, (where, cells, line) in enumerate(rows_of(file, lines, delimiter, reading)):
        name = f"{number}.jpg" if number else "image"
        rows.append(Row(where, [name, *cells], f"{name}{delimiter}{line}"))
    records = read_grid(file, rows, reading, delimiter)
    while reading.columns:
        log.info(
            "%s: took captions from %s.", file, ", ".join(map(repr, reading.columns.pop().captions))
        )
    return [record._replace(name="") for record in records]


def _not_held_out(records: list[Record], data: Dataset) -> Iterator[Group]:
    """A held-out photo is known by its name, or by the words of any of its captions."""
    held_out = data.split("val", "test")
    names = {_stem(example.name) for example in held_out} - {""}
    said = {tuple(default_words(caption)) for caption in held_out.captions}
    for record in records:
        words = (tuple(default_words(caption)) for caption in record.captions)
        if _stem(record.name) not in names and (not said or said.isdisjoint(words)):
            yield tuple(sorted(record.captions))


def _stem(name: str) -> str:
    return posixpath.basename(bare_name(name))

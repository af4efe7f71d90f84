"""CSV and TSV, as Kaggle, spreadsheets, pandas and people write them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from cosa_keras import limits
from cosa_keras.annotations.readers.grid import ID, ROWS_ABOVE_HEADER, names_a_photo, read_grid
from cosa_keras.annotations.readers.headings import is_header
from cosa_keras.annotations.readers.rows import Row
from cosa_keras.annotations.record import Reading, Record
from cosa_keras.errors import CosaError
from cosa_keras.photos.files import is_photo_name

_DELIMITERS = "\t,;|"
_WORD = re.compile(r"\s*\S+\s*")
_RULE = re.compile(r"[|: ]*+---[-|:\s]*+")  # Under the header of a Markdown table.
_SPACED = (
    re.compile(r"([^,;|\t]{1,255}?\.\w{3,4})(?::| -)? +(.*)"),
    re.compile(r"((?=\S*\d)[\w./\\-]{0,255}\w)(?::| -)? +(.*)"),
)


def read_table(file: Path, lines: Sequence[str], reading: Reading) -> list[Record]:
    filled = (line for line in lines if line.strip(f" \n{_DELIMITERS}"))
    early = [line[: limits.CAPTION_CHARACTERS] for line in islice(filled, ROWS_ABOVE_HEADER + 1)]
    if delimiter := reading.delimiter or _delimiter(early, reading):
        return read_grid(file, list(rows_of(file, lines, delimiter, reading)), reading, delimiter)
    if 2 * sum(len(_spaced_cells(line)) > 1 for line in early) < max(1, len(early)):
        raise CosaError(
            f"{file} has neither a header such as `image,caption`, nor lines that each hold a "
            "photo's name and a caption. If it is a table, name its --delimiter."
        )
    rows = [
        Row(f"{file}, line {number}", _spaced_cells(line), line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not (line.count(" ") == 1 and is_header(line.split(), reading))
    ]
    return read_grid(file, rows, reading, " ")


def _delimiter(lines: Sequence[str], reading: Reading) -> str | None:
    """That of the header, or else the one that ends the photos' names."""
    ways = [{mark: _cells(line, mark) for mark in _DELIMITERS if mark in line} for line in lines]
    headed = [
        max(marks, key=lambda mark: len(way[mark]))
        for way in ways
        if (marks := [x for x in way if not names_a_photo(way[x]) and is_header(way[x], reading)])
    ]
    if headed:
        return max(headed, key=lambda mark: sum(mark in way for way in ways))
    for fits in (_names_a_photo_alone, names_a_photo, lambda cells: _WORD.fullmatch(cells[0])):
        firsts = [
            min(marks, key=line.index)
            for line, way in zip(lines, ways, strict=True)
            if (marks := [mark for mark, cells in way.items() if len(cells) > 1 and fits(cells)])
        ]
        if firsts and 2 * len(firsts) >= len(lines):
            return max(_DELIMITERS, key=firsts.count)
    return None


def _names_a_photo_alone(cells: Sequence[str]) -> bool:
    """Cut at a caption's comma, the rest of a row such as `a hen.;a.jpg` ends like a name too."""
    return names_a_photo([cell for cell in cells if not re.search(r"[\t;|]", cell)])


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])


def _spaced_cells(line: str) -> list[str]:
    """A photo's name, or an id with a digit in it; a space; and a caption."""
    named, numbered = (pattern.fullmatch(line.strip()) for pattern in _SPACED)
    match = named if named and is_photo_name(named[1]) else numbered
    return list(match.groups()) if match else [line.strip()]


def rows_of(file: Path, lines: Sequence[str], delimiter: str, reading: Reading) -> Iterator[Row]:
    """Quotes that are not CSV's are part of a caption."""
    start, name = 0, str(file)
    while start < len(lines):
        where, line, taken = f"{name}, line {start + 1}", lines[start], 1
        if '"' not in line:
            cells = [cell.lstrip(" ") for cell in line[:-1].split(delimiter)]
        else:
            rest = (lines[n] for n in range(start, len(lines)))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                cells, taken = next(reader), reader.line_num
            except csv.Error:
                cells = _typed_cells(line, delimiter)
                if line.count('"') % 2:
                    message = "a quote is never closed, so it is read as text"
                    reading.note("mended_row", where, message)
        if taken > 1 and _takes_in_rows(cells, lines[start : start + taken], delimiter):
            raise CosaError(f"{where}: a quote opens here, and takes in other rows. Close it.")
        if "".join(cells).strip() and not _RULE.fullmatch(line):
            yield Row(where, cells, line)
        start += taken


def _typed_cells(line: str, delimiter: str) -> list[str]:
    """A line that is not CSV: either spaces follow a closing quote, or its quotes are text."""
    tidy = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)
    try:
        return next(csv.reader([tidy], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(delimiter)


def _takes_in_rows(cells: list[str], lines: Sequence[str], delimiter: str) -> bool:
    """Whether several lines of one row each have a photo's name, or an id, in the same place."""
    parts = [line.replace('"', "").split(delimiter) for line in lines]
    for place, cell in enumerate(cells):
        fits = is_photo_name if names_a_photo(cells) else ID.fullmatch
        names = (x[place].strip() for x in parts if len(x) >= len(cells))
        if fits(cell.strip()) and sum(1 for name in names if fits(name)) > 1:
            return True
    return False

"""CSV and TSV, as Kaggle, spreadsheets, pandas and people write them."""

import ast
import csv
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from cosa_keras import limits
from cosa_keras.data.readers.columns import Columns, find_columns, is_header
from cosa_keras.data.readers.record import Reading, Record, by_photo, split_at
from cosa_keras.errors import CosaError
from cosa_keras.vision.photo_files import is_photo_name

_DELIMITERS = "\t,;|"
_ROWS_ABOVE_HEADER = 50
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_LIST = re.compile(rf"\[\s*+(?:(?:{_STRING}|nan|None|null)\s*+,?\s*+)*+\]")


def read_table(file: Path, lines: Sequence[str], reading: Reading) -> list[Record]:
    start, delimiter, header = _find_header(file, lines, reading)
    columns = find_columns(header, reading, f"{file}, line {start}")
    rows = _rows(file, lines, start, delimiter, columns.image, reading)
    return by_photo(_records(rows, header, columns, delimiter, reading))


def _find_header(file: Path, lines: Sequence[str], reading: Reading) -> tuple[int, str, list[str]]:
    """The number of lines up to the first row, the delimiter, and the columns' names."""
    delimiters = reading.delimiter or _DELIMITERS
    filled = ((n, line) for n, line in enumerate(lines) if line.strip(f" \n{delimiters}"))
    seen: list[tuple[int, str, list[str]]] = []
    for number, line in islice(filled, _ROWS_ABOVE_HEADER):
        ways = [(number + 1, d, _cells(line[: limits.CAPTION_CHARACTERS], d)) for d in delimiters]
        ways.sort(key=lambda way: -len(way[2]))
        for way in ways:
            if is_header(way[2], reading):
                return way
        rows = [way for way in ways if len(way[2]) > 1 and any(map(is_photo_name, way[2]))]
        if rows:  # The rows have begun, under a header of unusual names or under none.
            _, delimiter, cells = min(rows, key=lambda way: line.index(way[1]))
            above = [way for way in seen if way[1] == delimiter and len(way[2]) > 1]
            if above:
                return above[-1]
            numbered = any(cell.strip().isdigit() for cell in cells[1:-1])
            if not is_photo_name(cells[0]) or numbered or (len(cells) > 2 and delimiter != ","):
                raise CosaError(
                    f"{file}, line {number + 1}: there is no header to say which column is which. "
                    "Add one, with names such as `image` and `caption`."
                )
            return number, delimiter, ["image", "caption"]
        seen += ways
    widest = max(seen, key=lambda way: len(way[2]), default=None)
    if widest is None or len(widest[2]) < 2:
        raise CosaError(
            f"{file} has neither a header such as `image,caption`, nor lines such as "
            "`photo.jpg#0`, a tab and a caption. If it is a table, name its --delimiter."
        )
    return widest


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True), [])


def _rows(
    file: Path, lines: Sequence[str], start: int, delimiter: str, image: int, reading: Reading
) -> Iterator[tuple[str, list[str], str]]:
    """Each row's place, cells and text. Quotes that are not CSV's are part of a caption."""
    while start < len(lines):
        where = f"{file}, line {start + 1}"
        rest = (lines[n] for n in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, taken = next(reader), reader.line_num
        except csv.Error:
            cells, taken = _typed_cells(lines[start], delimiter), 1
            if lines[start].count('"') % 2:
                reading.note("mended_row", where, "a quote is never closed, so it is read as text")
        if taken > 1 and _takes_in_rows(cells, lines[start : start + taken], delimiter, image):
            raise CosaError(f"{where}: a quote opens here, and takes in other rows. Close it.")
        if any(cell.strip() for cell in cells):
            yield where, cells, lines[start]
        start += taken


def _typed_cells(line: str, delimiter: str) -> list[str]:
    """A line that is not CSV: either spaces follow a closing quote, or its quotes are text."""
    tidy = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', line)
    try:
        return next(csv.reader([tidy], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(delimiter)


def _takes_in_rows(cells: list[str], lines: Sequence[str], delimiter: str, image: int) -> bool:
    """Whether several lines of one row each name a photo."""
    by_number = "".join(cells[image : image + 1]).strip().isdigit()
    parts = (line.replace('"', "").split(delimiter) for line in lines)
    names = (x[image].strip() for x in parts if len(x) >= len(cells) > image)
    return sum(name.isdigit() if by_number else is_photo_name(name) for name in names) > 1


def _records(
    rows: Iterator[tuple[str, list[str], str]],
    header: list[str],
    columns: Columns,
    delimiter: str,
    reading: Reading,
) -> Iterator[Record]:
    named = max(n for n, name in enumerate(header, 1) if name.strip())
    # A spreadsheet puts the rest of an unquoted caption under new columns with no name.
    width = named if columns.captions[-1] == named - 1 else len(header)
    needed = 1 + max(columns.image, columns.captions[0], columns.split or 0)
    for where, cells, line in rows:
        if cells == header:  # Files that were joined end to end.
            continue
        if any(cell.strip() for cell in cells[width:]):
            if columns.captions != [width - 1] or '"' in delimiter.join(cells[: width - 1]):
                raise CosaError(
                    f"{where}: the row has {len(cells)} cells, and the header {width}. "
                    f"Put a caption that holds {delimiter!r} in double quotes."
                )
            cells = [*cells[: width - 1], _last_cell(cells, line, width, delimiter)]
            reading.note("mended_row", where, "extra cells are read as the rest of the caption")
        if len(cells) < needed or not cells[columns.image].strip():
            cause = "names no photo" if len(cells) >= needed else f"lacks a {delimiter!r}"
            reading.note("bad_row", where, f"left out a row that {cause}: {line.strip()[:60]!r}")
            continue
        texts = [cells[n] for n in columns.captions if n < len(cells) and cells[n].strip()]
        captions = [caption for text in texts for caption in _listed(text)] or [""]
        split = "" if columns.split is None else cells[columns.split].strip()
        yield Record(
            "",
            re.sub(r"^(\d+)\.0$", r"\1", cells[columns.image]),  # As pandas writes ids.
            reading.captions(captions, where),
            split_at(split, where) if split else None,
            where,
        )


def _last_cell(cells: list[str], line: str, width: int, delimiter: str) -> str:
    """A caption that was typed without quotes, with its own spacing where that can be told."""
    typed = line.split(delimiter)
    parts = typed if len(typed) == len(cells) else cells
    return delimiter.join(parts[width - 1 :]).rstrip(f" \n{delimiter}")


def _listed(cell: str) -> list[str]:
    """pandas writes a list of captions into one cell, as `['A dog', 'A cat']`."""
    if not _LIST.fullmatch(cell.strip()):
        return [cell]
    for parse in (json.loads, lambda text: map(ast.literal_eval, re.findall(_STRING, text))):
        try:
            return [text for text in parse(cell) if text is not None]
        except (ValueError, SyntaxError):
            continue
    return [cell]

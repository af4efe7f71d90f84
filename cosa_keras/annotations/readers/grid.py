"""Rows of cells that a person may have typed: where the header is, and which cells are one."""

import re
from collections.abc import Iterator, Sequence

from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers import headings
from cosa_keras.annotations.readers.cells import are_sentences, count_words, ends_sentence
from cosa_keras.annotations.readers.columns import Columns, find_columns
from cosa_keras.annotations.readers.rows import Row, records_of
from cosa_keras.annotations.record import Reading, Record, without_number
from cosa_keras.errors import CosaError
from cosa_keras.photos.files import is_photo_name

ROWS_ABOVE_HEADER = 50
ID = re.compile(r"(?=\S*\d)[\w./\\-]+")
_NUMBERED_NAME = re.compile(r"(?:col|column|field|var|unnamed|x|v)\d+")
_HEADING_END = re.compile(r"(?i)(?:\?|^(?:\w+\. ?)?(?:n[or]|n[uú]m)\.)\s*$")  # Asked, or `Nr.`
_PHOTO_HEADING = re.compile(
    r"(?i)\s*(?:\D* )?(?:image[nm]?|photo|picture|file|foto|bild|datei(?:name)?|fichier|archivo)\s*"
)


def read_grid(
    file: object, rows: Sequence[Row], reading: Reading, delimiter: str = ""
) -> list[Record]:
    """`rows` are those that aren't blank. A spreadsheet's have no `delimiter`."""
    header, rows = _header(rows, reading)
    if not rows:
        return []
    names, rows = _aligned(header, rows, delimiter)
    columns = find_columns(names, [row.cells for row in rows], reading, file)
    return records_of(_fitted(rows, columns, delimiter, reading), columns, reading, typed=True)


def names_a_photo(cells: Sequence[str]) -> bool:
    return any(is_photo_name(without_number(cell)) for cell in cells)


def note_title(text: str, where: str, reading: Reading) -> None:
    reading.note("bad_row", where, f"left out what seems a title: {text[:60]!r}")


def _header(rows: Sequence[Row], reading: Reading) -> tuple[list[str], Sequence[Row]]:
    """The columns' names, if there are any, and the rows without header and titles."""
    for number, row in enumerate(rows):
        if _is_header(row, reading) and (number < ROWS_ABOVE_HEADER or is_names(row.cells)):
            while number + 1 < len(rows) and _is_header(rows[number + 1], reading):
                number += 1  # That was a title, such as `Photos, with captions`.
            header = rows[number].cells
            # Sorting a file moves its header down, and joining two repeats it.
            above = [row for row in rows[:number] if _is_entry(row.cells)]
            return header, above + _without(header, rows[number + 1 :])
    first = next((n for n, row in enumerate(rows) if _is_entry(row.cells)), None)
    early = list(enumerate(rows[: ROWS_ABOVE_HEADER if first is None else first]))
    wide = [n for n, row in early if _filled(row.cells) > 1]
    for number in ([] if first is None else wide[-1:]) + wide[:1]:
        if is_names(header := rows[number].cells):
            return header, _without(header, rows[number + 1 :])
    titles = 0 if first is None else min([first, *wide])
    for where, cells, _ in rows[:titles]:
        note_title(max(cells, key=len), where, reading)
    return [], rows[titles:]


def _without(header: list[str], rows: Sequence[Row]) -> list[Row]:
    """A file that was joined on may begin with a byte-order mark, and use another case."""
    names = [headings.plain(name) for name in header[: _filled(header)]]
    first = header[0].lower()
    return [
        row
        for row in rows
        if first not in row.cells[0].lower()
        or [headings.plain(cell) for cell in row.cells[: _filled(row.cells)]] != names
    ]


def _is_header(row: Row, reading: Reading) -> bool:
    return not names_a_photo(row.cells) and headings.is_header(row.cells, reading)


def _is_entry(cells: Sequence[str]) -> bool:
    numbered = any(ID.fullmatch(cell.strip()) for cell in cells[:1])
    return names_a_photo(cells) or (numbered and not is_names(cells))


def is_names(cells: Sequence[str]) -> bool:
    """Whether a row could be a header, in any language."""
    wordy = sum(count_words(cell) > 2 for cell in cells)
    data = sum(cell.strip().isdigit() or cell.strip().lower() in SPLIT_NAMES for cell in cells)
    if _PHOTO_HEADING.fullmatch(cells[0][:60]) and not any(map(ID.fullmatch, cells)):
        wordy = 0
    return not (wordy and 2 * (wordy + data) >= _filled(cells)) and not any(
        (ends_sentence(cell) and not _HEADING_END.search(cell))
        or re.match(r"(?i)\s*(?:an?|the) ", cell)
        or (
            not place
            and ID.fullmatch(cell.strip())
            and not headings.is_named(cell, _NUMBERED_NAME)
            and not any(headings.is_named(x, headings.CAPTION, headings.TEXT) for x in cells[1:])
            and [x.strip() for x in cells[:2]] != ["0", "1"]  # As pandas names columns.
        )
        for place, cell in enumerate(cells)
    )


def _filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that isn't empty."""
    return max((n for n, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _aligned(
    header: list[str], rows: Sequence[Row], delimiter: str
) -> tuple[list[str], Sequence[Row]]:
    """A name, perhaps empty, for each true column. What lies past them is a caption's rest."""
    named = _filled(header) or 2
    long = [row for row in rows if len(row.cells) > named and _filled(row.cells) > named]
    if not long:
        return header[:named] or ["", ""], rows
    width = max(_filled(row.cells) for row in long)
    names = header + [""] * (width - len(header))
    if len(long) == len(rows) and width == len(header) + 1:
        photos = [n for n, name in enumerate(header) if headings.names_photos(name)]
        numbered = all(row.cells[0].strip().isdigit() for row in rows)
        if numbered and any(all(is_photo_name(row.cells[n + 1]) for row in rows) for n in photos):
            return ["", *header], rows  # R writes no name over its row numbers.
    lasts = [row.cells[_filled(row.cells) - 1].strip().lower() for row in long]
    if 2 * sum(last in SPLIT_NAMES for last in lasts) > len(long) and len(long) * 2 > len(rows):
        if header or not _spilt([row._replace(cells=row.cells[:-1]) for row in rows], 2, delimiter):
            return names, rows
        return ["", "", ""], [_joined_before_split(row, delimiter) for row in rows]
    if delimiter and len(header) == named:
        return header, rows
    if _spilt(rows, named, delimiter) and not (header and headings.names_photos(header[named - 1])):
        return names[:named], rows
    return names, rows


def _spilt(rows: Sequence[Row], named: int, delimiter: str) -> bool:
    """Whether the cells past the `named` ones are what followed a comma inside a caption."""
    long = [row for row in rows if _filled(row.cells) > named]
    ragged = len({_filled(row.cells) for row in rows}) > 1

    def runs_on(row: Row) -> bool:
        before, cell = row.cells[named - 1 : named + 1]
        if delimiter == "," and ragged and before[-1:].isdigit() and re.match(r"\d{3}\b", cell):
            return True
        if not count_words(before) or is_photo_name(before) or are_sentences([before, cell]):
            return False
        if not delimiter:
            return bool(cell.startswith(" "))
        always = row.line.partition(delimiter)[2].startswith(" ") and not ragged
        spaced = cell.startswith(" ") or f"{before}{delimiter} " in row.line
        lower = ragged and before[:1].isupper() and cell[:1].islower()
        return ((spaced and not always) or lower) and delimiter in ",;"

    return 2 * sum(map(runs_on, long)) > len(long)


def _joined_before_split(row: Row, delimiter: str) -> Row:
    if len(row.cells) < 3:
        return row
    split = row.cells[-1] if row.cells[-1].strip().lower() in SPLIT_NAMES else ""
    end = len(row.cells) - bool(split)
    return row._replace(cells=[row.cells[0], _rejoined(row, 1, end, delimiter), split])


def _fitted(
    rows: Sequence[Row], columns: Columns, delimiter: str, reading: Reading
) -> Iterator[Row]:
    """Each row with one cell for each column."""
    width, last = len(columns.names), columns.captions[-1]
    needed = 1 + max(columns.image, columns.captions[0])
    if columns.split is not None and columns.split > last + 1:
        needed = columns.split + 1
    for row in rows:
        where, cells, line = row
        if len(cells) > width and _filled(cells) > width:
            if columns.captions != [width - 1] or '"' in "".join(cells[: width - 1]):
                raise _too_long(row, width, delimiter)
            cells = [*cells[:last], _overflow(row, columns, delimiter, reading)]
        elif delimiter == "," and ", " in line and _is_cut(row, columns):
            raise CosaError(
                f"{where}: a caption seems to go on in the next column. Put it in double quotes, "
                "or remove the space after the comma that ends it."
            )
        if delimiter and len(cells) < needed:
            cause = f"lacks a {delimiter!r}"
            reading.note("bad_row", where, f"left out a row that {cause}: {line.strip()[:60]!r}")
        else:
            whole = cells is row.cells and len(cells) >= width
            yield row if whole else Row(where, cells + [""] * (width - len(cells)), line)


def _is_cut(row: Row, columns: Columns) -> bool:
    """Whether an unquoted caption is followed by a comma and a space, as no other cell is."""
    if row.line.partition(",")[2].startswith(" "):
        return False
    places = (n for n in columns.captions if n + 1 < len(row.cells))
    return any(
        cell and rest[:1].islower() and not ends_sentence(cell) and f"{cell}, {rest}" in row.line
        for cell, rest in (row.cells[n : n + 2] for n in places)
        if rest.strip().lower() not in SPLIT_NAMES and not is_photo_name(rest)
        if not any(f"{cell}, {rest}" in quoted for quoted in row.cells)
    )


def _too_long(row: Row, width: int, delimiter: str) -> CosaError:
    return CosaError(
        f"{row.where}: the row has {len(row.cells)} cells, and the header {width}. "
        f"Put a caption that holds {delimiter or ','!r} in double quotes, in one cell."
    )


def _overflow(row: Row, columns: Columns, delimiter: str, reading: Reading) -> str | list[str]:
    """The captions of a row that goes on past its last column."""
    last = columns.captions[-1]
    parts = [cell for cell in row.cells[last:] if cell.strip()]
    if len(parts) > 1 and are_sentences(parts) and min(map(count_words, parts)) > 1:
        if headings.is_named(columns.names[last], headings.SEVERAL):
            return parts
        if f"{parts[0]}{delimiter} " not in row.line:
            raise CosaError(
                f"{row.where}: the row has more sentences than the header has columns. Name a "
                "column for each, such as `caption_2`, or put one caption in double quotes."
            )
    reading.note("mended_row", row.where, "extra cells are read as the rest of the caption")
    return _rejoined(row, last, len(row.cells), delimiter or ",")


def _rejoined(row: Row, start: int, end: int, delimiter: str) -> str:
    """A caption that was typed without quotes, with its own spacing where that can be told."""
    typed = row.line.split(delimiter)
    parts = typed if len(typed) == len(row.cells) and '"' not in typed[start][:1] else row.cells
    return delimiter.join(parts[start:end]).rstrip(f" \n{delimiter}")

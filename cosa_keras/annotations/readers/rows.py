"""From the rows of a table, in whatever format, to records."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cosa_keras.annotations.defusing import SIGN, restored
from cosa_keras.annotations.readers import headings
from cosa_keras.annotations.readers.cells import (
    are_sentences,
    as_name,
    as_text,
    count_words,
    texts_in,
)
from cosa_keras.annotations.readers.columns import Columns, find_columns
from cosa_keras.annotations.record import (
    FALSE,
    TRUE,
    Reading,
    Record,
    by_photo,
    split_at,
    without_number,
)
from cosa_keras.errors import CosaError


class Row(NamedTuple):
    """`line` is the row as it was typed, if it comes from a text table."""

    where: str
    cells: list[Any]
    line: str = ""


def read_rows(
    file: object,
    names: Sequence[str],
    rows: Sequence[Row],
    reading: Reading,
    image: int | None = None,
) -> list[Record]:
    """Rows whose cells a program wrote, each of them under its name."""
    if not rows:
        return []
    columns = find_columns(names, [row.cells for row in rows], reading, file, image)
    return records_of(rows, columns, reading, typed=False)


def records_of(
    rows: Iterable[Row], columns: Columns, reading: Reading, typed: bool
) -> list[Record]:
    """The rows have a cell for every column. In `typed` ones a line break may part captions."""
    records, defused = [], typed and SIGN in map(headings.plain, columns.names)
    for where, cells, line in rows:
        name = without_number(as_name(cells[columns.image]))
        if not name:
            shown = line.strip() or ", ".join(filter(None, map(as_text, cells)))
            reading.note("bad_row", where, f"left out a row that names no photo: {shown[:60]!r}")
            continue
        flags = columns.flags and [n for n in columns.flags if as_name(cells[n]).lower() in TRUE]
        if flags:
            reading.flagged(columns.names[flags[0]], where)
        texts: list[str] = []
        for place in () if flags else columns.captions:
            cell, heading = cells[place], columns.names[place]
            if (found := texts_in(cell)) is None:
                raise CosaError(
                    f"{where}: `{heading or place + 1}` must be text, a list of texts, an object "
                    "with one key such as `text`, or a conversation with one reply. "
                    f"Received: {cell!r:.60}."
                )
            if typed and "\n" in cell and found == [cell.strip()] and "\n" in found[0]:
                found = _lines(found[0], heading, where, reading)
            texts += map(restored, found) if defused else found
        records.append(
            Record(
                "",
                name,
                [] if flags else reading.captions(texts or [""], where),
                None if columns.split is None else _split(cells, columns, where),
                where,
                None if columns.alias is None else as_name(cells[columns.alias]),
                bool(flags),
            )
        )
    return by_photo(records)


def _lines(text: str, heading: str, where: str, reading: Reading) -> list[str]:
    """Sentences on lines of their own are several captions, under a name such as `captions`."""
    lines = [line for line in text.split("\n") if line.strip()]
    several = headings.is_named(heading, headings.SEVERAL)
    if several and are_sentences(lines):
        reading.note("mended_row", where, f"a cell's {len(lines)} lines are a caption each")
        return lines
    if several or are_sentences(lines) or min(map(count_words, lines)) > 2:
        advice = "If they are several, give each a row"
        reading.note("mended_row", where, f"a cell's {len(lines)} lines are one caption. {advice}")
    return [text]


def _split(cells: Sequence[Any], columns: Columns, where: str) -> str | None:
    assert columns.split is not None
    value, heading = as_name(cells[columns.split]), columns.names[columns.split]
    asked = headings.IS_SPLIT.fullmatch(headings.plain(heading))
    if asked and value.lower() in TRUE + FALSE:
        other = "test" if asked[1].startswith("train") else "train"
        value = asked[1] if value.lower() in TRUE else other
    try:
        return split_at(value, where) if value else None
    except CosaError as error:
        raise CosaError(
            f"{error} If the column holds no splits, pass --split-column none."
        ) from None

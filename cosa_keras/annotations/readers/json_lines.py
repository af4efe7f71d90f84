"""JSON that is a table: lines such as `metadata.jsonl`'s, a list, or an object of photos."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cosa_keras import limits
from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers import headings
from cosa_keras.annotations.readers.cells import count_words, texts_in
from cosa_keras.annotations.readers.rows import Row, read_rows
from cosa_keras.annotations.record import Reading, Record
from cosa_keras.errors import CosaError
from cosa_keras.files import parse_json
from cosa_keras.photos.files import is_photo_name


def read_json_lines(file: Path, lines: Iterable[str], reading: Reading) -> list[Record]:
    name = str(file)
    entries = [
        (f"{name}, line {number}", parse_json(line.rstrip(), file, number))
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
    return read_rows(file, *_table(file, entries, reading), reading)


def read_json_list(file: Path, content: list[Any], reading: Reading) -> list[Record]:
    keys = content[0].keys() if content and isinstance(content[0], dict) else set()
    if keys >= {"data", "annotations", "drafts"}:
        raise CosaError(f"{file} is Label Studio's full JSON. Export it as JSON-MIN or CSV.")
    entries = [(f"{file}, [{number}]", entry) for number, entry in enumerate(content)]
    return read_rows(file, *_table(file, entries, reading), reading)


def read_json_object(
    file: Path, text: str, content: dict[str, Any], reading: Reading
) -> list[Record] | None:
    """Photos' names with their captions, whole columns, or one list of rows. Else None."""
    if headings.is_header(list(content), reading) and (rows := _transposed(content)):
        return read_json_list(file, rows, reading)
    lists = [x for x in content.values() if isinstance(x, list) and x and isinstance(x[0], dict)]
    tables = [x for x in lists if headings.is_header(list(x[0]), reading)]
    if len(tables) == 1 and not any(map(is_photo_name, content)):
        return read_json_list(file, tables[0], reading)
    if 2 * sum(_is_entry(*pair) for pair in content.items()) <= len(content):
        return None
    entries = [
        (f"{file}, {key[:60]!r}", {"(key)": key, **(x if isinstance(x, dict) else {"caption": x})})
        for key, x in _pairs(text)
    ]
    names, table = _table(file, entries, reading)
    inner = reading.image_column or not any(map(is_photo_name, content))
    named = inner and any(headings.is_named(x, headings.PHOTO, headings.PHOTO_ID) for x in names)
    return read_rows(file, names, table, reading, None if named or reading.image_column else 0)


def _is_entry(key: str, value: Any) -> bool:
    if is_photo_name(key) or key.isdigit():
        return True
    return key not in SPLIT_NAMES and any(count_words(x) > 1 for x in texts_in(value) or ())


def _pairs(text: str) -> list[tuple[str, Any]]:
    """The outermost object's entries, also those whose key is given twice."""
    last: list[tuple[str, Any]] = []

    def keep(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        last[:] = pairs
        return dict(pairs)

    json.loads(text, object_pairs_hook=keep)
    return last


def _transposed(content: dict[str, Any]) -> list[dict[str, Any]]:
    """pandas and Hugging Face write a list for each column, or an object by row number."""
    columns = [dict(enumerate(x)) if isinstance(x, list) else x for x in content.values()]
    if not all(isinstance(x, dict) and x.keys() == columns[0].keys() for x in columns):
        return []
    return [{name: x[row] for name, x in zip(content, columns, strict=True)} for row in columns[0]]


def _table(
    file: Path, entries: Sequence[tuple[str, Any]], reading: Reading
) -> tuple[list[str], list[Row]]:
    for where, entry in entries:
        if not isinstance(entry, dict):
            raise CosaError(f'{where}: expected {{"file_name": ..., "text": ...}}.')
    layouts = list(dict.fromkeys(tuple(entry) for _, entry in entries))
    keys = list(dict.fromkeys(key for layout in layouts for key in layout))
    if len(keys) > limits.TABLE_COLUMNS:
        raise CosaError(f"{file} is over the limit of {limits.TABLE_COLUMNS:,} different keys.")
    # Files that were joined may call one thing `image` here and `file_name` there.
    for patterns in ((headings.PHOTO,), (headings.CAPTION, headings.TEXT)):
        alike = [key for key in keys if headings.is_named(key, *patterns)]
        apart = all(sum(key in layout for key in alike) < 2 for layout in layouts)
        if (
            len(alike) > 1
            and apart
            and not {reading.image_column, *reading.caption_columns} & {*alike}
        ):
            name = min(alike)
            keys = [key for key in keys if key == name or key not in alike]
            entries = [
                (where, {name if key in alike else key: x for key, x in entry.items()})
                for where, entry in entries
            ]
    return keys, [Row(where, list(map(entry.get, keys))) for where, entry in entries]

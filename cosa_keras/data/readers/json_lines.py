"""JSON Lines, such as Hugging Face's `metadata.jsonl`, and a JSON list of the same objects."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cosa_keras.data.readers.columns import Columns, find_columns
from cosa_keras.data.readers.record import Reading, Record, by_photo, required, split_at
from cosa_keras.errors import CosaError
from cosa_keras.files import parse_json


def read_json_lines(file: Path, lines: Iterable[str], reading: Reading) -> list[Record]:
    rows = (
        (f"{file}, line {number}", parse_json(line.rstrip(), file, number))
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    return by_photo(_records(rows, reading))


def read_json_list(file: Path, content: list[Any], reading: Reading) -> list[Record]:
    return by_photo(_records(((f"{file}, [{n}]", x) for n, x in enumerate(content)), reading))


def _records(rows: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Record]:
    known: dict[tuple[str, ...], Columns] = {}
    for where, row in rows:
        if not isinstance(row, dict):
            raise CosaError(f'{where}: expected {{"file_name": ..., "text": ...}}.')
        keys = tuple(row)
        if keys not in known:
            known[keys] = find_columns(keys, reading, where)
        columns = known[keys]
        texts = [text for n in columns.captions for text in _texts(row, keys[n], where)]
        split = None if columns.split is None else keys[columns.split]
        yield Record(
            "",
            str(required(row, keys[columns.image], (str, int), where)),
            reading.captions(texts or [""], where),
            split_at(required(row, split, (str,), where), where) if split and row[split] else None,
            where,
        )


def _texts(row: dict[str, Any], key: str, where: str) -> list[str]:
    values = row[key] if isinstance(row[key], list) else [row[key]]
    return [str(required({key: x}, key, (str, int), where)) for x in values if x is not None]

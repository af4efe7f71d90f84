"""Parquet, as the Hugging Face hub lays it out: shards named after splits, with photos inside."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosa_keras import limits
from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers import headings
from cosa_keras.annotations.readers.cells import as_name
from cosa_keras.annotations.readers.columns import find_columns
from cosa_keras.annotations.readers.rows import Row, records_of
from cosa_keras.annotations.readers.spreadsheet import too_large
from cosa_keras.annotations.record import Reading, Record, by_photo, clean_name, split_at
from cosa_keras.errors import CosaError, first_few
from cosa_keras.outputs import replacing

_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5}).*")
_BATCH_BYTES = 2**27


def split_of(file: Path) -> str | None:
    """The word in `train-00000-of-00002.parquet` or `train/0000.parquet`."""
    words = (*re.split(r"[^a-z]+", file.stem.lower()), file.parent.name.lower())
    return next((word for word in words if word in SPLIT_NAMES), None)


def read_parquet(files: Sequence[Path], reading: Reading) -> list[Record]:
    """The shards are one table. Photos are unpacked into `reading.unpack_to`, if it is set."""
    _count_shards(files, reading)
    names, inside, tables = _tables(files)
    rows = [row for table in tables for row in table]
    if not rows:
        return []
    image = _photo_column(names, inside, reading, files[0])
    what = files[0] if len(files) == 1 else f"{files[0]} and {len(files) - 1} more"
    columns = find_columns(names, [row.cells for row in rows], reading, what, image)
    paths = {} if image is None else _name_photos(files, names[image], rows, image, reading)
    words = [split_of(file) for file in files]
    # The hub calls a data set that has no splits `train`.
    unsplit = reading.split_column == "none" or set(words) <= {"train", None}
    return by_photo(
        record._replace(
            split=record.split or (None if unsplit or not word else split_at(word, "")),
            path=paths.get(record.name),
        )
        for word, table in zip(words, tables, strict=True)
        for record in records_of(table, columns, reading, typed=False)
    )


def _count_shards(files: Sequence[Path], reading: Reading) -> None:
    matches = ((file, _SHARD.fullmatch(file.stem)) for file in files)
    counts = Counter((file.with_name(x[1] or "-"), int(x[2])) for file, x in matches if x)
    for (stem, total), count in counts.items():
        if count < total:
            message = f"{count} of its {total} shards are read. Name a folder that holds them all"
            reading.note("unread", f"{stem}-*", message)


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise CosaError(
            f"{file}: reading Parquet needs the extra `parquet`, or `pip install pyarrow`."
        ) from None
    with file.open("rb") as stream:
        try:
            yield pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise CosaError(
                f"{file} is damaged, or is not Parquet ({str(error)[:80]}). "
                "Download it again; a clone of the hub needs `git lfs pull`."
            ) from None


def _tables(files: Sequence[Path]) -> tuple[list[str], list[str], list[list[Row]]]:
    """The columns' names, those that hold photos, and each shard's rows without the photos."""
    names: list[str] = []
    inside, tables, size, cells = [], [], 0, 0
    for file in files:
        with _opened(file) as shard:
            fields = list(shard.schema_arrow)
            if names and sorted(names) != sorted(field.name for field in fields):
                raise CosaError(f"{file} has other columns than {files[0]}. Name one of them.")
            names = names or [field.name for field in fields]
            inside = [field.name for field in fields if _holds_photos(field.type)]
            # Neither photos nor lists of numbers, such as embeddings.
            leaves = [
                leaf.path
                for leaf in shard.schema
                if leaf.logical_type.type == "STRING"
                or (not leaf.max_repetition_level and "BYTE_ARRAY" not in leaf.physical_type)
            ]
            chunks = _chunks(shard, leaves)
            cells += max(shard.metadata.num_rows * len(names), sum(x.num_values for x in chunks))
            stated = sum(chunk.total_uncompressed_size for chunk in chunks)
            if cells > limits.PACKED_TABLE_CELLS or stated > limits.PACKED_TABLE_BYTES:
                raise too_large(file)
            # A value that is repeated is stored once, so only reading tells the size.
            for batch in _batches(shard, leaves):
                if (size := size + batch.nbytes) > limits.PACKED_TABLE_BYTES:
                    raise too_large(file)
            entries = (entry for batch in _batches(shard, leaves) for entry in batch.to_pylist())
            numbered = enumerate(entries, 1)
            tables.append([Row(f"{file}, row {n}", list(map(x.get, names))) for n, x in numbered])
    return names, inside, tables


def _holds_photos(kind: Any) -> bool:
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return bool(pyarrow.types.is_binary(kind) or pyarrow.types.is_large_binary(kind))


def _chunks(shard: Any, leaves: Sequence[str], only: Sequence[int] = ()) -> list[Any]:
    groups = map(shard.metadata.row_group, only or range(shard.num_row_groups))
    chunks = (group.column(n) for group in groups for n in range(group.num_columns))
    return [chunk for chunk in chunks if chunk.path_in_schema in leaves]


def _batches(shard: Any, leaves: Sequence[str]) -> Iterator[Any]:
    """So few rows at once that they fit, even if each is as large as all that is stored."""
    for group in range(shard.num_row_groups):
        stored = sum(chunk.total_uncompressed_size for chunk in _chunks(shard, leaves, [group]))
        rows = min(1024, 1 + _BATCH_BYTES // max(1, stored))
        yield from shard.iter_batches(rows, [group], list(leaves), use_threads=False)


def _photo_column(names: list[str], inside: list[str], reading: Reading, file: Path) -> int | None:
    """The place of the photos' bytes, or None if photos are files that a column names."""
    if given := reading.image_column:
        found = [name for name in inside if headings.plain(name) == headings.plain(given)]
    else:
        found = [x for x in inside if not headings.is_named(x, headings.SECOND_PHOTO)]
    if len(found) > 1:
        raise CosaError(
            f"{file}: several columns could hold the image ({first_few(list(map(repr, found)))}). "
            "Name the right one with --image-column."
        )
    return names.index(found[0]) if found else None


def _name_photos(
    files: Sequence[Path], column: str, rows: Sequence[Row], place: int, reading: Reading
) -> dict[str, Path]:
    """Put a name in each row: the photo's own if no other photo has it, or else its content's.

    Returns where the photos were unpacked.
    """
    given = [(name := as_name(row.cells[place])) and clean_name(name) for row in rows]
    if reading.unpack_to is None and all(given) and len(set(given)) == len(given):
        return {}
    keys = [_stored(photo, reading.unpack_to) for file in files for photo in _photos(file, column)]
    if len(keys) != len(rows):
        raise CosaError(f"{files[0]} is damaged: it has {len(keys)} photos for {len(rows)} rows.")
    contents = defaultdict(set)
    for name, key in zip(given, keys, strict=True):
        contents[name].add(key)
    paths = {}
    for row, name, key in zip(rows, given, keys, strict=True):
        row.cells[place] = name = name if name and (len(contents[name]) == 1 or not key) else key
        if key and reading.unpack_to:
            paths[name] = _cached(reading.unpack_to, key)
    return paths


def _photos(file: Path, column: str) -> Iterator[bytes | None]:
    with _opened(file) as shard:
        leaves = [x.path for x in shard.schema if x.path in (column, f"{column}.bytes")]
        for chunk in _chunks(shard, leaves):
            # Photos are compressed already, so what grows this much is no set of photos.
            if chunk.total_uncompressed_size - chunk.total_compressed_size > limits.PHOTO_BYTES:
                limit = limits.PHOTO_BYTES >> 20
                raise CosaError(f"{file}: unpacked, a photo is over the limit of {limit} MiB.")
        for batch in _batches(shard, leaves):
            for cell in batch.column(0):
                value = cell.as_py()
                yield value["bytes"] if isinstance(value, dict) else value


def _stored(photo: bytes | None, folder: Path | None) -> str:
    if not photo:
        return ""
    key = hashlib.sha256(photo).hexdigest()[:32]
    if folder is not None:
        path = _cached(folder, key)
        if not path.is_file() or path.stat().st_size != len(photo):
            with replacing(path) as partial:
                partial.write_bytes(photo)
    return key


def _cached(folder: Path, key: str) -> Path:
    return folder / key[:2] / key

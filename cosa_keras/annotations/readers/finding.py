"""The annotations in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from cosa_keras import limits
from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers.parquet import split_of
from cosa_keras.annotations.readers.sidecars import chosen_sidecars, files_in, pairs
from cosa_keras.annotations.readers.spreadsheet import OTHER_SPREADSHEETS, WORKBOOKS
from cosa_keras.annotations.record import Reading
from cosa_keras.errors import CosaError, first_few
from cosa_keras.outputs import Output
from cosa_keras.photos.files import is_debris

FORMATS = (
    "CSV, TSV, .xlsx, Parquet, JSON Lines, COCO or Karpathy JSON, a Flickr token file, "
    "or a .txt beside each photo"
)
_TEXTS = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".token"}
_METADATA = ("metadata.jsonl", "metadata.csv")
_USUAL = (
    ("Flickr8k.token.txt",),
    ("*/Flickr8k.token.txt",),
    ("dataset*.json",),
    ("caption*", *_METADATA),
    ("annotations/captions*.json",),
)
_TABLES = (
    *("*.json", "*.jsonl", "*.ndjson", "*.csv", "*.tsv", "*.token", "*.token.txt"),
    *(f"*{suffix}" for suffix in WORKBOOKS),
    "metadata.parquet",
)
_NO_CAPTIONS = re.compile(r"(?i)(?:readme|licen[cs]e)\b.*|dataset_(?:infos?|dict)\.json|~\$.*")


def find_annotations(data: Path, reading: Reading) -> list[Path]:
    """The file `data`, or that folder's file, or its files for each split.

    A folder in the list means sidecars.
    """
    if not data.is_dir() or chosen_sidecars(reading):
        return [data]
    if found := _only(data, _USUAL):
        return found
    parts = _split_folders(data) or _split_folders(data / "data")
    if found := [file for part in parts for file in _only(part, (_METADATA,))]:
        return found
    paired = pairs(files_in(data))
    if any(paired.values()):
        return _table_or_sidecars(data, parts, paired, reading)
    found = (
        _only(data, (_TABLES,), beside=list(paired))
        or [file for part in parts for file in _only(part, (("caption*",), _TABLES))]
        or _shards(data)
        or _only(data, (("*.txt",), [f"data/{name}" for name in _METADATA]))
        or _matching(data, [f"*{suffix}" for suffix in OTHER_SPREADSHEETS])[:1]
    )
    if not found:
        raise CosaError(
            f"{data} holds no annotation file, such as captions.csv. Expected {FORMATS}."
        )
    return found


def _split_folders(folder: Path) -> list[Path]:
    return [x for x in sorted(folder.glob("*")) if x.name.lower() in SPLIT_NAMES and x.is_dir()]


def _table_or_sidecars(
    data: Path, parts: list[Path], paired: dict[Path, list[Path]], reading: Reading
) -> list[Path]:
    """A few text files among the photos are notes, if there is a table of those photos."""
    found = [x for folder in (data, *parts) for x in _matching(folder, _TABLES)]
    tables = _about(found, list(paired))
    if not tables:
        return [data]
    texts = [text for sidecars in paired.values() for text in sidecars]
    one_each = len({table.parent for table in tables}) == len(tables)
    if (
        one_each
        and (len(tables) == 1 or data not in [x.parent for x in tables])
        and 2 * len(texts) < len(paired)
    ):
        message = f"left out, as is any text beside a photo: the captions are in {tables[0]}"
        reading.note("unread", str(texts[0]), message)
        return tables
    suffix = texts[0].suffix.lower()
    raise CosaError(
        f"{data}: the captions could be in {first_few(tables)}, or in the {suffix} files beside "
        f"the photos. Name that file, or pass --caption-column {suffix}."
    )


def _about(files: Sequence[Path], photos: Sequence[Path]) -> list[Path]:
    """The files that may list these photos: neither one photo's own, nor a program's settings."""
    stems = {photo.with_suffix("") for photo in photos}
    some = [photo.stem.encode(errors="replace") for photo in photos[:: 1 + len(photos) // 20]]
    names = re.compile(rb"(?<!\w)(?:%b)(?!\w)" % b"|".join(map(re.escape, some)), re.I)
    return [
        file
        for file in files
        if file.with_suffix("") not in stems
        if file.suffix.lower() != ".json"
        or file.stat().st_size > limits.PACKED_TABLE_BYTES
        or names.search(file.read_bytes())
    ]


def _shards(data: Path) -> list[Path]:
    """The Parquet files of one data set, at any depth that the hub uses."""
    found = _matching(data, ("*.parquet", "*/*.parquet", "*/*/*.parquet"))
    homes = {x.parent.parent if x.parent.name.lower() in SPLIT_NAMES else x.parent for x in found}
    if len(homes) > 1:
        names = first_few(sorted(homes))
        raise CosaError(f"{data} holds Parquet files in several folders ({names}). Name one.")
    unsplit = {re.sub(r"\d+|(?<=\d)-[0-9a-f]{16}", "", x.stem) for x in found if not split_of(x)}
    if len(unsplit) + any(map(split_of, found)) > 1:
        odd = first_few([file.name for file in found if not split_of(file)])
        raise CosaError(
            f"{data} holds Parquet files that are named after no split ({odd}). "
            "Name one file, or put train, validation or test in the name of each."
        )
    return found


def _only(
    folder: Path, choices: Sequence[Sequence[str]], beside: Sequence[Path] = ()
) -> list[Path]:
    """The one file that fits the first of the choices that any file fits."""
    for patterns in choices:
        found = _matching(folder, patterns)
        texts = [file for file in found if file.suffix.lower() in _TEXTS]
        saved = {file.stem for file in texts}  # A text file goes before the workbook of its name.
        packed = [file for file in found if file not in texts and file.stem not in saved]
        found = sorted(texts + packed) if patterns is _TABLES else texts
        found += filter(Path.is_file, [x.with_suffix(".xlsx") for x in texts if _is_a_models(x)])
        if len(found) > 1 and beside:
            found = _about(found, beside) or found
        if len(found) > 1:
            names = first_few([file.relative_to(folder) for file in found])
            raise CosaError(f"{folder} holds several annotation files ({names}). Name one of them.")
        if found:
            return found
    return []


def _is_a_models(file: Path) -> bool:
    """`cosa caption` wrote it, so a workbook of its name may hold the corrections."""
    return Output(file, "").has_receipt


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    paths = {path for pattern in patterns for path in folder.glob(_caseless(pattern))}
    return sorted(
        path
        for path in paths
        if not is_debris(path.relative_to(folder)) and not _NO_CAPTIONS.fullmatch(path.name)
    )


def _caseless(pattern: str) -> str:
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern)

"""Annotation formats. A reader turns one file into records; `load_data` does the rest."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.locating import best_folder
from cosa_keras.annotations.readers import marks
from cosa_keras.annotations.readers.coco import read_coco
from cosa_keras.annotations.readers.finding import FORMATS, find_annotations
from cosa_keras.annotations.readers.flickr import is_token_file, read_tokens, with_lists
from cosa_keras.annotations.readers.headings import names_captions
from cosa_keras.annotations.readers.json_lines import (
    read_json_lines,
    read_json_list,
    read_json_object,
)
from cosa_keras.annotations.readers.karpathy import read_karpathy
from cosa_keras.annotations.readers.parquet import read_parquet
from cosa_keras.annotations.readers.sidecars import read_sidecars
from cosa_keras.annotations.readers.spreadsheet import OTHER_SPREADSHEETS, WORKBOOKS, read_workbook
from cosa_keras.annotations.readers.table import read_table
from cosa_keras.annotations.record import EVAL, Reading, Record, clean_name, split_at
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import parse_json, read_text
from cosa_keras.photos.files import PHOTO_FOLDERS, bare_name

_JSON = (".json", ".jsonl", ".ndjson")
_LIST = re.compile(r"\s*\[\s*\{")
_OBJECT_LINES = re.compile(r"\s*\{[^\n]{0,100000}\}\s*\n\{")


def read_records(data: Path, reading: Reading) -> tuple[list[Record], Path]:
    """The photos of a file or folder, and the file or folder that their names start from."""
    files = find_annotations(data, reading)
    reading.files += files
    home = files[0] if len(files) == 1 else data
    if len(files) == 1:
        records = list(map(_with_clean_name, _read(files[0], reading)))
    elif all(x.suffix.lower() == ".parquet" and x.stem != "metadata" for x in files):
        records = read_parquet(files, reading)
    else:
        records = [r for x in files for r in _under(data, x.parent, _read(x, reading), reading)]
    if not records:
        causes = "".join(f" {problem}." for problem in reading.problems[:1])
        raise CosaError(f"{home} lists no photos.{causes}")
    ids = Counter((str(record.id), record.split) for record in records)
    if repeated := [key for (key, _), count in ids.items() if count > 1]:
        raise CosaError(f"{home}: several photos have the same id ({first_few(repeated)}).")
    if reading.split_column != "none":
        records = _split_by_folder(records)
    return _without_marks(_settle_eval(records), home, reading), home


def _read(file: Path, reading: Reading) -> Iterable[Record]:
    suffix = file.suffix.lower()
    if suffix in OTHER_SPREADSHEETS:
        raise CosaError(f"{file}: a {suffix} spreadsheet can't be read. Save it as .xlsx or CSV.")
    if file.is_dir():
        return read_sidecars(file, reading)
    if suffix in (*WORKBOOKS, ".parquet") and not file.is_file():
        raise CosaError(f"{file}: No such file.")
    if suffix in WORKBOOKS:
        return with_lists(file, read_workbook(file, reading), reading)
    if suffix == ".parquet":
        return read_parquet([file], reading)
    text = read_text(file, reading.encoding)
    if text.startswith("<?xml"):
        raise CosaError(f"{file}: XML can't be read. Export the captions as CSV or COCO JSON.")
    if suffix in _JSON and (
        _LIST.match(text) or (suffix == ".json" and not _OBJECT_LINES.match(text))
    ):
        return _read_json(file, text, reading)
    # Not `splitlines`, which also breaks at characters that a caption may hold.
    lines = [line + "\n" for line in text.split("\n")]
    if suffix in _JSON:
        return read_json_lines(file, lines, reading)
    tokens = not reading.delimiter and is_token_file(lines)
    return with_lists(file, (read_tokens if tokens else read_table)(file, lines, reading), reading)


def _read_json(file: Path, text: str, reading: Reading) -> Iterable[Record]:
    content = parse_json(text, file)
    if isinstance(content, list) and content:
        return read_json_list(file, content, reading)
    images = content.get("images") if isinstance(content, dict) else None
    if isinstance(images, list) and all(isinstance(image, dict) for image in images):
        keys = {key for image in images[:100] for key in image}
        if "sentences" in keys:
            return read_karpathy(file, content, reading)
        if "annotations" in content or not any(map(names_captions, keys)):
            return read_coco(file, content, reading)
        return read_json_list(file, images, reading)
    found = read_json_object(file, text, content, reading) if isinstance(content, dict) else None
    if found is None:
        raise CosaError(f"{file} has no list of `images`. Expected {FORMATS}.")
    return found


def _with_clean_name(record: Record) -> Record:
    name = clean_name(record.name)
    return record if name == record.name else record._replace(name=name)


def _under(data: Path, part: Path, found: Iterable[Record], reading: Reading) -> list[Record]:
    """The records of a split's own folder, with names that start from `data`."""
    records = list(map(_with_clean_name, found))
    folders = [part, *(part / name for name in PHOTO_FOLDERS), data, part.parent]
    folder = best_folder([record.name for record in records], folders).relative_to(data)
    split = None if reading.split_column == "none" else split_at(part.name, str(part))
    names = (clean_name(str(folder / record.name)) for record in records)
    return [
        record._replace(id=name, name=name, split=record.split or split)
        for record, name in zip(records, names, strict=True)
    ]


def _split_by_folder(records: list[Record]) -> list[Record]:
    """Folders such as `train/` and `test/` are splits, if all photos are in two or more of them.

    They may lie inside one that holds all the photos, such as `data/`.
    """
    if not all("/" in record.name for record in records):
        return records
    paths = [bare_name(record.name).split("/")[:-1] for record in records]
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
    words = ["".join(path[depth : depth + 1]) for path in paths]
    if not SPLIT_NAMES.keys() >= set(words) or len({split_at(x, "") for x in set(words)}) < 2:
        return records
    return [
        r._replace(split=r.split or split_at(x, "")) for r, x in zip(records, words, strict=True)
    ]


def _settle_eval(records: list[Record]) -> list[Record]:
    """`eval` is the test split, as on Hugging Face's hub, unless it stands beside `test` alone."""
    splits = {record.split for record in records}
    if EVAL not in splits:
        return records
    meant = "val" if "test" in splits and "val" not in splits else "test"
    return [r._replace(split=meant) if r.split == EVAL else r for r in records]


def _without_marks(records: list[Record], home: Path, reading: Reading) -> list[Record]:
    captions = [caption for record in records for caption in record.captions]
    if not (bare := marks.unwrapped(captions)):
        return records
    reading.note("marks", str(home), marks.dropped(sum(caption in bare for caption in captions)))
    return [
        r._replace(captions=reading.captions([bare.get(x, x) for x in r.captions], r.where))
        for r in records
    ]

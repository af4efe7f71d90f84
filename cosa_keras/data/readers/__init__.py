"""Annotation formats. A reader turns one file into records; `load_data` does the rest."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cosa_keras.data.dataset import SPLIT_NAMES
from cosa_keras.data.readers.coco import read_coco
from cosa_keras.data.readers.finding import FORMATS, find_annotations
from cosa_keras.data.readers.flickr import is_token_file, read_tokens, with_lists
from cosa_keras.data.readers.json_lines import read_json_lines, read_json_list
from cosa_keras.data.readers.karpathy import read_karpathy
from cosa_keras.data.readers.record import Reading, Record, clean_name
from cosa_keras.data.readers.sidecars import read_sidecars
from cosa_keras.data.readers.table import read_table
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import parse_json, read_text
from cosa_keras.vision.photo_files import bare_name


def read_records(data: Path, reading: Reading) -> tuple[list[Record], Path]:
    """The photos of a file or folder, and the file or folder that their names start from."""
    files = find_annotations(data)
    reading.files += files
    records = [r._replace(name=clean_name(r.name)) for r in _read(files[0], reading)]
    if len(files) > 1:
        records = _under(files[0].parent.name, records)
        for file in files[1:]:
            records += _under(file.parent.name, _read(file, reading))
    home = files[0] if len(files) == 1 else data
    if not records:
        causes = "".join(f" {problem}." for problem in reading.problems[:1])
        raise CosaError(f"{home} lists no photos.{causes}")
    ids = Counter((str(record.id), record.split) for record in records)
    if repeated := [key for (key, _), count in ids.items() if count > 1]:
        raise CosaError(f"{home}: several photos have the same id ({first_few(repeated)}).")
    return _split_by_folder(records), home


def _read(file: Path, reading: Reading) -> Iterable[Record]:
    if file.is_dir():
        return read_sidecars(file, reading)
    text, suffix = read_text(file, reading.encoding), file.suffix.lower()
    if suffix == ".json":
        return _read_json(file, text, reading)
    # Not `splitlines`, which also breaks at characters that a caption may hold.
    lines = [line + "\n" for line in text.split("\n")]
    if suffix in (".jsonl", ".ndjson"):
        return read_json_lines(file, lines, reading)
    tokens = not reading.delimiter and is_token_file(lines)
    return with_lists(file, (read_tokens if tokens else read_table)(file, lines, reading), reading)


def _read_json(file: Path, text: str, reading: Reading) -> Iterable[Record]:
    content = parse_json(text, file)
    if isinstance(content, list) and content:
        return read_json_list(file, content, reading)
    images = content.get("images") if isinstance(content, dict) else None
    if not isinstance(images, list) or not all(isinstance(image, dict) for image in images):
        raise CosaError(f"{file} has no list of `images`. Expected {FORMATS}.")
    karpathy = any("sentences" in image for image in images[:1])
    return (read_karpathy if karpathy else read_coco)(file, content, reading)


def _under(folder: str, records: Iterable[Record]) -> list[Record]:
    return [r._replace(id=f"{folder}/{r.name}", name=f"{folder}/{r.name}") for r in records]


def _split_by_folder(records: list[Record]) -> list[Record]:
    """Folders such as `train/` and `test/` are splits, if all photos are in two or more of them."""
    splits = [
        SPLIT_NAMES.get(bare_name(record.name).rpartition("/")[0].split("/")[0])
        for record in records
    ]
    if None in splits or len(set(splits)) < 2:
        return records
    return [r._replace(split=r.split or split) for r, split in zip(records, splits, strict=True)]

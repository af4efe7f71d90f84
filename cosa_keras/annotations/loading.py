"""From annotations to a data set: finding the photos, and settling the splits."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.locating import best_folder, likely_folders, locate
from cosa_keras.annotations.problems import Problem, summarised
from cosa_keras.annotations.readers import read_records
from cosa_keras.annotations.record import Reading, Record, Taken, by_photo, clean_name
from cosa_keras.annotations.splitting import settle_splits
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike, cache_root
from cosa_keras.photos.files import is_debris, is_photo_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """A data set, the annotation `files` and photo `folders` behind it, and what reading met."""

    data: Dataset
    files: list[Path]
    folders: list[Path]
    problems: list[Problem]
    columns: Sequence[Taken] = ()


def load_data(
    data: PathLike,
    *,
    images: PathLike | None = None,
    val_data: PathLike | None = None,
    val_images: PathLike | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    image_column: str | None = None,
    caption_columns: Sequence[str] = (),
    split_column: str | None = None,
    sheet: str | None = None,
    cache: PathLike | None = None,
) -> Dataset:
    """Read photos' captions, in any format of `docs/data.md`.

    The columns that are taken, and whatever is left out, are logged.

    Args:
        data: An annotation file, a folder that holds one, or a folder of photos and `.txt` files.
        images: The photo folder, if it isn't beside the annotations.
        val_data: A second annotation file, all of which is the validation split. Photos of
            `data` with no split of their own are then all for training.
        val_images: The photo folder of `val_data`; `images` by default.
        seed: Seeds the split of photos that have none: 80% train, 10% val, 10% test.
        encoding: Of the annotations, if it isn't UTF-8.
        delimiter: Of a table, if it is none of comma, semicolon, tab and `|`.
        image_column, caption_columns, split_column: Their names, or numbers from 1, where
            others could be meant. `split_column="none"` takes no column for the split.
        sheet: Of a workbook in which several could be meant.
        cache: Where the photos inside Parquet files are unpacked; the feature cache by default.
    """
    loaded = load(
        data,
        images=images,
        val_data=val_data,
        val_images=val_images,
        seed=seed,
        encoding=encoding,
        delimiter=delimiter,
        image_column=image_column,
        caption_columns=caption_columns,
        split_column=split_column,
        sheet=sheet,
        cache=cache,
    )
    for taken in loaded.columns:
        log.info("%s", taken)
    for line in summarised(problem for problem in loaded.problems if problem.kind != "unlisted"):
        log.warning("%s", line)
    return loaded.data


def load(
    data: PathLike,
    *,
    images: PathLike | None = None,
    val_data: PathLike | None = None,
    val_images: PathLike | None = None,
    seed: int = 0,
    cache: PathLike | None = None,
    **options: Any,
) -> Loaded:
    """As `load_data`, with all that it learnt."""
    if isinstance(options.get("caption_columns"), str):
        options["caption_columns"] = [options["caption_columns"]]
    reading = Reading(**options, unpack_to=cache_root(cache) / "photos")
    if val_data is None and val_images is not None:
        raise CosaError("--val-images is the photo folder of --val-data, which was not given.")
    records, folders = _read(data, images, reading)
    if val_data is None:
        names, paths = [r.name for r in records], [_path(r) for r in records]
        splits = settle_splits(names, paths, [record.split for record in records], seed)
        examples = list(map(_example, records, splits))
    else:
        examples = [_example(r, r.split or "train") for r in records if r.split != "val"]
        records, others = _read(val_data, val_images or images, reading)
        examples += [_example(record, "val") for record in records]
        folders = list(dict.fromkeys([*folders, *others]))
    dataset = Dataset(tuple(examples))
    return Loaded(dataset, reading.files, folders, reading.problems, reading.columns)


def _read(
    data: PathLike, images: PathLike | None, reading: Reading
) -> tuple[list[Record], list[Path]]:
    """The records, each with its path; and the photo folder, unless all came out of the file."""
    records, home = read_records(Path(data), reading)
    if images is not None and not Path(images).is_dir():
        raise CosaError(f"The photo folder {images} does not exist.")
    if not (names := [record.name for record in records if record.path is None]):
        return records, []
    folder = best_folder(names, likely_folders(home)) if images is None else Path(images)
    found = dict(zip(names, locate(names, folder), strict=True))
    kept = []
    for record in records:
        if record.path is not None:
            kept.append(record)
        elif _is_stray(name := found[record.name], folder) and record.split is None:
            reading.note("not_a_photo", record.where, f"left out '{name}', which is not a photo")
        else:
            kept.append(record._replace(name=name, path=folder / name))
    by_name = all(record.id == record.name for record in records)
    return _join_spellings(kept) if by_name else kept, [folder]


def _join_spellings(records: list[Record]) -> list[Record]:
    """`IMG_1.JPG`, `img_1.jpg` and `IMG_1` are one photo if they led to one file."""
    spellings = defaultdict(set)
    for record in records:
        spellings[record.name].add(str(record.id))
    if len(spellings) == len(records):
        return records
    on_disk = {clean_name(name): name for name in spellings}
    joined = ((record, on_disk[record.name]) for record in by_photo(records))
    return [
        record._replace(id=name if name in spellings[name] else min(spellings[name]), name=name)
        for record, name in joined
    ]


def _is_stray(name: str, folder: Path) -> bool:
    """Such as `._a.jpg` from a folder's listing, or Flickr8k's `a.jpg.1`, which never existed."""
    path = PurePosixPath(name)
    if "__MACOSX" in path.parts or is_debris(PurePosixPath(path.name)):
        return True
    return (
        is_photo_name(path.stem) and not is_photo_name(name) and not os.path.isfile(folder / name)
    )


def _path(record: Record) -> Path:
    assert record.path is not None
    return record.path


def _example(record: Record, split: str) -> Example:
    captions = tuple(record.captions)
    return Example(record.id, record.name, _path(record), captions, split, record.where)

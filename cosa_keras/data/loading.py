"""From annotations to a data set: finding the photos, and settling the splits."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from cosa_keras.data.dataset import Dataset, Example, seeded_split
from cosa_keras.data.locating import likely_folders, locate
from cosa_keras.data.problems import Problem, summarised
from cosa_keras.data.readers import read_records
from cosa_keras.data.readers.record import Reading, Record
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.vision.photo_files import bare_name, is_debris, is_photo_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """A data set, the annotation `files` and photo `folders` behind it, and what reading met."""

    data: Dataset
    files: list[Path]
    folders: list[Path]
    problems: list[Problem]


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
) -> Dataset:
    """Read photos' captions, in any format of `docs/data.md`. What is left out is logged.

    Args:
        data: An annotation file, a folder that holds one, or a folder of photos and `.txt` files.
        images: The photo folder, if it isn't beside the annotations.
        val_data: A second annotation file, all of which is the validation split. Photos of
            `data` with no split of their own are then all for training.
        val_images: The photo folder of `val_data`; `images` by default.
        seed: Seeds the split of photos that have none: 80% train, 10% val, 10% test.
        encoding: Of the annotations, if it isn't UTF-8.
        delimiter: Of a table, if it is none of comma, semicolon, tab and `|`.
        image_column, caption_columns, split_column: Their names, if they aren't usual ones.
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
        caption_columns=[caption_columns] if isinstance(caption_columns, str) else caption_columns,
        split_column=split_column,
    )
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
    **options: Any,
) -> Loaded:
    """As `load_data`, with all that it learnt."""
    reading = Reading(**options)
    if val_data is None and val_images is not None:
        raise CosaError("--val-images is the photo folder of --val-data, which was not given.")
    records, folder = _read(data, images, reading)
    folders = [folder]
    if val_data is None:
        # Where the file gives some photos a split, the others must not swell its test set.
        rest = "train" if any(record.split for record in records) else None
        examples = [
            _example(r, folder, r.split or rest or seeded_split(bare_name(r.name), seed))
            for r in records
        ]
    else:
        examples = [_example(r, folder, r.split or "train") for r in records if r.split != "val"]
        records, folder = _read(val_data, val_images or images, reading)
        examples += [_example(record, folder, "val") for record in records]
        folders = list(dict.fromkeys([*folders, folder]))
    return Loaded(Dataset(tuple(examples)), reading.files, folders, reading.problems)


def _read(data: PathLike, images: PathLike | None, reading: Reading) -> tuple[list[Record], Path]:
    records, home = read_records(Path(data), reading)
    if images is not None and not Path(images).is_dir():
        raise CosaError(f"The photo folder {images} does not exist.")
    folders = likely_folders(home) if images is None else [Path(images)]
    folder, names = locate([record.name for record in records], folders)
    kept = []
    for record, name in zip(records, names, strict=True):
        if record.split is None and _is_stray(name, folder):
            reading.note("not_a_photo", record.where, f"left out '{name}', which is not a photo")
        else:
            kept.append(record._replace(name=name))
    return kept, folder


def _is_stray(name: str, folder: Path) -> bool:
    """Such as `._a.jpg` from a folder's listing, or Flickr8k's `a.jpg.1`, which never existed."""
    path = PurePosixPath(name)
    if "__MACOSX" in path.parts or is_debris(PurePosixPath(path.name)):
        return True
    return (
        is_photo_name(path.stem) and not is_photo_name(name) and not os.path.isfile(folder / name)
    )


def _example(record: Record, folder: Path, split: str) -> Example:
    path = folder / record.name
    return Example(record.id, record.name, path, tuple(record.captions), split, record.where)

"""From an annotation file to a data set: finding the photos, and settling the splits."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cosa_keras.data.dataset import Dataset, Example, seeded_split
from cosa_keras.data.readers import find_annotations, read_records
from cosa_keras.data.readers.record import Record
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import PathLike

_PHOTO_FOLDERS = ("images", "Images", "photos", "Flicker8k_Dataset", "Flickr8k_Dataset")

log = logging.getLogger(__name__)


def load_data(
    data: PathLike,
    *,
    images: PathLike | None = None,
    val_data: PathLike | None = None,
    val_images: PathLike | None = None,
    seed: int = 0,
) -> Dataset:
    """Read COCO caption JSON, Karpathy JSON or Flickr8k.

    Args:
        data: An annotation file, or a folder that holds one.
        images: The photo folder, if it isn't beside the annotations.
        val_data: A second annotation file, all of which is the validation split. Photos of
            `data` with no split of their own are then all for training.
        val_images: The photo folder of `val_data`; `images` by default.
        seed: Seeds the split of photos that have none: 80% train, 10% val, 10% test.
    """
    records, folder = _read(data, images)
    if val_data is None:
        if val_images is not None:
            raise CosaError("--val-images is the photo folder of --val-data, which was not given.")
        return Dataset(
            tuple(_example(r, folder, r.split or seeded_split(r.name, seed)) for r in records)
        )
    first = [_example(r, folder, r.split or "train") for r in records if r.split != "val"]
    records, folder = _read(val_data, val_images or images)
    return Dataset((*first, *(_example(record, folder, "val") for record in records)))


def _read(data: PathLike, images: PathLike | None) -> tuple[list[Record], Path]:
    file = find_annotations(Path(data))
    records = [
        record._replace(name=PurePosixPath(record.name.replace("\\", "/")).as_posix())
        for record in read_records(file)
    ]
    empty = [record.name for record in records for text in record.captions if not text.strip()]
    if empty:
        log.warning("%s: left out %d empty captions, of %s.", file, len(empty), first_few(empty))
    if images is None:
        return records, _photo_folder(file, records)
    if not Path(images).is_dir():
        raise CosaError(f"The photo folder {images} does not exist.")
    return records, Path(images)


def _photo_folder(file: Path, records: Sequence[Record]) -> Path:
    """Of the usual places beside the annotations, the one with the most of a sample's photos."""
    names = ("", *_PHOTO_FOLDERS, file.stem.removeprefix("captions_"))
    folders = [
        base / name for base in (file.parent, file.resolve().parent.parent) for name in names
    ]
    sample = records[:: max(1, len(records) // 50)]
    return max(folders, key=lambda folder: sum(os.path.isfile(folder / r.name) for r in sample))


def _example(record: Record, folder: Path, split: str) -> Example:
    captions = tuple(" ".join(text.split()) for text in record.captions if text.strip())
    return Example(record.id, record.name, folder / record.name, captions, split)

"""The three kinds of album, laid out as the README asks, and new photos to score them on."""

import csv
import shutil
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from cosa_keras import load_data
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.scenes import write_scenes
from study.albums.charts import charts

KINDS = ("flickr8k", "scenes", "charts")
SMALL, LARGE, NEW = 120, 1200, 300


def photos_of(kind: str, flickr8k: Path, folder: Path) -> Dataset:
    """What is drawn goes into `folder`."""
    if kind == "flickr8k":
        return load_data(flickr8k)
    if kind == "scenes":
        return load_data(write_scenes(folder, LARGE, NEW))
    folder.mkdir(parents=True, exist_ok=True)
    splits, examples = ["val"] * NEW + ["test"] * NEW + ["train"] * LARGE, []
    for number, (image, captions) in enumerate(islice(charts(seed=0), len(splits))):
        if not (path := folder / f"{number:04}.png").exists():
            image.save(path)
        examples.append(Example(number, path.name, path, tuple(captions), splits[number]))
    return Dataset(tuple(examples))


def write_album(folder: Path, photos: Sequence[Example], captions: int | None = None) -> Path:
    """With each photo's first so many `captions`. A folder that has its table is left alone."""
    if not (table := folder / "captions.csv").exists():
        (folder / "images").mkdir(parents=True, exist_ok=True)
        for photo in photos:
            shutil.copyfile(photo.path, folder / "images" / photo.path.name)
        rows = [(x.path.name, text) for x in photos for text in x.captions[:captions]]
        with table.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("image", "caption"), *rows])
    return folder

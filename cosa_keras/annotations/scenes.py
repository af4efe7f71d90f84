"""Drawn scenes of coloured shapes, with captions: a data set that needs no download."""

import itertools
import os
import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

from cosa_keras.errors import CosaError
from cosa_keras.outputs import json_text, scratch
from cosa_keras.photos.reading import encode_photo

COLOURS = {
    "red": (220, 40, 40),
    "green": (40, 160, 60),
    "blue": (40, 80, 220),
    "yellow": (240, 200, 30),
    "purple": (150, 50, 180),
}
SHAPES = ("circle", "square", "triangle", "cross")
PLACES = (
    *("at the top left", "at the top", "at the top right"),
    *("on the left", "in the middle", "on the right"),
    *("at the bottom left", "at the bottom", "at the bottom right"),
)
_GRID, _CELL = 3, 32
_OPENINGS = ("", "there is ", "a picture of ", "the picture shows ")
_CAPTIONS_A_SCENE = 3


class Thing(NamedTuple):
    place: int
    colour: str
    shape: str


def write_scenes(folder: Path, train: int = 1500, held_out: int = 100, seed: int = 0) -> Path:
    """Draw scenes into `folder`, and return their annotation file, in Karpathy's format.

    No two scenes have the same things in the same places, so `val` and `test` are unseen.
    """
    chance = random.Random(seed)
    splits = ["val"] * held_out + ["test"] * held_out + ["train"] * train
    images, files = [], {}
    for number, (split, scene) in enumerate(zip(splits, _scenes(len(splits), chance), strict=True)):
        name = f"{split}-{number:04d}.png"
        files[folder / "images" / name] = encode_photo(draw_scene(scene, chance), "PNG")
        sentences = [{"raw": _describe(scene, chance)} for _ in range(_CAPTIONS_A_SCENE)]
        images.append({"imgid": number, "filename": name, "split": split, "sentences": sentences})
    files[folder / "dataset.json"] = json_text({"images": images}).encode()
    _complete(folder, files)
    return folder / "dataset.json"


def _complete(folder: Path, files: dict[Path, bytes]) -> None:
    """Write those that are missing. The scenes are always the same, so they need no receipts."""
    missing = {path: content for path, content in files.items() if not os.path.lexists(path)}
    for path in files.keys() - missing:
        if not (path.is_file() and path.read_bytes() == files[path]):
            raise CosaError(f"{path} exists, and is not the demo's. Choose another --out.")
    with scratch(folder) as hidden:
        (folder / "images").mkdir(exist_ok=True)
        for path, content in missing.items():
            (hidden / path.name).write_bytes(content)
            (hidden / path.name).replace(path)


def draw_scene(scene: tuple[Thing, ...], chance: random.Random) -> Image.Image:
    image = Image.new("RGB", (_GRID * _CELL,) * 2, "white")
    pen = ImageDraw.Draw(image)
    for thing in scene:
        row, column = divmod(thing.place, _GRID)
        x, y = (_CELL * (at + 0.5) + chance.uniform(-2, 2) for at in (column, row))
        radius, colour = chance.uniform(11, 13), COLOURS[thing.colour]
        if thing.shape == "circle":
            pen.circle((x, y), radius, colour)
        elif thing.shape == "square":
            pen.rectangle((x - radius, y - radius, x + radius, y + radius), colour)
        elif thing.shape == "triangle":
            pen.polygon(
                [(x, y - radius), (x + radius, y + radius), (x - radius, y + radius)], colour
            )
        else:
            pen.line((x - radius, y, x + radius, y), colour, width=6)
            pen.line((x, y - radius, x, y + radius), colour, width=6)
    return image


def _scenes(count: int, chance: random.Random) -> list[tuple[Thing, ...]]:
    """All scenes of one thing that fit in a tenth of `count`, and the rest of two."""
    things = [Thing(*parts) for parts in itertools.product(range(len(PLACES)), COLOURS, SHAPES)]
    pairs = [pair for pair in itertools.combinations(things, 2) if pair[0].place != pair[1].place]
    singles = chance.sample(things, min(len(things), count // 10))
    scenes: list[tuple[Thing, ...]] = [(thing,) for thing in singles]
    scenes += chance.sample(pairs, count - len(scenes))
    chance.shuffle(scenes)
    return scenes


def _describe(scene: tuple[Thing, ...], chance: random.Random) -> str:
    """Things are named in reading order, with their places or with how they stand to each other."""
    names = [f"a {thing.colour} {thing.shape}" for thing in scene]
    if len(scene) == 2 and chance.random() < 0.4:
        same_row = scene[0].place // _GRID == scene[1].place // _GRID
        text = f"{names[0]} {'to the left of' if same_row else 'above'} {names[1]}"
    else:
        text = " and ".join(
            f"{n} {PLACES[thing.place]}" for n, thing in zip(names, scene, strict=True)
        )
    return f"{chance.choice(_OPENINGS)}{text}.".capitalize()

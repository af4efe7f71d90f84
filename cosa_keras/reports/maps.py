"""Attention as a layer to lay over the photo: heat for a grid, and boxes for objects."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from cosa_keras.errors import CosaError
from cosa_keras.inference.results import Explanation
from cosa_keras.photos.reading import InMemory, PhotoError, read_photo

# Red, green, blue and opacity: the photo is darkened where there is no attention.
_IGNORED, _WARM, _HOT = (0, 0, 30, 190), (255, 90, 0, 70), (255, 210, 0, 45)
_STRONGEST_BOX = (255, 0, 0, 255)
_LARGEST_FRACTION = 2  # Boxes that reach further are in pixels.


class Map(NamedTuple):
    """One attention over one word. `peak` is its largest weight."""

    symbol: str
    peak: float
    layer: Image.Image


def read_picture(path: str | Path | InMemory, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The upright photo with its longer side at `side` pixels, and its own size."""
    photo = Image.fromarray(read_photo(Path(path) if isinstance(path, str) else path))
    width, height = (max(1, round(x * side / max(photo.size))) for x in photo.size)
    return photo.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3), photo.size


def thumbnail(path: Path, side: int) -> Image.Image | None:
    try:
        return read_picture(path, side)[0]
    except PhotoError:  # Imported features and result files come without photos.
        return None


def draw_maps(explanation: Explanation, side: int) -> tuple[Image.Image, list[list[Map]]]:
    """The photo, and each word's maps at the same size. A word's maps share one scale."""
    picture, size = read_picture(explanation.in_memory or explanation.image, side)
    boxes = _fractions(explanation, size) * (picture.size * 2)
    kinds = {"\N{GREEK SMALL LETTER ALPHA}": explanation.attention}
    if explanation.refined is not None:
        kinds["\N{GREEK SMALL LETTER BETA}"] = explanation.refined

    def layer(strength: np.ndarray) -> Image.Image:
        if explanation.grid:
            return _heat(strength.reshape(explanation.grid, -1), picture.size)
        return _boxes(strength, boxes, picture.size)

    return picture, [
        [
            Map(symbol, float(weights.max()), layer(weights / word.max()))
            for symbol, weights in zip(kinds, word, strict=True)
        ]
        for word in np.stack(list(kinds.values()), axis=1)
    ]


def _fractions(explanation: Explanation, size: tuple[int, int]) -> np.ndarray:
    boxes = explanation.boxes
    if not np.isfinite(boxes).all():
        raise CosaError(
            f"The features of {explanation.image} were imported without boxes, "
            "so there is nowhere to draw the attention."
        )
    if boxes.max() > _LARGEST_FRACTION:
        boxes = boxes / (size * 2)
    return boxes.clip(0, 1)


def _heat(cells: np.ndarray, size: tuple[int, int]) -> Image.Image:
    smooth = Image.fromarray(cells.astype("float32")).resize(size, Image.Resampling.BICUBIC)
    return _coloured(np.asarray(smooth))


def _boxes(strength: np.ndarray, boxes: np.ndarray, size: tuple[int, int]) -> Image.Image:
    plane = Image.new("F", size)
    corners = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4).tolist()
    for region in strength.argsort():  # The stronger box wins where two overlap.
        ImageDraw.Draw(plane).rectangle(corners[region], float(strength[region]))
    layer = _coloured(np.asarray(plane))
    ImageDraw.Draw(layer).rectangle(corners[strength.argmax()], outline=_STRONGEST_BOX, width=2)
    return layer


def _coloured(strength: np.ndarray) -> Image.Image:
    levels = np.linspace(0, 1, 256)
    channels = zip(_IGNORED, _WARM, _HOT, strict=True)
    palette = np.stack([np.interp(levels, (0, 0.6, 1), x) for x in channels], -1).astype("uint8")
    return Image.fromarray(palette[(255 * strength.clip(0, 1)).astype("uint8")])

"""One image's regions from a file, checked before they are loaded."""

import math
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from cosa_keras import limits
from cosa_keras.encoders.regions import Regions, grid_boxes

FEATURES = ("features", "feat", "feats", "x", "image_features", "att_feats", "arr_0")
BOXES = ("boxes", "bbox", "bboxes", "box", "image_bb")
COUNTS = ("num_boxes", "num_bbox", "num_regions")
WIDTHS, HEIGHTS = ("image_w", "img_w", "width"), ("image_h", "img_h", "height")


class Entry(NamedTuple):
    key: str
    regions: Regions
    where: str


class Unreadable(NamedTuple):
    message: str


def named(arrays: Container[str], names: Sequence[str]) -> str | None:
    return next((name for name in names if name in arrays), None)


def shape_problem(shape: Sequence[int]) -> str | None:
    """A grid, [rows, columns, width], is as many regions; a single vector is one."""
    if not shape or not math.prod(shape):
        return f"expected features of [regions, width], and found the shape {tuple(shape)}"
    if len(shape) > 2 and shape[-3] > shape[-2] == shape[-1]:
        return f"the shape {tuple(shape)} has its channels first; save them last"
    if (regions := math.prod(shape[:-1])) > limits.REGIONS:
        return f"{regions:,} regions, as {tuple(shape)}, are over the limit of {limits.REGIONS:,}"
    if shape[-1] > limits.FEATURE_WIDTH:
        return f"a width of {shape[-1]:,} is over the limit of {limits.FEATURE_WIDTH:,}"
    return None


def entry(
    key: str,
    where: str,
    features: Any,
    boxes: Any = None,
    size: Sequence[Any] | None = None,
    count: Any = None,
) -> Entry | Unreadable:
    """The arrays may still be on disk.

    `size` is the image's width and height, and regions past the first `count` are padding.
    """
    try:
        values = _features(features)
        real = len(values) if count is None or count.size != 1 else int(np.asarray(count).item())
        if not 1 <= real <= len(values):
            raise ValueError(f"{real} regions are counted, and {len(values)} are there")
        grid = [side for side in features.shape[:-1] if side > 1]
        if boxes is None and len(grid) == 2:
            boxes = grid_boxes(*grid)
        return Entry(key, Regions(values[:real], _boxes(boxes, len(values), size)[:real]), where)
    except ValueError as error:
        return Unreadable(f"{where}: {error}")


def _features(array: Any) -> np.ndarray:
    if problem := shape_problem(array.shape or ()):
        raise ValueError(problem)
    return _halved(array, "features").reshape(-1, array.shape[-1])


def _boxes(array: Any, regions: int, size: Sequence[Any] | None) -> np.ndarray:
    if array is None:
        return np.full((regions, 4), np.nan, "float16")
    # Some files add a box's area or score after its corners.
    if not array.shape or math.prod(array.shape[:-1]) != regions or not 4 <= array.shape[-1] <= 8:
        raise ValueError(f"{regions} regions need boxes of [{regions}, 4], not {array.shape}")
    boxes = np.asarray(array).reshape(regions, -1)[:, :4]
    if size is not None and _halved(boxes, "boxes").max() > 1.5:  # Pixels, and not fractions.
        sides = np.array([np.asarray(side).item() for side in size], "float64")
        if not (sides > 0).all():
            raise ValueError(f"the image's size must be above 0, and is {sides.tolist()}")
        boxes = boxes / np.tile(sides, 2)
    return _halved(boxes, "boxes")


def _halved(array: Any, what: str) -> np.ndarray:
    if array.dtype.kind not in "fiu":
        raise ValueError(f"the {what} are not numbers, but {array.dtype}")
    with np.errstate(all="ignore"):
        values = np.array(array).astype("float16")
    if not np.isfinite(values).all():
        raise ValueError(f"the {what} hold NaN, infinity, or a number past float16's 65,504")
    return values

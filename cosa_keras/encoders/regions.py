"""What an encoder gives for one photo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cosa_keras.errors import CosaError


class Regions(NamedTuple):
    """`features` [regions, width], and `boxes` [regions, 4]: left, top, right and bottom."""

    features: np.ndarray
    boxes: np.ndarray


def checked_regions(
    encoder: str, features: np.ndarray, mask: np.ndarray, boxes: np.ndarray
) -> list[Regions]:
    """A batch as that encoder gave it, for each photo, in the float16 that the store keeps."""
    with np.errstate(over="ignore"):
        features = features.astype("float16")
    if not (np.isfinite(features).all() and np.isfinite(boxes).all()):
        raise CosaError(
            f"The encoder {encoder} gave features that are NaN, or too large for float16. "
            "Check its weights and its preprocessing."
        )
    return [Regions(x[real], at[real]) for x, real, at in zip(features, mask, boxes, strict=True)]


def grid_boxes(rows: int, columns: int) -> np.ndarray:
    """The cells of a grid over the whole photo, row by row."""
    top, left = np.divmod(np.arange(rows * columns), columns)
    return np.stack([left / columns, top / rows, (left + 1) / columns, (top + 1) / rows], axis=-1)


def padded(rows: Sequence[np.ndarray], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Several photos' features as [batch, regions, width], and their mask [batch, regions].

    Padding goes up to a multiple of 16 regions, or the `most` that any photo has: few shapes mean
    few compilations, and a grid gets no padding.
    """
    counts = np.array([len(row) for row in rows])
    mask = np.arange(min(-(-counts.max() // 16) * 16, most)) < counts[:, None]
    features = np.zeros((*mask.shape, rows[0].shape[1]), "float16")
    for place, row in zip(features, rows, strict=True):
        place[: len(row)] = row
    return features, mask

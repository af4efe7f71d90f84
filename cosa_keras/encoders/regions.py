"""What an encoder gives for one photo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Regions(NamedTuple):
    """`features` [regions, width], and `boxes` [regions, 4]: left, top, right and bottom."""

    features: np.ndarray
    boxes: np.ndarray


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

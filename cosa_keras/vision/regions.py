"""What an encoder gives for one photo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Regions(NamedTuple):
    """`features` [regions, width], and `boxes` [regions, 4]: left, top, right and bottom."""

    features: np.ndarray
    boxes: np.ndarray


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

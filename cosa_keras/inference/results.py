"""What captioning takes and gives, with a local model or a server."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cosa_keras.files import PathLike

Photos = PathLike | Iterable[PathLike]


def names_of(photos: Photos) -> Iterator[str]:
    several = [photos] if isinstance(photos, str | os.PathLike) else photos
    return (os.fspath(photo) for photo in several)


@dataclass(frozen=True)
class Caption:
    """A photo's `caption` with its `log_prob`, or the `error` that prevented one.

    `finished` is False if the caption was cut off at the maximum length. `confidence`, from 0 to
    1, is the geometric mean of the probabilities of its words and its end, but for words that
    the caller asked for.
    """

    image: str
    caption: str = ""
    log_prob: float = float("-inf")
    finished: bool = False
    error: str | None = None
    confidence: float = 0.0


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where a model looked for each word of its caption.

    Attributes:
        image: The photo's path.
        caption: Its caption.
        words: The caption, word by word.
        attention: alpha, [words, regions].
        refined: CoSA-Net's beta, [words, regions]; None for a model that does not refine.
        boxes: Left, top, right and bottom, [regions, 4], as fractions of the upright photo.
            Imported features may have them in pixels, or as NaN.
        grid: Regions along each side of the photo, row by row; 0 if they are objects.
        statistics: The other entries of `Cell.observe`, [words] each.
    """

    image: str
    caption: str
    words: tuple[str, ...]
    attention: np.ndarray
    refined: np.ndarray | None
    boxes: np.ndarray
    grid: int
    statistics: dict[str, np.ndarray]

"""What captioning gives, with a local model or a server."""

from dataclasses import dataclass, field

import numpy as np

from cosa_keras.photos.reading import InMemory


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
    """Where a model looked for each word of a caption, and how likely it found the word.

    Attributes:
        image: The photo's path, or `<photo 0>` for one in memory.
        caption: The model's caption, or the one that was given.
        words: The caption, word by word.
        attention: alpha, [words, regions].
        refined: CoSA-Net's beta, [words, regions]; None for a model that does not refine.
        boxes: Left, top, right and bottom, [regions, 4], as fractions of the upright photo.
            Imported features may have them in pixels, or as NaN.
        grid: Regions along each side of the photo, row by row; 0 if they are objects.
        statistics: The other entries of `Cell.observe`, [words] each.
        probabilities: Of each word, given those before it; 0 for one that the model lacks.
        runners_up: At each word, the likeliest others with their probabilities, in order. The
            empty one is the end of the caption.
        unknown: The words of a given caption that the model lacks.
        in_memory: The photo itself, if it has no path to be drawn from.
    """

    image: str
    caption: str
    words: tuple[str, ...]
    attention: np.ndarray
    refined: np.ndarray | None
    boxes: np.ndarray
    grid: int
    statistics: dict[str, np.ndarray]
    probabilities: tuple[float, ...] = ()
    runners_up: tuple[dict[str, float], ...] = ()
    unknown: tuple[str, ...] = ()
    in_memory: InMemory | None = field(default=None, kw_only=True)

"""All the scores of a set of captions."""

import logging
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.metrics.bleu import bleu, bleu_counts
from cosa_keras.metrics.cider import cider_d
from cosa_keras.metrics.ngrams import Comparison
from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.metrics.rouge import rouge_l
from cosa_keras.text.scripts import is_unspaced
from cosa_keras.version import __version__

NAMES = ("BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "ROUGE-L", "CIDEr-D")
_FEW_PHOTOS = 50

log = logging.getLogger(__name__)


def warn_if_few(photos: int) -> None:
    if photos < _FEW_PHOTOS:
        log.warning(
            "Scores on only %d photos are mostly luck, and compare with no other set's. "
            "Read the captions too.",
            photos,
        )


def score(captions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Any]:
    """`BLEU-1` to `BLEU-4`, `ROUGE-L` and `CIDEr-D`, times 100, and a `signature` of the method.

    Args:
        captions: One for each image.
        references: Each image's reference captions, in the same order.
    """
    scored = Scored(captions, references)
    return {**scored.overall(), "signature": scored.signature}


class Scored:
    """Captions' `statistics`, a row an image. The scores of any images follow from their sum."""

    def __init__(self, captions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        _check(captions, references)
        self.ours = [ptb_tokens(caption) for caption in captions]
        self.theirs = [[ptb_tokens(reference) for reference in image] for image in references]
        texts = Comparison(self.ours, self.theirs)
        rouge = np.fromiter(map(rouge_l, self.ours, self.theirs), float)
        means = [rouge, cider_d(texts), np.ones(texts.images)]
        self.statistics = np.column_stack([bleu_counts(texts), *means])
        fewest, most = min(map(len, references)), max(map(len, references))
        each = fewest if fewest == most else f"{fewest}-{most}"
        words = {word for text in chain(self.ours, *self.theirs) for word in text}
        tokens = "ptb+char" if any(map(is_unspaced, words)) else "ptb"
        self.signature = f"tok:{tokens}|images:{len(captions)}|refs:{each}|cosa-keras:{__version__}"

    def overall(self) -> dict[str, float]:
        return dict(zip(NAMES, from_sums(self.statistics.sum(axis=0)).tolist(), strict=True))

    def each(self) -> list[dict[str, float]]:
        return [dict(zip(NAMES, row, strict=True)) for row in from_sums(self.statistics).tolist()]


def from_sums(sums: np.ndarray) -> np.ndarray:
    """The scores in the order of `NAMES`, [..., 6], from sums of rows of `statistics`."""
    counts, totals, images = np.split(sums, [-3, -1], axis=-1)
    return np.asarray(100 * np.concatenate([bleu(counts), totals / images], axis=-1))


def _check(captions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    if len(captions) != len(references):
        raise CosaError(
            f"Got {len(captions)} captions, but references of {len(references)} images."
        )
    if len(captions) < 2:
        raise CosaError(
            "Scoring needs two or more images: CIDEr-D weighs a word by how few images have it, "
            "so a single image always scores 0."
        )
    if any(isinstance(image, str) or not image for image in references):
        raise CosaError("`references` must hold a list of one or more captions for each image.")

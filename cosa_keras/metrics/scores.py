"""All the scores of a set of captions."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from cosa_keras.errors import CosaError
from cosa_keras.metrics.bleu import bleu, bleu_counts
from cosa_keras.metrics.cider import cider_d
from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.metrics.rouge import rouge_l
from cosa_keras.version import __version__


def score(captions: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Any]:
    """`BLEU-1` to `BLEU-4`, `ROUGE-L` and `CIDEr-D`, times 100, and a `signature` of the method.

    Args:
        captions: One for each image.
        references: Each image's reference captions, in the same order.
    """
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
    ours = [ptb_tokens(caption) for caption in captions]
    theirs = [[ptb_tokens(reference) for reference in image] for image in references]
    bleus = bleu(list(map(bleu_counts, ours, theirs)))
    fewest, most = min(map(len, references)), max(map(len, references))
    each = fewest if fewest == most else f"{fewest}-{most}"
    return {
        **{f"BLEU-{order}": 100 * value for order, value in enumerate(bleus, 1)},
        "ROUGE-L": 100 * fmean(map(rouge_l, ours, theirs)),
        "CIDEr-D": 100 * fmean(cider_d(ours, theirs)),
        "signature": f"tok:ptb|images:{len(captions)}|refs:{each}|cosa-keras:{__version__}",
    }

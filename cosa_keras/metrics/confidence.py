"""Whether a model's confidence tells its bad captions from its good ones."""

from collections.abc import Sequence

import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.metrics.faults import Finding
from cosa_keras.metrics.scores import Scored


def cider_by_confidence(scored: Scored, confidences: Sequence[float]) -> tuple[float, float] | None:
    """CIDEr-D of the least confident tenth of the captions, and of the rest.

    Both weigh words by all the references. None if there is no such tenth: there are fewer than
    ten captions, or all are as confident.
    """
    each = np.array([photo["CIDEr-D"] for photo in scored.each()])
    if len(confidences) != len(each):
        raise CosaError(f"Got {len(each)} captions, but {len(confidences)} confidences.")
    if len(each) < 10 or min(confidences) == max(confidences):
        return None
    unsure, rest = np.split(each[np.argsort(confidences, kind="stable")], [len(each) // 10])
    return float(unsure.mean()), float(rest.mean())


def doubts(scored: Scored, confidences: Sequence[float]) -> list[Finding]:
    """One finding, or none."""
    if (both := cider_by_confidence(scored, confidences)) is None:
        return []
    unsure, rest = both
    remark = f"CIDEr-D of the least confident tenth; of the rest, {rest:.1f}"
    figures = {"CIDEr-D_least_confident": unsure, "CIDEr-D_rest": rest}
    return [Finding("unsure", unsure, remark, figures, [{"confidence": x} for x in confidences])]

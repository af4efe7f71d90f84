"""Captioning and scoring one split."""

import logging
from pathlib import Path
from typing import Any

from cosa_keras.captioner import Captioner
from cosa_keras.data.dataset import Dataset
from cosa_keras.data.extraction import extract
from cosa_keras.data.results import write_results
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.metrics.scores import score

log = logging.getLogger(__name__)


def evaluate(
    captioner: Captioner,
    data: Dataset,
    results: Path,
    *,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> dict[str, Any]:
    """Write the COCO result file, then score the photos that have references, if any do."""
    features = extract(data, captioner.encoder, cache=cache, skip_bad=skip_bad)
    captions = [result.caption for result in captioner.caption_features(features)]
    write_results(results, features.data, captions)
    log.info("Wrote %d captions to %s", len(captions), results)
    pairs = [(c, e.captions) for c, e in zip(captions, features.data, strict=True) if e.captions]
    if len(pairs) < len(captions):
        log.warning("%d photos have no references and are not scored.", len(captions) - len(pairs))
    if len(pairs) == 1:
        raise CosaError(
            "The split has one photo with references, and scoring needs two or more. "
            "Choose another --split, or add photos."
        )
    return score(*zip(*pairs, strict=True)) if pairs else {}

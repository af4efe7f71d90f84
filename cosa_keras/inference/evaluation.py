"""Captioning one split."""

import logging
from dataclasses import replace

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.result_files import write_results
from cosa_keras.errors import CosaError
from cosa_keras.features.extraction import extract
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.inference.captioner import Captioner
from cosa_keras.inference.results import Caption
from cosa_keras.outputs import Output

log = logging.getLogger(__name__)


def caption_split(
    captioner: Captioner,
    data: Dataset,
    results: Output | None,
    *,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> tuple[FeatureSet, list[Caption]]:
    """Write any COCO result file. Returns the photos that can be scored, and their captions."""
    features = extract(
        data, captioner.encoder, cache=cache, skip_bad=skip_bad, float32=captioner.float32
    )
    captions = captioner.caption_features(features)
    if results is not None:
        write_results(results, features.data, [x.caption for x in captions])
        log.info("Wrote %d captions to %s", len(captions), results.path)
    pairs = [(e, c) for e, c in zip(features.data, captions, strict=True) if e.captions]
    if len(pairs) < len(captions):
        log.warning("%d photos have no references and are not scored.", len(captions) - len(pairs))
    if len(pairs) == 1:
        raise CosaError(
            "The split has one photo with references, and scoring needs two or more. "
            "Choose another --split, or add photos."
        )
    scorable = replace(features, data=Dataset(tuple(example for example, _ in pairs)))
    return scorable, [caption for _, caption in pairs]

"""Photos to sentences."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import tensorflow as tf

from cosa_keras.data.features import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.hardware import gpu_names
from cosa_keras.models.loading import load_model
from cosa_keras.progress import progress_bar
from cosa_keras.vision.encoder import Encoder, encoder_for
from cosa_keras.vision.photos import PhotoError

_BEAMS_A_BATCH = 96


@dataclass(frozen=True)
class Caption:
    """A photo's `caption` with its `log_prob`, or the `error` that prevented one.

    `finished` is False if the caption was cut off at the maximum length.
    """

    image: str
    caption: str = ""
    log_prob: float = float("-inf")
    finished: bool = False
    error: str | None = None


class Captioner:
    """A model joined with its encoder.

    Args:
        model: A `CaptionModel`, its `.keras` file, or its run folder.
        encoder: A loaded encoder or a local folder of its weights. By default it is found from
            the model. Any other than the one that the model was trained with is refused.
        beam: Overrides the model's beam size.
    """

    def __init__(
        self,
        model: CaptionModel | PathLike,
        encoder: Encoder | PathLike | None = None,
        *,
        beam: int | None = None,
    ) -> None:
        self.model = model if isinstance(model, CaptionModel) else load_model(model)
        if not isinstance(encoder, Encoder):
            encoder = encoder_for(self.model.encoder, encoder)
        self.model.encoder.require(encoder.identity, "The encoder")
        self.encoder = encoder
        decoding = self.model.decoding
        self.decoding = decoding if beam is None else replace(decoding, beam=beam)
        self._batch_size = max(1, _BEAMS_A_BATCH // self.decoding.beam)
        self._xla = bool(gpu_names())

    def caption(self, photos: PathLike | Iterable[PathLike]) -> list[Caption]:
        """One result for each photo file, in order. A bad photo's result has its `error`."""
        return list(self._stream([photos] if isinstance(photos, str | os.PathLike) else photos))

    def caption_features(self, features: FeatureSet) -> list[Caption]:
        """One result for each example of an extracted data set, in order."""
        self.model.encoder.require(features.store.encoder, features.store.folder)
        captions: list[Caption] = []
        with progress_bar("Captioning", len(features), "photo") as bar:
            for start in range(0, len(features), self._batch_size):
                examples = features.data.examples[start : start + self._batch_size]
                captions += self._search([e.name for e in examples], *features.read(examples))
                bar.update(len(examples))
        return captions

    def _stream(self, photos: Iterable[PathLike]) -> Iterator[Caption]:
        names = (os.fspath(photo) for photo in photos)
        while batch := list(islice(names, self._batch_size)):
            encoded = dict(
                zip(batch, self.encoder.encode_files(list(map(Path, batch))), strict=True)
            )
            good = {name: x for name, x in encoded.items() if not isinstance(x, PhotoError)}
            results = {
                name: Caption(name, error=str(encoded[name])) for name in encoded.keys() - good
            }
            if good:
                features = np.stack(list(good.values()))
                found = self._search(list(good), features, np.ones(features.shape[:2], bool))
                results |= {caption.image: caption for caption in found}
            yield from (results[name] for name in batch)

    def _search(self, names: list[str], features: np.ndarray, mask: np.ndarray) -> list[Caption]:
        if self._xla:  # It compiles once for each shape, so repeat photos up to a power of two.
            rows = np.arange(min(1 << (len(names) - 1).bit_length(), self._batch_size)) % len(names)
            features, mask = features[rows], mask[rows]
        found = (x.numpy()[: len(names)].tolist() for x in self._traced_search(features, mask))
        return [
            Caption(name, self.model.vocabulary.decode(words), log_prob, finished)
            for name, words, log_prob, finished in zip(names, *found, strict=True)
        ]

    @cached_property
    def _traced_search(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(
            lambda features, mask: self.model.search(features, mask, self.decoding),
            input_signature=[
                tf.TensorSpec((None, None, self.model.encoder.width), tf.float16),
                tf.TensorSpec((None, None), tf.bool),
            ],
            autograph=False,
            jit_compile=self._xla,
        )

"""Photos to sentences."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from cosa_keras import limits
from cosa_keras.data.features import FeatureSet
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.layers.numerics import LOG_ZERO
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.models.inference import Method, Sampling, Searching
from cosa_keras.models.loading import load_model
from cosa_keras.progress import progress_bar
from cosa_keras.vision.encoder import Encoder
from cosa_keras.vision.photos import PhotoError
from cosa_keras.vision.pretrained import encoder_for
from cosa_keras.vision.regions import padded

Photos = PathLike | Iterable[PathLike]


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
        model: A `CaptionModel`, its `.keras` file or its run folder; or an `Ensemble`.
        encoder: A loaded encoder or a local folder of its weights. By default it is found from
            the model. Any other than the one that the model was trained with is refused.
        beam, max_length, length_penalty: Each overrides that of the model's `Decoding`.
    """

    def __init__(
        self,
        model: CaptionModel | Ensemble | PathLike,
        encoder: Encoder | PathLike | None = None,
        *,
        beam: int | None = None,
        max_length: int | None = None,
        length_penalty: float | None = None,
    ) -> None:
        self.model = model if isinstance(model, CaptionModel | Ensemble) else load_model(model)
        if not isinstance(encoder, Encoder):
            encoder = encoder_for(self.model.encoder, encoder)
        self.model.encoder.require(encoder.identity, "The encoder")
        self.encoder = encoder
        given: dict[str, Any] = {
            "beam": beam,
            "max_length": max_length,
            "length_penalty": length_penalty,
        }
        changes = {name: value for name, value in given.items() if value is not None}
        self.decoding = replace(self.model.decoding, **changes)
        self._searching = cache(partial(Searching, self.model, self.decoding))
        self._sampling = cache(partial(Sampling, self.model, self.decoding))

    def caption(self, photos: Photos) -> list[Caption]:
        """One result for each photo file, in order. A bad photo's result has its `error`."""
        return [best for (best,) in self.n_best(photos, 1)]

    def n_best(self, photos: Photos, count: int) -> list[list[Caption]]:
        """Up to `count` different captions of each photo, the best first. At most the beam size."""
        return list(self._stream(photos, self._searching(count)))

    def sample(
        self, photos: Photos, count: int = 1, *, temperature: float = 1.0, seed: int = 0
    ) -> list[list[Caption]]:
        """`count` captions of each photo, drawn at random by `seed` and the photo's file name."""
        return list(self._stream(photos, self._sampling(count, temperature, seed)))

    def caption_features(self, features: FeatureSet) -> list[Caption]:
        """One result for each example of an extracted data set, in order."""
        self.model.encoder.require(features.store.encoder, features.store.folder)
        search, captions = self._searching(1), []
        with progress_bar("Captioning", len(features), "photo") as bar:
            for start in range(0, len(features), search.batch_size):
                examples = features.data.examples[start : start + search.batch_size]
                names = [example.name for example in examples]
                captions += [x for (x,) in self._run(search, names, *features.read(examples))]
                bar.update(len(examples))
        return captions

    def _stream(self, photos: Photos, method: Method) -> Iterator[list[Caption]]:
        several = [photos] if isinstance(photos, str | os.PathLike) else photos
        names = (os.fspath(photo) for photo in several)
        while batch := list(islice(names, method.batch_size)):
            encoded = dict(
                zip(batch, self.encoder.encode_files(list(map(Path, batch))), strict=True)
            )
            good = {name: x for name, x in encoded.items() if not isinstance(x, PhotoError)}
            results = {
                name: [Caption(name, error=str(encoded[name]))] for name in encoded.keys() - good
            }
            if good:
                most = self.encoder.identity.grid**2 or limits.REGIONS
                found = self._run(method, list(good), *padded(list(good.values()), most))
                results |= zip(good, found, strict=True)
            yield from (results[name] for name in batch)

    def _run(
        self, method: Method, names: list[str], features: np.ndarray, mask: np.ndarray
    ) -> Iterator[list[Caption]]:
        for name, *rows in zip(names, *method(names, features, mask), strict=True):
            captions = [
                Caption(name, self.model.vocabulary.decode(words), log_prob, finished)
                for words, log_prob, finished in zip(*rows, strict=True)
                if log_prob > LOG_ZERO / 2
            ]
            if not captions:
                raise CosaError(
                    f"The model's numbers for {name} are not finite, so it has no caption."
                )
            yield captions

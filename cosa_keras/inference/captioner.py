"""Photos to sentences."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from cosa_keras import limits
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.encoders.pretrained import encoder_for
from cosa_keras.encoders.regions import Regions, padded
from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.inference.likelihood import Likelihood, Losses
from cosa_keras.inference.methods import Method, Sampling, Searching
from cosa_keras.inference.results import Caption, Explanation, Photos, names_of
from cosa_keras.layers.numerics import LOG_ZERO
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.models.loading import load_model
from cosa_keras.photos.reading import PhotoError
from cosa_keras.progress import progress_bar
from cosa_keras.text.vocabulary import FIRST_WORD


class Captioner:
    """A model joined with its encoder.

    Args:
        model: A `CaptionModel`, its `.keras` file, its run folder or `"bundled"`; or an `Ensemble`.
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
        self._likelihood = Likelihood(self.model)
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

    def losses(self, features: FeatureSet) -> Losses:
        """Of the references of an extracted data set. Its `mean` is the loss of a word, in nats."""
        self.model.encoder.require(features.store.encoder, features.store.folder)
        if not all(example.captions for example in features.data) or not features:
            raise CosaError("`losses` needs photos, each with a caption.")
        return self._likelihood(features)

    def explain(self, photo: PathLike) -> Explanation:
        """The photo's caption, with the attention behind each word."""
        (regions,) = self.encoder.regions_of([Path(photo)])
        if isinstance(regions, PhotoError):
            raise regions
        return next(self._explain(list(names_of(photo)), [regions]))

    def explain_features(self, features: FeatureSet) -> list[Explanation]:
        """As `explain`, for each example of an extracted data set, in order."""
        store, size, found = features.store, self._searching(1).batch_size, list[Explanation]()
        self.model.encoder.require(store.encoder, store.folder)
        for start in range(0, len(features), size):
            paths = [example.path for example in features.data.examples[start : start + size]]
            keys = [features.keys[path] for path in paths]
            regions = [Regions(store.features(key), store.boxes(key)) for key in keys]
            found += self._explain(list(names_of(paths)), regions)
        return found

    def _explain(self, names: list[str], regions: list[Regions]) -> Iterator[Explanation]:
        features, mask = self._padded([photo.features for photo in regions])
        found = self._searching(1)(names, features, mask)
        words, vocabulary = np.array(found[0], "int32")[:, 0], self.model.vocabulary
        captions = [best for (best,) in self._captions(names, found)]
        seen = {k: np.asarray(x) for k, x in self.model.observe(features, mask, words).items()}
        for row, (best, (_, boxes)) in enumerate(zip(captions, regions, strict=True)):
            said = tuple(vocabulary.decode([n]) for n in words[row] if n >= FIRST_WORD)
            own = {name: x[row, : len(said)] for name, x in seen.items()}
            maps = {name: x[:, : len(boxes)] for name, x in own.items() if x.ndim == 2}
            yield Explanation(
                *(best.image, best.caption, said, maps["attention"], maps.get("refined")),
                boxes=boxes.astype("float32"),
                grid=self.model.encoder.grid,
                statistics={name: x for name, x in own.items() if x.ndim == 1},
            )

    def _padded(self, features: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        return padded(features, self.model.encoder.grid**2 or limits.REGIONS)

    def _stream(self, photos: Photos, method: Method) -> Iterator[list[Caption]]:
        names = names_of(photos)
        while batch := list(islice(names, method.batch_size)):
            encoded = dict(zip(batch, self.encoder.regions_of(list(map(Path, batch))), strict=True))
            good = {name: x.features for name, x in encoded.items() if isinstance(x, Regions)}
            results = {
                name: [Caption(name, error=str(encoded[name]))] for name in encoded.keys() - good
            }
            if good:
                found = self._run(method, list(good), *self._padded(list(good.values())))
                results |= zip(good, found, strict=True)
            yield from (results[name] for name in batch)

    def _run(
        self, method: Method, names: list[str], features: np.ndarray, mask: np.ndarray
    ) -> Iterator[list[Caption]]:
        return self._captions(names, method(names, features, mask))

    def _captions(self, names: list[str], found: list[Any]) -> Iterator[list[Caption]]:
        for name, *rows in zip(names, *found, strict=True):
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

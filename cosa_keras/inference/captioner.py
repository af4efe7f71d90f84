"""Photos to sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import numpy as np

from cosa_keras import limits
from cosa_keras.decoding.options import LEAST_LOG_PROB
from cosa_keras.decoding.steering import UNSTEERED, Steering, Wishes
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.encoders.pretrained import encoder_for
from cosa_keras.encoders.regions import Regions, padded
from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.inference.diversity import Diversifying
from cosa_keras.inference.engine import Engine, Model, opened
from cosa_keras.inference.explainer import Explainer, Sentence, ids_of
from cosa_keras.inference.methods import Drawing, Method, Searching
from cosa_keras.inference.results import Caption, Explanation
from cosa_keras.litert.program import Arrays
from cosa_keras.photos.kinds import Photo, Photos, by_name, source_of
from cosa_keras.photos.reading import InMemory, PhotoError
from cosa_keras.progress import progress_bar

if TYPE_CHECKING:
    from cosa_keras.inference.likelihood import Likelihood, Losses
    from cosa_keras.models.caption_model import CaptionModel
    from cosa_keras.models.ensemble import Ensemble

Item = TypeVar("Item")


class Captioner:
    """A model joined with its encoder.

    On a CPU a pretrained encoder runs in int8 on LiteRT, and a saved model needs no TensorFlow.
    Each is converted when it is first used, and then cached.

    Args:
        model: A `CaptionModel`, its `.keras` file, its run folder or `"bundled"`; or an `Ensemble`,
            or a list of its members' files.
        encoder: A loaded encoder or a local folder of its weights. By default it is found from
            the model. Any other than the one that the model was trained with is refused.
        beam, max_length, length_penalty, repeat_penalty: Each overrides that of the model's
            `Decoding`.
        float32: Run the encoder exactly, and all on TensorFlow.
    """

    def __init__(
        self,
        model: "Model | PathLike | Sequence[PathLike]",
        encoder: Encoder | PathLike | None = None,
        *,
        beam: int | None = None,
        max_length: int | None = None,
        length_penalty: float | None = None,
        repeat_penalty: float | None = None,
        float32: bool = False,
    ) -> None:
        model = opened(model, float32)
        if not isinstance(encoder, Encoder):
            encoder = encoder_for(model.encoder, encoder)
        model.encoder.require(encoder.identity, "The encoder")
        self.encoder, self.float32 = encoder, float32
        self._identity, self._vocabulary = model.encoder, model.vocabulary
        self._engine = Engine(model, encoder, float32)
        given: dict[str, Any] = {
            "beam": beam,
            "max_length": max_length,
            "length_penalty": length_penalty,
            "repeat_penalty": repeat_penalty,
        }
        changes = {name: value for name, value in given.items() if value is not None}
        self.decoding = replace(model.decoding, **changes)

    @property
    def model(self) -> "CaptionModel | Ensemble":
        """The Keras model. Asking for it loads TensorFlow, which runs it from then on."""
        return self._engine.model

    def caption(self, photos: Photos, **wishes: Unpack[Wishes]) -> list[Caption]:
        """One result for each photo, in order. A bad photo's result has its `error`.

        A photo is a path, a file's bytes, a PIL image or a uint8 array [height, width, 3].

        Every method that gives captions takes these `wishes`, and every caption meets them:
        it starts with `prefix`, holds each word or phrase of `include` and none of `exclude`, and
        has `min_length` words or more. Samples can't `include`.
        """
        return [best for (best,) in self.stream(photos, **wishes)]

    def n_best(self, photos: Photos, count: int, **wishes: Unpack[Wishes]) -> list[list[Caption]]:
        """Up to `count` different captions of each photo, the best first. At most the beam size."""
        return list(self.stream(photos, count, **wishes))

    def diverse(self, photos: Photos, count: int, **wishes: Unpack[Wishes]) -> list[list[Caption]]:
        """Up to `count` captions of each photo, the best first, that differ in many words."""
        return list(self.stream_diverse(photos, count, **wishes))

    def sample(
        self,
        photos: Photos,
        count: int = 1,
        *,
        temperature: float = 1.0,
        seed: int = 0,
        **wishes: Unpack[Wishes],
    ) -> list[list[Caption]]:
        """`count` captions of each photo, drawn at random by `seed` and the photo's file name."""
        return list(
            self.stream_samples(photos, count, temperature=temperature, seed=seed, **wishes)
        )

    def stream(
        self, photos: Photos, count: int = 1, **wishes: Unpack[Wishes]
    ) -> Iterator[list[Caption]]:
        """As `n_best`, a photo at a time, in memory that does not grow with their number."""
        return self._stream(photos, self._searching(count, wishes))

    def stream_diverse(
        self, photos: Photos, count: int, **wishes: Unpack[Wishes]
    ) -> Iterator[list[Caption]]:
        """As `diverse`, a photo at a time."""
        search = self._searching(1, wishes)
        return self._stream(photos, Diversifying(search, count, self._vocabulary))

    def stream_samples(
        self,
        photos: Photos,
        count: int = 1,
        *,
        temperature: float = 1.0,
        seed: int = 0,
        **wishes: Unpack[Wishes],
    ) -> Iterator[list[Caption]]:
        """As `sample`, a photo at a time."""
        steering = self._steering(wishes)
        return self._stream(photos, Drawing(self.decoding, count, temperature, seed, steering))

    def caption_features(self, features: FeatureSet, **wishes: Unpack[Wishes]) -> list[Caption]:
        """One result for each example of an extracted data set, in order."""
        self._require(features)
        search, captions = self._searching(1, wishes), []
        with progress_bar("Captioning", len(features), "photo") as bar:
            for examples in self._batches(features.data, search):
                names = [example.name for example in examples]
                captions += [x for (x,) in self._run(search, names, *features.read(examples))]
                bar.update(len(examples))
        return captions

    def losses(self, features: FeatureSet) -> "Losses":
        """Of the references of an extracted data set. Its `mean` is the loss of a word, in nats."""
        self._require(features)
        if not all(example.captions for example in features.data) or not features:
            raise CosaError("`losses` needs photos, each with a caption.")
        return self._likelihood(features)

    def explain(self, photo: Photo, caption: str | None = None) -> Explanation:
        """The attention behind each word of the photo's caption, or of yours, and its odds."""
        given = [] if caption is None else [self._explainer.typed(caption)]
        name, source = source_of(photo)
        (regions,) = self._engine.encoder.regions_of([source])
        if isinstance(regions, PhotoError):
            raise regions
        found = next(self._explain([name], [regions], given))
        return replace(found, in_memory=source) if isinstance(source, InMemory) else found

    def explain_features(
        self, features: FeatureSet, caption: str | None = None
    ) -> list[Explanation]:
        """As `explain`, for each example of an extracted data set, in order."""
        given = [] if caption is None else [self._explainer.typed(caption)]
        store, found = features.store, list[Explanation]()
        self._require(features)
        for paths in self._batches((x.path for x in features.data), Searching(self.decoding)):
            keys = [features.keys[path] for path in paths]
            regions = [Regions(store.features(key), store.boxes(key)) for key in keys]
            found += self._explain(list(map(str, paths)), regions, given * len(paths))
        return found

    def _explain(
        self, names: list[str], regions: list[Regions], sentences: list[Sentence]
    ) -> Iterator[Explanation]:
        features, mask = self._padded([photo.features for photo in regions])
        if not sentences:
            found = self._engine.runtime.search(features, mask, self.decoding, 1)
            captions = (best.caption for (best,) in self._captions(names, found))
            sentences = list(map(self._explainer.found, captions, found["words"].tolist()))
        seen = self._engine.runtime.observe(features, mask, ids_of(sentences))
        for row, (name, (_, boxes)) in enumerate(zip(names, regions, strict=True)):
            yield self._explainer(name, boxes, sentences[row], {k: x[row] for k, x in seen.items()})

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._vocabulary, self._identity.grid)

    @cached_property
    def _likelihood(self) -> "Likelihood":
        model = self.model
        from cosa_keras.inference.likelihood import Likelihood

        return Likelihood(model)

    def _require(self, features: FeatureSet) -> None:
        store = features.store
        self._identity.require(store.encoder, store.folder)
        if self.float32 and any(store.is_int8(features.keys[x.path]) for x in features.data):
            raise CosaError("These features were made in int8. Give `extract` float32=True too.")

    def _steering(self, wishes: Wishes) -> Steering:
        return Steering.of(self._vocabulary, self.decoding.max_length, **wishes)

    def _searching(self, count: int, wishes: Wishes) -> Searching:
        steering = self._steering(wishes)
        return Searching(steering.widened(self.decoding), count, steering)

    def _batches(self, items: Iterable[Item], method: Method) -> Iterator[list[Item]]:
        rest, size = iter(items), max(1, self._engine.runtime.rows // method.rows)
        while batch := list(islice(rest, size)):
            yield batch

    def _padded(self, features: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        return padded(features, self._identity.grid**2 or limits.REGIONS)

    def _stream(self, photos: Photos, method: Method) -> Iterator[list[Caption]]:
        encoded = by_name(self._engine.encoder.regions_of, photos)
        for batch in self._batches(encoded, method):
            good = [name for name, x in batch if isinstance(x, Regions)]
            features = [x.features for _, x in batch if isinstance(x, Regions)]
            found = self._run(method, good, *self._padded(features)) if good else iter(())
            for name, x in batch:
                yield next(found) if isinstance(x, Regions) else [Caption(name, error=str(x))]

    def _run(
        self, method: Method, names: list[str], features: np.ndarray, mask: np.ndarray
    ) -> Iterator[list[Caption]]:
        found = method(self._engine.runtime, names, features, mask)
        return self._captions(names, found, method.steering)

    def _captions(
        self, names: list[str], found: Arrays, steering: Steering = UNSTEERED
    ) -> Iterator[list[Caption]]:
        parts = (found[part] for part in ("words", "log_prob", "finished", "word_log_probs"))
        each = (x.reshape(len(names), -1, *x.shape[1:]).tolist() for x in parts)
        for name, *rows in zip(names, *each, strict=True):
            captions = [
                Caption(
                    name,
                    self._vocabulary.decode(words),
                    log_prob,
                    finished,
                    confidence=steering.confidence(words, terms),
                )
                for words, log_prob, finished, terms in zip(*rows, strict=True)
                if log_prob > LEAST_LOG_PROB
            ]
            if not captions:
                raise CosaError(
                    f"The model's numbers for {name} are not finite, so it has no caption."
                )
            yield captions

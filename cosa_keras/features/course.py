"""What each step shows, when an epoch is more than a plain pass over the photos."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import tensorflow as tf

from cosa_keras.annotations.dataset import Example
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.spread import spread_of, standardised
from cosa_keras.features.texts import Texts

_MOST_REPEATS = 8  # Of the photos, in a pass over the texts. More would be learnt by heart.
_PHOTOS, _TEXTS, _NOISE = range(3)


@dataclass(frozen=True)
class Mixing:
    """The recipe's `text` keys, which `docs/training.md` explains."""

    photo_share: float
    pooled_share: float
    noise: float


@dataclass(frozen=True)
class Course:
    """A `pipeline.Source` of photos and texts, each shuffled anew whenever it runs out.

    A batch depends on its step alone, and is of one kind. A text is a photo of one region, whose
    own part is at its mean and whose pooled part comes over the bridge. Some photos are shown in
    that form too, so that what is learnt from either holds for both.

    Attributes:
        noise: Added to photos' features, in units of each number's spread.
        least_steps, most_steps: In an epoch, which is otherwise one pass.
        is_new: The model has seen no photos yet. If there are none here either, a text's own part
            is noise, so that the model learns to pass over what it can't learn to read.
    """

    photos: FeatureSet
    batch_size: int
    seed: int
    mixing: Mixing
    texts: Texts | None = None
    noise: float = 0.0
    least_steps: int = 1
    most_steps: int | None = None
    is_new: bool = True

    standardised = True

    @cached_property
    def examples(self) -> tuple[Example, ...]:
        """The photos, then the texts."""
        return self.photos.data.examples + (self.texts.features.data.examples if self.texts else ())

    @property
    def steps(self) -> int:
        photos, texts = self._weights
        a_pass = texts / (1 - self._photo_share) if texts else photos
        steps = max(math.ceil(a_pass / self.batch_size), self.least_steps)
        return min(steps, self.most_steps or steps)

    @property
    def is_one_pass(self) -> bool:
        """Whether an epoch is the photos alone, each once, and as they are."""
        once = self.steps == math.ceil(len(self.photos) / self.batch_size)
        return once and not self.texts and not self.noise

    def numbers(self, step: int) -> np.ndarray:
        """Of the `examples` in the batch of that step, counted over all epochs."""
        step = int(step)
        before, after = (math.floor(n * self._photo_share) for n in (step, step + 1))
        if after > before:
            return self._batch(_PHOTOS, len(self.photos), before)
        numbers = self._batch(_TEXTS, self._text_count, step - before)
        numbers += len(self.photos)
        return numbers

    def tickets(self, epochs: range | None) -> tf.data.Dataset:
        assert epochs is not None
        return tf.data.Dataset.range(epochs.start * self.steps, epochs.stop * self.steps)

    def read(self, step: int, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, mask = self._whole(int(step))
        return features[places], mask[places]

    def _whole(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        numbers, texts = self.numbers(step), self.texts
        examples = [self.examples[number] for number in numbers]
        chance = np.random.default_rng([self.seed, _NOISE, step])
        # The same for all regions of a photo, or their mean would have little of it.
        noise = chance.standard_normal((len(numbers), 1, len(self._spread)), "float32")
        noise *= self._spread
        if texts and numbers[0] >= len(self.photos):
            pooled = texts.bridge.crossed(texts.features.read(examples)[0][:, 0], chance)
            return self._one_region(pooled, noise, self.mixing.noise)
        features, mask = self.photos.read(examples)
        features = standardised(features)
        if texts and chance.random() < self.mixing.pooled_share:
            pooled = features.mean(axis=1)[:, -texts.bridge.pooled :]
            return self._one_region(pooled, noise, self.noise)
        return ((features + self.noise * noise) * mask[..., None]).astype("float16"), mask

    def _one_region(
        self, pooled: np.ndarray, noise: np.ndarray, amount: float
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.texts is not None
        own, is_blind = -pooled.shape[1], self.is_new and not self.photos
        region = self.texts.bridge.mean + is_blind * noise
        region[..., own:] = pooled[:, None] + amount * noise[..., own:]
        return region.astype("float16"), np.ones(region.shape[:2], bool)

    def _batch(self, kind: int, count: int, number: int) -> np.ndarray:
        size = min(self.batch_size, count)
        passes, places = np.divmod(number * size + np.arange(size), count)
        pairs = zip(passes.tolist(), places, strict=True)
        return np.array([_shuffled(count, self.seed, kind, n)[place] for n, place in pairs])

    @property
    def _text_count(self) -> int:
        return len(self.examples) - len(self.photos)

    @property
    def _weights(self) -> list[int]:
        """The numbers of photos and of texts. Fewer than a batch still take a whole step."""
        return [n and max(n, self.batch_size) for n in (len(self.photos), self._text_count)]

    @property
    def _photo_share(self) -> float:
        photos, texts = self._weights
        most = _MOST_REPEATS * photos / (_MOST_REPEATS * photos + texts)
        return max(photos / (photos + texts), min(self.mixing.photo_share, most))

    @cached_property
    def _spread(self) -> np.ndarray:
        return self.texts.bridge.spread if self.texts else spread_of(self.photos)


@lru_cache(4)
def _shuffled(count: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)

"""Search and sampling as TensorFlow graphs, compiled by XLA where there is a GPU."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import tensorflow as tf

from cosa_keras.arguments import check_count, check_number
from cosa_keras.decoding.options import MAX_BEAM, Decoding
from cosa_keras.decoding.sampling import sample
from cosa_keras.decoding.search import Found
from cosa_keras.errors import CosaError
from cosa_keras.hardware import gpu_names
from cosa_keras.models.decoder import Decoder

_ROWS_A_BATCH = 96


class Method(ABC):
    """A way to `count` captions of each photo, which decodes `rows` for each."""

    def __init__(self, model: Decoder, decoding: Decoding, count: int, rows: int) -> None:
        self.model, self.decoding, self.count = model, decoding, count
        self.batch_size = max(1, _ROWS_A_BATCH // rows)
        self._xla = bool(gpu_names())
        signature = [
            tf.TensorSpec((None, None, model.encoder.width), tf.float16),
            tf.TensorSpec((None, None), tf.bool),
            tf.TensorSpec((None, None, decoding.max_length), tf.float32),
        ]
        self.graph = tf.function(self._decode, signature, autograph=False, jit_compile=self._xla)

    def __call__(self, names: Sequence[str], features: np.ndarray, mask: np.ndarray) -> list[Any]:
        """Each part of `Found`, as lists of [photos, count, ...]."""
        photos = len(names)
        inputs = [features, mask, np.array([self._draws(name) for name in names], "float32")]
        if self._xla:  # It compiles once for each shape, so repeat photos up to a power of two.
            rows = np.arange(min(1 << (photos - 1).bit_length(), self.batch_size)) % photos
            inputs = [x[rows] for x in inputs]
        found = (x.numpy().reshape(-1, self.count, *x.shape[1:]) for x in self.graph(*inputs))
        return [x[:photos].tolist() for x in found]

    def _draws(self, name: str) -> np.ndarray:
        return np.zeros((0, self.decoding.max_length))

    @abstractmethod
    def _decode(self, features: tf.Tensor, mask: tf.Tensor, draws: tf.Tensor) -> Found: ...


class Searching(Method):
    def __init__(self, model: Decoder, decoding: Decoding, count: int) -> None:
        if check_count("count", count) > decoding.beam:
            raise CosaError(
                f"The {count} best captions need a beam of {count} or more. "
                f"Received: beam={decoding.beam}."
            )
        super().__init__(model, decoding, count, decoding.beam)

    def _decode(self, features: tf.Tensor, mask: tf.Tensor, draws: tf.Tensor) -> Found:
        return self.model.search(features, mask, self.decoding, self.count)


class Sampling(Method):
    def __init__(
        self, model: Decoder, decoding: Decoding, count: int, temperature: float, seed: int
    ) -> None:
        if check_count("count", count) > MAX_BEAM:
            raise CosaError(f"At most {MAX_BEAM} captions can be drawn at once. Received: {count}.")
        if check_number("temperature", temperature) < 1e-6:
            raise CosaError(f"`temperature` must be above 0. Received: temperature={temperature}.")
        self.temperature, self.seed = temperature, check_count("seed", seed, least=0)
        super().__init__(model, decoding, count, count)

    def _draws(self, name: str) -> np.ndarray:
        chance = np.random.default_rng([self.seed, zlib.crc32(os.fsencode(PurePath(name).name))])
        return chance.random((self.count, self.decoding.max_length))

    def _decode(self, features: tf.Tensor, mask: tf.Tensor, draws: tf.Tensor) -> Found:
        rows = tf.reshape(draws, (-1, self.decoding.max_length))
        return sample(self.model.stepper(features, mask, self.count), rows, self.temperature)

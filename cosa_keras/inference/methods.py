"""Two ways to a photo's captions: searching and drawing."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Protocol

import numpy as np

from cosa_keras.arguments import check_count, check_number
from cosa_keras.decoding.options import MAX_BEAM, Decoding
from cosa_keras.decoding.steering import UNSTEERED, Steering
from cosa_keras.errors import CosaError
from cosa_keras.inference.runtime import Runtime
from cosa_keras.litert.program import Arrays


class Method(Protocol):
    @property
    def steering(self) -> Steering: ...

    @property
    def rows(self) -> int:
        """What it decodes for each photo."""

    def __call__(
        self, runtime: Runtime, names: Sequence[str], features: np.ndarray, mask: np.ndarray
    ) -> Arrays:
        """What a `Runtime` gives, in the same number of rows for each photo."""


@dataclass(frozen=True)
class Searching:
    decoding: Decoding
    count: int = 1
    steering: Steering = UNSTEERED

    def __post_init__(self) -> None:
        if check_count("count", self.count) > self.decoding.beam:
            raise CosaError(
                f"The {self.count} best captions need a beam of {self.count} or more. "
                f"Received: beam={self.decoding.beam}."
            )
        if self.rows > MAX_BEAM:
            raise CosaError(
                f"`include` needs {self.steering.rules.bank_count} beams of {self.decoding.beam}, "
                f"and a search holds at most {MAX_BEAM} captions. Include less, or lower `beam`."
            )

    @property
    def rows(self) -> int:
        return int(self.steering.rules.bank_count) * self.decoding.beam

    def __call__(
        self, runtime: Runtime, names: Sequence[str], features: np.ndarray, mask: np.ndarray
    ) -> Arrays:
        return runtime.search(features, mask, self.decoding, self.count, self.steering.rules)


@dataclass(frozen=True)
class Drawing:
    decoding: Decoding
    count: int
    temperature: float
    seed: int
    steering: Steering = UNSTEERED

    def __post_init__(self) -> None:
        count, temperature = self.count, self.temperature
        if check_count("count", count) > MAX_BEAM:
            raise CosaError(f"At most {MAX_BEAM} captions can be drawn at once. Received: {count}.")
        if check_number("temperature", temperature) < 1e-6:
            raise CosaError(f"`temperature` must be above 0. Received: temperature={temperature}.")
        check_count("seed", self.seed, least=0)
        if self.steering.include:
            raise CosaError(
                "`include` needs a search, and samples are drawn a word at a time. "
                "For several captions that hold a word, use --diverse or --n-best."
            )

    @property
    def rows(self) -> int:
        return self.count

    def __call__(
        self, runtime: Runtime, names: Sequence[str], features: np.ndarray, mask: np.ndarray
    ) -> Arrays:
        draws = np.array([self._draws(name) for name in names], "float32")
        return runtime.sample(features, mask, draws, self.temperature, self.steering.rules)

    def _draws(self, name: str) -> np.ndarray:
        chance = np.random.default_rng([self.seed, zlib.crc32(os.fsencode(PurePath(name).name))])
        return chance.random((self.count, self.decoding.max_length))

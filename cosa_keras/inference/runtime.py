"""What runs a model's search for a `Captioner`, and doing so on LiteRT."""

from typing import Protocol

import numpy as np

from cosa_keras.decoding.options import Decoding
from cosa_keras.litert.cache import Preparation
from cosa_keras.litert.program import Arrays, Program
from cosa_keras.models.snapshot import Snapshot


class Runtime(Protocol):
    """Searching and sampling give `words`, `log_prob` and `finished`, a row for each caption.

    `rows` is how many beams or samples it is best given at once.
    """

    rows: int

    def search(
        self, features: np.ndarray, mask: np.ndarray, decoding: Decoding, count: int
    ) -> Arrays: ...

    def sample(
        self, features: np.ndarray, mask: np.ndarray, draws: np.ndarray, temperature: float
    ) -> Arrays:
        """`draws` is [photos, count, max_length]."""

    def observe(self, features: np.ndarray, mask: np.ndarray, words: np.ndarray) -> Arrays: ...


class LightRuntime:
    """One program serves all options. It computes in float32, as TensorFlow does."""

    rows = 24  # More would be no faster, and would hold back the first captions.

    def __init__(self, program: Program) -> None:
        self._program = program

    def search(
        self, features: np.ndarray, mask: np.ndarray, decoding: Decoding, count: int
    ) -> Arrays:
        return self._program(
            "search",
            features=features.astype("float32"),
            mask=mask,
            beam=np.int32(decoding.beam),
            max_length=np.int32(decoding.max_length),
            length_penalty=np.float32(decoding.length_penalty),
            repeat_penalty=np.float32(decoding.repeat_penalty),
            count=np.int32(count),
        )

    def sample(
        self, features: np.ndarray, mask: np.ndarray, draws: np.ndarray, temperature: float
    ) -> Arrays:
        features, warmth = features.astype("float32"), np.float32(temperature)
        return self._program(
            "sample", features=features, mask=mask, draws=draws, temperature=warmth
        )

    def observe(self, features: np.ndarray, mask: np.ndarray, words: np.ndarray) -> Arrays:
        return self._program("observe", features=features.astype("float32"), mask=mask, words=words)


def preparation_of(models: Snapshot) -> Preparation:
    code = ("layers", "cells", "decoding", "models", "inference", "text")
    job = f"{__package__}.conversion:prepare"
    return Preparation("model", models.contents, code, job, models.files)

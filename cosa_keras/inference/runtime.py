"""What runs a model's search for a `Captioner`, and doing so on LiteRT."""

from typing import Protocol

import numpy as np

from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.rules import NO_RULES, Rules
from cosa_keras.litert.cache import Preparation
from cosa_keras.litert.program import Arrays, Program
from cosa_keras.models.snapshot import Snapshot


class Runtime(Protocol):
    """Searching and sampling give the fields of `Found`, a row for each caption.

    `rows` is how many beams or samples it is best given at once.
    """

    rows: int

    def search(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        decoding: Decoding,
        count: int,
        rules: Rules = NO_RULES,
        costs: np.ndarray | None = None,
    ) -> Arrays:
        """`costs` is [photos, vocabulary]."""

    def sample(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        draws: np.ndarray,
        temperature: float,
        rules: Rules = NO_RULES,
    ) -> Arrays:
        """`draws` is [photos, count, max_length]."""

    def observe(self, features: np.ndarray, mask: np.ndarray, words: np.ndarray) -> Arrays: ...


class LightRuntime:
    """One program serves all options. It computes in float32, as TensorFlow does."""

    rows = 24  # More would be no faster, and would hold back the first captions.

    def __init__(self, program: Program) -> None:
        self._program = program

    def search(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        decoding: Decoding,
        count: int,
        rules: Rules = NO_RULES,
        costs: np.ndarray | None = None,
    ) -> Arrays:
        return self._program(
            "search",
            features=features.astype("float32"),
            mask=mask,
            **search_inputs(decoding, count),
            **rule_inputs(rules),
            costs=cost_input(costs, len(mask)),
        )

    def sample(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        draws: np.ndarray,
        temperature: float,
        rules: Rules = NO_RULES,
    ) -> Arrays:
        features, warmth = features.astype("float32"), np.float32(temperature)
        return self._program(
            "sample",
            features=features,
            mask=mask,
            draws=draws,
            temperature=warmth,
            **rule_inputs(rules),
        )

    def observe(self, features: np.ndarray, mask: np.ndarray, words: np.ndarray) -> Arrays:
        return self._program("observe", features=features.astype("float32"), mask=mask, words=words)


def search_inputs(decoding: Decoding, count: int) -> Arrays:
    return {
        "beam": np.array(decoding.beam, "int32"),
        "max_length": np.array(decoding.max_length, "int32"),
        "length_penalty": np.array(decoding.length_penalty, "float32"),
        "repeat_penalty": np.array(decoding.repeat_penalty, "float32"),
        "count": np.array(count, "int32"),
    }


def rule_inputs(rules: Rules) -> Arrays:
    return {name: np.asarray(x, "int32") for name, x in rules._asdict().items()}


def cost_input(costs: np.ndarray | None, photos: int) -> np.ndarray:
    return np.zeros((photos, 1), "float32") if costs is None else costs.astype("float32")


def preparation_of(models: Snapshot) -> Preparation:
    code = ("layers", "cells", "decoding", "models", "inference", "text")
    job = f"{__package__}.conversion:prepare"
    return Preparation("model", models.contents, code, job, models.files)

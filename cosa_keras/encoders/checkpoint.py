"""A network's files as Hugging Face keeps them: a config, and weights in one file or in shards."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from cosa_keras.errors import CosaError
from cosa_keras.files import read_json
from cosa_keras.outputs import file_hash

if TYPE_CHECKING:
    import keras

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"

# What a model with more than the vision tower puts before the tower's names.
_TOWER = re.compile(r"^(vision_model|dinov2|dinov2_with_registers)\.")


class Checkpoint:
    """Each file is read when it is first needed, so a config can be judged without the weights."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def settings(self, name: str = CONFIG) -> dict[str, Any]:
        """What a JSON file holds; nothing if it is not there."""
        path = self.folder / name
        found = read_json(path) if path.is_file() else {}
        if not isinstance(found, dict):
            raise CosaError(f"{path} is damaged: it is not a JSON object.")
        return found

    @property
    def weight_files(self) -> list[str]:
        if (self.folder / WEIGHTS).is_file() or not (self.folder / INDEX).is_file():
            return [WEIGHTS]
        homes = self.settings(INDEX).get("weight_map")
        names = sorted(set(map(str, homes.values()))) if isinstance(homes, dict) else []
        if not names or not all(re.fullmatch(r"[\w.-]+\.safetensors", name) for name in names):
            raise CosaError(f"{self.folder / INDEX} does not list the weight files beside it.")
        return names

    @property
    def missing(self) -> list[str]:
        return [name for name in (CONFIG, *self.weight_files) if not (self.folder / name).is_file()]

    def digest(self) -> str:
        """SHA-256 of the weights file, or of the shards' own."""
        each = [file_hash(self.folder / name) for name in self.weight_files]
        return each[0] if len(each) == 1 else hashlib.sha256("".join(each).encode()).hexdigest()

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: shape for name, (_, _, shape) in self._headers.items()}

    def tensor(self, name: str) -> np.ndarray:
        """In float32, whatever precision it is stored in."""
        import ml_dtypes  # noqa: F401  # It teaches NumPy bfloat16, and is slow to import.

        home, key, _ = self._headers[name]
        with self._opened(home) as file:
            return np.asarray(file.get_tensor(key), "float32")

    def row(self, name: str, number: int) -> np.ndarray:
        """`tensor(name)[number]`, without reading the others."""
        import ml_dtypes  # noqa: F401

        home, key, _ = self._headers[name]
        with self._opened(home) as file:
            return np.asarray(file.get_slice(key)[number : number + 1][0], "float32")

    def fill(self, layer: "keras.Layer", name: str) -> None:
        fill(layer, self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))

    @cached_property
    def _headers(self) -> dict[str, tuple[str, str, tuple[int, ...]]]:
        found = {}
        for home in self.weight_files:
            with self._opened(home) as file:
                for key in list(file.keys()):
                    found[_TOWER.sub("", key)] = home, key, tuple(file.get_slice(key).get_shape())
        return found

    @contextmanager
    def _opened(self, name: str) -> Iterator[Any]:
        try:
            with safe_open(self.folder / name, framework="numpy") as file:
                yield file
        except SafetensorError as error:
            raise CosaError(
                f"{self.folder / name} is damaged or incomplete ({error}). Download it again."
            ) from error


def fill(layer: "keras.Layer", weight: np.ndarray, offset: np.ndarray) -> None:
    """Of a dense, convolution or normalisation layer. PyTorch keeps [outputs, inputs, ...]."""
    scale, bias = layer.weights
    turned = weight.transpose(2, 3, 1, 0) if weight.ndim == 4 else weight.T
    scale.assign(turned.reshape(scale.shape))
    bias.assign(offset.reshape(bias.shape))

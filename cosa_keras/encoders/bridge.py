"""From a text's vector to a region that a photo of it might have had."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from cosa_keras.errors import CosaError

FILE = "bridge.npz"
SHRINKAGE = 3000  # Towards the identity, in pairs: SigLIP has aligned the two spaces already.


@dataclass(frozen=True, eq=False)
class Bridge:
    """A linear map between two towers. A text's vector stands for the last numbers of a region.

    Regions are standardised here, as a cell does first.

    Attributes:
        mean, spread: Of each number of the photos' regions, [width].
        text_mean: Of the texts' vectors at length 1, [pooled].
        matrix: From a text's departure from that mean to its photo's, [pooled, pooled].
        doubt: Times unit noise, it has the covariance of the map's errors. [pooled, pooled].
    """

    mean: np.ndarray
    spread: np.ndarray
    text_mean: np.ndarray
    matrix: np.ndarray
    doubt: np.ndarray

    @classmethod
    def fit(cls, texts: np.ndarray, photos: np.ndarray, spread: np.ndarray) -> Self:
        """By ridge regression from `texts` [pairs, pooled] to mean regions [pairs, width]."""
        texts, pooled = _at_length_1(texts.astype("float64")), texts.shape[1]
        mean, text_mean = photos.mean(axis=0, dtype="float64"), texts.mean(axis=0)
        x, y = texts - text_mean, (photos - mean)[:, -pooled:]
        if not (x.std() > 0 and y.std() > 0):
            raise CosaError("--text needs training photos, and captions, that are not all alike.")
        scale = y.std() / x.std()
        x, prior = x * scale, SHRINKAGE * y.var() * np.eye(pooled)
        inverse = np.linalg.inv(x.T @ x + prior)
        matrix = inverse @ (x.T @ y + prior)
        # Each error as it would be if its pair had been left out.
        errors = (y - x @ matrix) / (1 - np.sum(x @ inverse * x, axis=1, keepdims=True))
        variances, axes = np.linalg.eigh(errors.T @ errors / len(errors))
        doubt = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
        vectors = (part.astype("float32") for part in (mean, spread, text_mean))
        return cls(*vectors, *(part.astype("float16") for part in (matrix * scale, doubt)))

    @property
    def pooled(self) -> int:
        return len(self.text_mean)

    def crossed(self, texts: np.ndarray, chance: np.random.Generator) -> np.ndarray:
        """For each text, a draw of its photo's last numbers: [texts, pooled]."""
        departures = _at_length_1(texts.astype("float32")) - self.text_mean
        errors = chance.standard_normal(texts.shape, "float32") @ self.doubt
        drawn: np.ndarray = self.mean[-self.pooled :] + departures @ self.matrix + errors
        return drawn

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), **asdict(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))


def _at_length_1(vectors: np.ndarray) -> np.ndarray:
    scaled: np.ndarray = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled

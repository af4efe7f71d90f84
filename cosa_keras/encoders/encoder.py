"""The contract of a frozen encoder from photos to regions, and the two that have no weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import tensorflow as tf

from cosa_keras import limits
from cosa_keras.encoders.identity import EncoderIdentity, check_own_name
from cosa_keras.encoders.regions import Regions, grid_boxes
from cosa_keras.encoders.tracing import TracedNetwork
from cosa_keras.errors import CosaError
from cosa_keras.photos.reading import PhotoError, read_photo

BATCH_SIZE = 8
PATCH_SIZE = 8

Encoded = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class Encoder:
    """Photos to [regions, width] features. Training, captioning and the export share this code.

    Wrap a Keras model in it, or subclass it and override `preprocess` or `encode`:

        Encoder(network, name="tiny", size=64, preprocess=lambda pixels: pixels / 127.5 - 1)

    Args:
        network: From [batch, size, size, 3] to a map [batch, rows, columns, width], to regions
            [batch, regions, width], or to one vector [batch, width].
        name: For messages and the feature store's folder.
        size: The side of the square to which photos are resized.
        preprocess: From float32 RGB pixels, 0 to 255, to the network's input, in Keras or
            TensorFlow operations.
        grid: A map is averaged by area to `grid` x `grid` regions. By default that is the recipe's
            grid or 4, or the map's side if it is less. With a `grid`, regions that make a large
            enough square are a map, row by row.
    """

    def __init__(
        self,
        network: Callable[..., Any] | None = None,
        *,
        name: str,
        size: int,
        preprocess: Callable[[tf.Tensor], Any] | None = None,
        grid: int | None = None,
    ) -> None:
        for argument, value in {"size": size, "grid": 1 if grid is None else grid}.items():
            if not isinstance(value, int) or value < 1:
                raise CosaError(
                    f"`{argument}` must be a whole number above 0. Received: {value!r}."
                )
        self.network, self.name, self.size = network, check_own_name(name), size
        self._preprocess, self._given_grid, self._default_grid = preprocess, grid, 4

    def encode(self, pixels: tf.Tensor) -> tf.Tensor:
        """Float32 RGB [batch, size, size, 3], from 0 to 255, to a map, regions or one vector."""
        if self.network is None:
            raise CosaError("Give it a `network`, or override `encode`.")
        return self.network(self.preprocess(pixels), training=False)

    def preprocess(self, pixels: tf.Tensor) -> tf.Tensor:
        return pixels if self._preprocess is None else self._preprocess(pixels)

    @property
    def identity(self) -> EncoderIdentity:
        """Taken afresh each time, since the network may have been trained or loaded meanwhile."""
        width = self._traced.shape[-1]
        return EncoderIdentity.own(self.name, self._traced.digest(), self.size, self._grid, width)

    def with_default_grid(self, grid: int) -> Self:
        """The same network, with this grid unless it has its own."""
        self.load_variables()  # Both then share one trace.
        other = copy(self)
        other._default_grid = grid
        vars(other).pop("_traced_regions", None)
        return other

    def load_variables(self) -> list[tf.Variable]:
        """Load the network, if that has not happened yet, and return its raw variables."""
        return self._traced.variables

    def resize(self, photo: tf.Tensor | np.ndarray) -> tf.Tensor:
        """One uint8 photo to uint8 [size, size, 3]. Nothing is cropped: a caption may need it."""
        resized = tf.image.resize(photo, (self.size, self.size), "bicubic", antialias=True)
        return tf.saturate_cast(tf.round(resized), tf.uint8)

    def regions(self, photos: tf.Tensor) -> Encoded:
        """Resized photos to features in the float16 that the store keeps, their mask and boxes."""
        features, mask, boxes = self._encode(tf.cast(photos, tf.float32))
        return tf.cast(features, tf.float16), mask, boxes

    def regions_of(self, paths: Sequence[Path]) -> Iterator[Regions | PhotoError]:
        for start in range(0, len(paths), BATCH_SIZE):
            batch = [self._read(path) for path in paths[start : start + BATCH_SIZE]]
            good = [photo for photo in batch if not isinstance(photo, PhotoError)]
            parts = self._traced_regions(tf.stack(good)) if good else ()
            if not all(np.isfinite(part).all() for part in parts):
                raise CosaError(
                    f"The encoder {self.name} gave features that are NaN, or too large for "
                    "float16. Check its weights and its preprocessing."
                )
            rows = zip(*(part.numpy() for part in parts), strict=True)
            found = (Regions(features[mask], boxes[mask]) for features, mask, boxes in rows)
            for photo in batch:
                yield photo if isinstance(photo, PhotoError) else next(found)

    def _read(self, path: Path) -> tf.Tensor | PhotoError:
        try:
            return self.resize(read_photo(path))
        except PhotoError as error:
            return PhotoError(str(error))  # Its traceback holds the file's bytes.

    @cached_property
    def _traced_regions(self) -> tf.types.experimental.PolymorphicFunction:
        self.load_variables()
        signature = [tf.TensorSpec((None, self.size, self.size, 3), tf.uint8)]
        return tf.function(self.regions, input_signature=signature, autograph=False)

    @cached_property
    def _traced(self) -> TracedNetwork:
        return TracedNetwork(self.encode, self.size, self.name)

    @property
    def _map(self) -> tuple[int, ...] | None:
        """The rows and columns of the network's output, unless it is loose regions."""
        *sides, _ = self._traced.shape
        if len(sides) != 1:
            return tuple(sides) or (1, 1)
        side = math.isqrt(sides[0])
        square = self._given_grid and side**2 == sides[0] and side >= self._given_grid
        return (side, side) if square else None

    @property
    def _grid(self) -> int:
        *sides, width = self._traced.shape
        most = min(self._map or (0,))
        if len(sides) == 2 and (self._given_grid or 0) > most:
            raise CosaError(
                f"`grid` must be from 1 to {most} for {self.name}. "
                f"Received: grid={self._given_grid}."
            )
        grid = min(self._given_grid or self._default_grid, most)
        if (regions := grid**2 or sides[0]) > limits.REGIONS or width > limits.FEATURE_WIDTH:
            raise CosaError(
                f"The encoder {self.name} gives {regions} regions of width {width}, and the limits "
                f"are {limits.REGIONS} and {limits.FEATURE_WIDTH}."
            )
        return grid

    def _encode(self, pixels: tf.Tensor) -> Encoded:
        """As `regions`, from float32 [batch, size, size, 3] in 0..255."""
        output, shape = tf.cast(self._traced.call(pixels), tf.float32), self._traced.shape
        if self._map:
            return of_map(tf.reshape(output, (-1, *self._map, shape[-1])), self._grid)
        # Nothing says where such a region is, so its box is the whole photo.
        return _boxed(tf.reshape(output, (-1, *shape)), np.tile(grid_boxes(1, 1), (shape[0], 1)))


def of_map(features: tf.Tensor, grid: int) -> Encoded:
    """[batch, rows, columns, width] averaged by area to `grid` x `grid` regions, row by row."""
    if tuple(features.shape[1:3]) != (grid, grid):
        features = tf.image.resize(features, (grid, grid), "area")
    return _boxed(tf.reshape(features, (-1, grid**2, features.shape[-1])), grid_boxes(grid, grid))


def _boxed(features: tf.Tensor, boxes: np.ndarray) -> Encoded:
    each = tf.tile(tf.constant(boxes[None], tf.float32), (tf.shape(features)[0], 1, 1))
    return features, tf.ones(tf.shape(features)[:2], tf.bool), each


class KnownEncoder(Encoder):
    """One of ours, whose identity is known without running it. It overrides `_encode`."""

    def __init__(self, identity: EncoderIdentity, size: int) -> None:
        self._identity, self.name, self.size = identity, identity.name, size

    @property
    def identity(self) -> EncoderIdentity:
        return self._identity

    def with_default_grid(self, grid: int) -> Self:
        return self

    def encode(self, pixels: tf.Tensor) -> tf.Tensor:
        self.load_variables()
        return self._encode(pixels)[0]

    def load_variables(self) -> list[tf.Variable]:
        return []


class PatchEncoder(KnownEncoder):
    """A region is its 8 x 8 pixels, then its row and column as one-hot vectors."""

    def __init__(self, grid: int) -> None:
        size, width = grid * PATCH_SIZE, 3 * PATCH_SIZE**2 + 2 * grid
        super().__init__(EncoderIdentity("patches", "none", f"bicubic-{size}", grid, width), size)

    def _encode(self, pixels: tf.Tensor) -> Encoded:
        grid = self.identity.grid
        patches = tf.nn.space_to_depth(1 - pixels / 255, PATCH_SIZE)
        rows, columns = np.eye(grid, dtype="float32")[np.indices((grid, grid))]
        places = np.concatenate([rows, columns], axis=-1)[None]
        each = tf.tile(places, (tf.shape(pixels)[0], 1, 1, 1))
        return of_map(tf.concat([patches, each], axis=-1), grid)


class ImportedEncoder(KnownEncoder):
    """Stands for a network that made features elsewhere. `match` is as for `import_features`."""

    def __init__(self, identity: EncoderIdentity, match: str | None = None) -> None:
        super().__init__(identity, size=0)
        self.match = match

    def regions_of(self, paths: Sequence[Path]) -> NoReturn:
        self._encode(None)

    def _encode(self, pixels: tf.Tensor) -> NoReturn:
        raise CosaError(
            f"The model was trained on the features {self.identity.name}, and can't caption raw "
            "photos: it lacks the network that made those features. Give `cosa evaluate` or "
            "`cosa explain` their files with --features, or train with an encoder such as `detr`."
        )

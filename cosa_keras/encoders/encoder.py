"""The contract of a frozen encoder from photos to regions, and the two that have no weights.

TensorFlow is imported only to run one, so that naming an encoder costs nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from cosa_keras import limits
from cosa_keras.encoders.identity import EncoderIdentity, check_own_name
from cosa_keras.encoders.regions import Regions, checked_regions
from cosa_keras.errors import CosaError
from cosa_keras.photos.reading import PhotoError, Source, read_photo
from cosa_keras.threads import in_order

if TYPE_CHECKING:
    import tensorflow as tf

    from cosa_keras.encoders.graphs import Encoded
    from cosa_keras.encoders.tracing import TracedNetwork

BATCH_SIZE = 8
PATCH_SIZE = 8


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
        from cosa_keras.encoders.graphs import resized

        return resized(photo, self.size)

    def regions(self, photos: tf.Tensor) -> Encoded:
        """Resized photos to features in the float16 that the store keeps, their mask and boxes."""
        import tensorflow as tf

        features, mask, boxes = self.encoded(tf.cast(photos, tf.float32))
        return tf.cast(features, tf.float16), mask, boxes

    def regions_of(self, sources: Iterable[Source]) -> Iterator[Regions | PhotoError]:
        """In float32 on TensorFlow, and in order. Photos are decoded beside the network."""
        graph, photos = self._traced_regions, in_order(self._read, sources)
        while batch := list(islice(photos, BATCH_SIZE)):
            good = [photo for photo in batch if not isinstance(photo, PhotoError)]
            found: Iterator[Regions] = iter(())
            if good:
                found = iter(checked_regions(self.name, *map(np.asarray, graph(np.stack(good)))))
            yield from (x if isinstance(x, PhotoError) else next(found) for x in batch)

    def _read(self, source: Source) -> tf.Tensor | PhotoError:
        try:
            return self.resize(read_photo(source))
        except PhotoError as error:
            return PhotoError(str(error))  # Its traceback holds the file's bytes.

    @cached_property
    def _traced_regions(self) -> tf.types.experimental.PolymorphicFunction:
        import tensorflow as tf

        self.load_variables()
        signature = [tf.TensorSpec((None, self.size, self.size, 3), tf.uint8)]
        return tf.function(self.regions, input_signature=signature, autograph=False)

    @cached_property
    def _traced(self) -> TracedNetwork:
        from cosa_keras.encoders.tracing import TracedNetwork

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

    def encoded(self, pixels: tf.Tensor) -> Encoded:
        """As `regions`, from float32 [batch, size, size, 3] in 0..255."""
        from cosa_keras.encoders.graphs import of_map, of_regions

        output, shape = self._traced.call(pixels), self._traced.shape
        if self._map:
            return of_map(output, (*self._map, shape[-1]), self._grid)
        return of_regions(output, shape)


class KnownEncoder(Encoder):
    """One of ours, whose identity is known without running it. It overrides `encoded`."""

    def __init__(self, identity: EncoderIdentity, size: int) -> None:
        self._identity, self.name, self.size = identity, identity.name, size

    @property
    def identity(self) -> EncoderIdentity:
        return self._identity

    def with_default_grid(self, grid: int) -> Self:
        return self

    def encode(self, pixels: tf.Tensor) -> tf.Tensor:
        self.load_variables()
        return self.encoded(pixels)[0]

    def load_variables(self) -> list[tf.Variable]:
        return []

    def fetch(self) -> None:
        """Have its weights on this machine."""


class PatchEncoder(KnownEncoder):
    """A region is its 8 x 8 pixels, then its row and column as one-hot vectors."""

    def __init__(self, grid: int) -> None:
        size, width = grid * PATCH_SIZE, 3 * PATCH_SIZE**2 + 2 * grid
        super().__init__(EncoderIdentity("patches", "none", f"bicubic-{size}", grid, width), size)

    def encoded(self, pixels: tf.Tensor) -> Encoded:
        from cosa_keras.encoders.graphs import of_patches

        return of_patches(pixels, PATCH_SIZE, self.identity.grid)


class ImportedEncoder(KnownEncoder):
    """Stands for a network that made features elsewhere. `match` is as for `import_features`."""

    def __init__(self, identity: EncoderIdentity, match: str | None = None) -> None:
        super().__init__(identity, size=0)
        self.match = match

    def regions_of(self, sources: Iterable[Source]) -> NoReturn:
        self.encoded(None)

    def encoded(self, pixels: tf.Tensor) -> NoReturn:
        raise CosaError(
            f"The model was trained on the features {self.identity.name}, and can't caption raw "
            "photos: it lacks the network that made those features. Give `cosa evaluate` or "
            "`cosa explain` their files with --features, or train with an encoder such as `detr`."
        )

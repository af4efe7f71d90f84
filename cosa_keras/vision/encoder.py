"""What every frozen encoder from photos to regions does, and the two that have no weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import numpy as np
import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.vision.identity import EncoderIdentity
from cosa_keras.vision.photos import PhotoError, read_photo
from cosa_keras.vision.regions import Regions, grid_boxes

BATCH_SIZE = 8
PATCH_SIZE = 8

Encoded = tuple[tf.Tensor, tf.Tensor, tf.Tensor]


class Encoder(ABC):
    """Photos to [regions, width] features. Training, captioning and the export share this code."""

    identity: EncoderIdentity
    size: int

    @abstractmethod
    def _encode(self, pixels: tf.Tensor) -> Encoded:
        """As `regions`, from [batch, size, size, 3] in 0..1."""

    def load_variables(self) -> list[tf.Variable]:
        """Load the network, if that has not happened yet, and return its raw variables."""
        return []

    def resize(self, photo: tf.Tensor | np.ndarray) -> tf.Tensor:
        """One uint8 photo to uint8 [size, size, 3]. Nothing is cropped: a caption may need it."""
        resized = tf.image.resize(photo, (self.size, self.size), "bicubic", antialias=True)
        return tf.saturate_cast(tf.round(resized), tf.uint8)

    def regions(self, photos: tf.Tensor) -> Encoded:
        """Resized photos to features in the float16 that the store keeps, their mask and boxes."""
        features, mask, boxes = self._encode(tf.cast(photos, tf.float32) / 255)
        return tf.cast(features, tf.float16), mask, boxes

    def encode_files(self, paths: Sequence[Path]) -> Iterator[np.ndarray | PhotoError]:
        """For each file in turn, its features or what is wrong with it."""
        return (x if isinstance(x, PhotoError) else x.features for x in self.regions_of(paths))

    def regions_of(self, paths: Sequence[Path]) -> Iterator[Regions | PhotoError]:
        for start in range(0, len(paths), BATCH_SIZE):
            batch = [self._read(path) for path in paths[start : start + BATCH_SIZE]]
            good = [photo for photo in batch if not isinstance(photo, PhotoError)]
            parts = self._traced_regions(tf.stack(good)) if good else ()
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

    def _of_grid(self, cells: tf.Tensor) -> Encoded:
        """The regions of [batch, grid, grid, width], row by row."""
        grid = self.identity.grid
        features = tf.reshape(cells, (-1, grid**2, self.identity.width))
        boxes = tf.constant(grid_boxes(grid, grid)[None], tf.float32)
        each = tf.tile(boxes, (tf.shape(cells)[0], 1, 1))
        return features, tf.ones(tf.shape(features)[:2], tf.bool), each


class PatchEncoder(Encoder):
    """A region is its 8 x 8 pixels, then its row and column as one-hot vectors."""

    def __init__(self, grid: int) -> None:
        self.size = grid * PATCH_SIZE
        width = 3 * PATCH_SIZE**2 + 2 * grid
        self.identity = EncoderIdentity("patches", "none", f"bicubic-{self.size}", grid, width)

    def _encode(self, pixels: tf.Tensor) -> Encoded:
        grid = self.identity.grid
        patches = tf.nn.space_to_depth(1 - pixels, PATCH_SIZE)
        rows, columns = np.eye(grid, dtype="float32")[np.indices((grid, grid))]
        places = np.concatenate([rows, columns], axis=-1)[None]
        each = tf.tile(places, (tf.shape(pixels)[0], 1, 1, 1))
        return self._of_grid(tf.concat([patches, each], axis=-1))


class ImportedEncoder(Encoder):
    """Stands for a network that made features elsewhere. `match` is as for `import_features`."""

    def __init__(self, identity: EncoderIdentity, match: str | None = None) -> None:
        self.identity, self.match = identity, match

    def regions_of(self, paths: Sequence[Path]) -> NoReturn:
        self._encode(None)

    def _encode(self, pixels: tf.Tensor) -> NoReturn:
        raise CosaError(
            f"The model was trained on the features {self.identity.name}, and can't caption raw "
            "photos: it lacks the network that made those features. Give `cosa evaluate` or "
            "`cosa explain` their files with --features, or train with an encoder such as `detr`."
        )

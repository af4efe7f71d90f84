"""Frozen encoders from photos to grids of region features."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.vision.backbones import BACKBONES, IMAGE_SIZE, Backbone, backbone_in
from cosa_keras.vision.identity import EncoderIdentity
from cosa_keras.vision.photos import PhotoError, read_photo

BATCH_SIZE = 8
PATCH_SIZE = 8
MAX_PATCH_GRID = 32


class Encoder(ABC):
    """Photos to [regions, width] features. Training, captioning and the export share this code."""

    identity: EncoderIdentity
    size: int

    @abstractmethod
    def _encode(self, pixels: tf.Tensor) -> tf.Tensor:
        """[batch, size, size, 3] in 0..1 to [batch, grid, grid, width]."""

    def load_variables(self) -> list[tf.Variable]:
        """Load the network, if that has not happened yet, and return its raw variables."""
        return []

    def resize(self, photo: tf.Tensor | np.ndarray) -> tf.Tensor:
        """One uint8 photo to uint8 [size, size, 3]. Nothing is cropped: a caption may need it."""
        resized = tf.image.resize(photo, (self.size, self.size), "bicubic", antialias=True)
        return tf.saturate_cast(tf.round(resized), tf.uint8)

    def features(self, photos: tf.Tensor) -> tf.Tensor:
        """Resized photos to [batch, regions, width], in the float16 that the store keeps."""
        grid = self._encode(tf.cast(photos, tf.float32) / 255)
        shape = (-1, self.identity.grid**2, self.identity.width)
        return tf.cast(tf.reshape(grid, shape), tf.float16)

    def encode_files(self, paths: Sequence[Path]) -> Iterator[np.ndarray | PhotoError]:
        """For each file in turn, its features or what is wrong with it."""
        for start in range(0, len(paths), BATCH_SIZE):
            batch = [self._read(path) for path in paths[start : start + BATCH_SIZE]]
            good = [photo for photo in batch if not isinstance(photo, PhotoError)]
            features = iter(self._traced_features(tf.stack(good)).numpy() if good else ())
            for photo in batch:
                yield photo if isinstance(photo, PhotoError) else next(features)

    def _read(self, path: Path) -> tf.Tensor | PhotoError:
        try:
            return self.resize(read_photo(path))
        except PhotoError as error:
            return error

    @cached_property
    def _traced_features(self) -> tf.types.experimental.PolymorphicFunction:
        self.load_variables()
        signature = [tf.TensorSpec((None, self.size, self.size, 3), tf.uint8)]
        return tf.function(self.features, input_signature=signature, autograph=False)

    @cached_property
    def boxes(self) -> np.ndarray:
        """Each region's (left, top, right, bottom) as fractions of the photo, row by row."""
        grid = self.identity.grid
        top, left = np.divmod(np.arange(grid**2), grid)
        return np.stack([x / grid for x in (left, top, left + 1, top + 1)], axis=-1)


class PatchEncoder(Encoder):
    """No weights: a region is its 8 x 8 pixels, then its row and column as one-hot vectors."""

    def __init__(self, grid: int) -> None:
        _check_grid("patches", grid, MAX_PATCH_GRID)
        self.size = grid * PATCH_SIZE
        width = 3 * PATCH_SIZE**2 + 2 * grid
        self.identity = EncoderIdentity("patches", "none", f"bicubic-{self.size}", grid, width)

    def _encode(self, pixels: tf.Tensor) -> tf.Tensor:
        grid = self.identity.grid
        patches = tf.nn.space_to_depth(1 - pixels, PATCH_SIZE)
        rows, columns = np.eye(grid, dtype="float32")[np.indices((grid, grid))]
        places = np.concatenate([rows, columns], axis=-1)[None]
        return tf.concat([patches, tf.tile(places, (tf.shape(pixels)[0], 1, 1, 1))], axis=-1)


class PretrainedEncoder(Encoder):
    """A pretrained network, averaged by area to the grid. It is loaded when first needed."""

    size = IMAGE_SIZE

    def __init__(self, backbone: Backbone, identity: EncoderIdentity) -> None:
        self.backbone = backbone
        self.identity = identity

    def load_variables(self) -> list[tf.Variable]:
        return [variable.value for variable in self._network.variables]

    @cached_property
    def _network(self) -> keras.Model:
        local = self.identity.folder
        here = local is not None and self.backbone.source.is_in(Path(local))
        folder = Path(str(local)) if here else self.backbone.download()
        self.identity.require(_identify(self.backbone, folder, self.identity.grid), folder)
        try:
            return self.backbone.load(folder)
        except Exception as error:  # Safetensors, HDF5 and KerasHub each have their own.
            raise CosaError(
                f"{self.backbone.source.weights_in(folder)} does not hold the weights of "
                f"{self.backbone.name} ({str(error).splitlines()[0]}). Download it again."
            ) from error

    def _encode(self, pixels: tf.Tensor) -> tf.Tensor:
        backbone, grid = self.backbone, self.identity.grid
        features = self._network((pixels - backbone.mean) / backbone.std, training=False)
        features = tf.reshape(features, (-1, backbone.side, backbone.side, backbone.width))
        return tf.image.resize(features, (grid, grid), "area")


def load_encoder(name: PathLike = "siglip-base", grid: int = 4) -> Encoder:
    """Load a frozen encoder that gives `grid` x `grid` regions.

    Args:
        name: `siglip-base`, `dinov2-small`, `resnet50`, `resnet18`, `vgg19`, `patches`, or a
            folder that holds the published weight files of one of them.
        grid: Regions along each side of the photo.
    """
    if name == "patches":
        return PatchEncoder(grid)
    local = name not in BACKBONES
    if local and not Path(name).is_dir():
        known = ", ".join([*BACKBONES, "patches"])
        raise CosaError(f"The encoder '{name}' is neither a folder nor one of: {known}.")
    backbone = backbone_in(Path(name)) if local else BACKBONES[str(name)]
    _check_grid(backbone.name, grid, backbone.side)
    folder = Path(name).resolve() if local else backbone.download()
    return PretrainedEncoder(backbone, _identify(backbone, folder, grid, local))


def encoder_for(identity: EncoderIdentity, source: PathLike | None = None) -> Encoder:
    """The encoder that a model was trained with, from `source` if one is given."""
    if source is None and identity.name in BACKBONES:
        return PretrainedEncoder(BACKBONES[identity.name], identity)
    encoder = load_encoder(source or identity.name, identity.grid)
    identity.require(encoder.identity, f"The encoder '{source or identity.name}'")
    return encoder


def _identify(backbone: Backbone, folder: Path, grid: int, local: bool = False) -> EncoderIdentity:
    with backbone.source.weights_in(folder).open("rb") as file:
        revision = hashlib.file_digest(file, "sha256").hexdigest()
    preprocessing = f"bicubic-{IMAGE_SIZE}"
    hint = str(folder) if local else None
    return EncoderIdentity(backbone.name, revision, preprocessing, grid, backbone.width, hint)


def _check_grid(name: str, grid: int, most: int) -> None:
    if not 1 <= grid <= most:
        raise CosaError(f"`grid` must be from 1 to {most} for {name}. Received: grid={grid}.")

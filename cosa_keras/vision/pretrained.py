"""Encoders with published weights, and finding an encoder by its name, folder or identity."""

from functools import cached_property
from pathlib import Path
from typing import Any

import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.vision.backbones import BACKBONES, Backbone, backbone_in
from cosa_keras.vision.encoder import Encoded, Encoder, ImportedEncoder, PatchEncoder
from cosa_keras.vision.identity import EncoderIdentity
from cosa_keras.vision.sources import sha256_of

_MAX_PATCH_GRID = 32
# The rule of "Bottom-Up and Top-Down Attention" for a variable number of regions.
_LEAST_CHANCE, _FEWEST_REGIONS = 0.2, 10


class PretrainedEncoder(Encoder):
    """A pretrained network, averaged by area to the grid. It is loaded when first needed."""

    def __init__(self, backbone: Backbone, identity: EncoderIdentity) -> None:
        self.backbone, self.identity, self.size = backbone, identity, backbone.size

    def load_variables(self) -> list[tf.Variable]:
        return [variable.value for variable in self._network.variables]

    @cached_property
    def _network(self) -> Any:
        local = self.identity.folder
        here = local is not None and self.backbone.source.is_in(Path(local))
        folder = Path(str(local)) if here else self.backbone.source.download()
        self.identity.require(_identify(self.backbone, folder, self.identity.grid), folder)
        try:
            return self.backbone.load(folder)
        except Exception as error:  # Safetensors, HDF5 and KerasHub each have their own.
            raise CosaError(
                f"{self.backbone.source.weights_in(folder)} does not hold the weights of "
                f"{self.backbone.name} ({str(error).splitlines()[0]}). Download it again."
            ) from error

    def _encode(self, pixels: tf.Tensor) -> Encoded:
        backbone, grid = self.backbone, self.identity.grid
        features = self._network((pixels - backbone.mean) / backbone.std, training=False)
        features = tf.reshape(features, (-1, backbone.side, backbone.side, backbone.width))
        return self._of_grid(tf.image.resize(features, (grid, grid), "area"))


class DetectingEncoder(PretrainedEncoder):
    """A region for each object that DETR finds, the likeliest first."""

    def load_variables(self) -> list[tf.Variable]:
        return list(self._network.weights.values())

    def _encode(self, pixels: tf.Tensor) -> Encoded:
        states, chances, boxes = self._network((pixels - self.backbone.mean) / self.backbone.std)
        chances, order = tf.math.top_k(chances, chances.shape[1])
        mask = (chances > _LEAST_CHANCE) | (tf.range(chances.shape[1]) < _FEWEST_REGIONS)
        return tf.gather(states, order, batch_dims=1), mask, tf.gather(boxes, order, batch_dims=1)


def load_encoder(name: PathLike = "siglip-base", grid: int = 4) -> Encoder:
    """Load a frozen encoder that gives `grid` x `grid` regions.

    Args:
        name: `siglip-base`, `siglip-pooled`, `dinov2-small`, `resnet50`, `resnet18`, `vgg19`,
            `detr`, `patches`, or a folder that holds the published weight files of one of them.
        grid: Regions along each side of the photo. `detr` gives 10 to 100 objects instead.
    """
    return find_encoder(name, grid)


def find_encoder(name: PathLike, grid: int, preferred: str | None = None) -> Encoder:
    """As `load_encoder`. A folder whose files serve several encoders is the `preferred` one."""
    if name == "patches":
        return PatchEncoder(_checked_grid("patches", grid, _MAX_PATCH_GRID))
    local = name not in BACKBONES
    if local and not Path(name).is_dir():
        known = ", ".join([*BACKBONES, "patches"])
        raise CosaError(f"The encoder '{name}' is neither a folder nor one of: {known}.")
    backbone = backbone_in(Path(name), preferred) if local else BACKBONES[str(name)]
    grid = backbone.side and _checked_grid(backbone.name, grid, backbone.side)
    folder = Path(name).resolve() if local else backbone.source.download()
    return _pretrained(_identify(backbone, folder, grid, local))


def encoder_for(identity: EncoderIdentity, source: PathLike | None = None) -> Encoder:
    """The encoder that a model was trained with, from `source` if one is given."""
    if identity.is_imported and source in (None, identity.name):
        return ImportedEncoder(identity)
    if source is None and identity.name in BACKBONES:
        return _pretrained(identity)
    encoder = find_encoder(source or identity.name, identity.grid or 1, identity.name)
    identity.require(encoder.identity, f"The encoder '{source or identity.name}'")
    return encoder


def _pretrained(identity: EncoderIdentity) -> Encoder:
    backbone = BACKBONES[identity.name]
    return (PretrainedEncoder if backbone.side else DetectingEncoder)(backbone, identity)


def _identify(backbone: Backbone, folder: Path, grid: int, local: bool = False) -> EncoderIdentity:
    revision = sha256_of(backbone.source.weights_in(folder))
    preprocessing = f"bicubic-{backbone.size}"
    hint = str(folder) if local else None
    return EncoderIdentity(backbone.name, revision, preprocessing, grid, backbone.width, hint)


def _checked_grid(name: str, grid: int, most: int) -> int:
    if not 1 <= grid <= most:
        raise CosaError(f"`grid` must be from 1 to {most} for {name}. Received: grid={grid}.")
    return grid

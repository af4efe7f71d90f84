"""Encoders with published weights, and finding an encoder by its name, folder or identity."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosa_keras.encoders.backbones import BACKBONES, Backbone, backbone_in
from cosa_keras.encoders.encoder import (
    Encoder,
    ImportedEncoder,
    KnownEncoder,
    PatchEncoder,
)
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.own import encoder_at, encoder_like
from cosa_keras.encoders.sources import HUB, Repository
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike

if TYPE_CHECKING:
    import tensorflow as tf

    from cosa_keras.encoders.graphs import Encoded

_MAX_GRID = 32


class PretrainedEncoder(KnownEncoder):
    """A pretrained network, averaged by area to the grid. It is loaded when first needed."""

    def __init__(self, identity: EncoderIdentity) -> None:
        super().__init__(identity, size=int(identity.preprocessing.split("-")[1]))

    def load_variables(self) -> list[tf.Variable]:
        return [variable.value for variable in self._loaded[1].variables]

    def fetch(self) -> None:
        _located(self.identity)

    @cached_property
    def _loaded(self) -> tuple[Backbone, Any]:
        backbone, folder = _located(self.identity)
        try:
            return backbone, backbone.load(folder)
        except CosaError:
            raise
        except Exception as error:  # HDF5, Keras and KerasHub each have their own.
            cause = str(error).partition("\n")[0]
            raise CosaError(
                f"{folder} does not hold the weights of {backbone.name} ({cause}). "
                "Download them again."
            ) from error

    def _normalised(self, pixels: tf.Tensor) -> tf.Tensor:
        mean, std = self._loaded[0].normalisation
        return (pixels / 255 - mean) / std

    def encoded(self, pixels: tf.Tensor) -> Encoded:
        from cosa_keras.encoders.graphs import of_map

        (backbone, network), grid = self._loaded, self.identity.grid
        features = network(self._normalised(pixels), training=False)
        return of_map(features, (backbone.side, backbone.side, backbone.width), grid)


class DetectingEncoder(PretrainedEncoder):
    """A region for each object that DETR finds, the likeliest first."""

    def load_variables(self) -> list[tf.Variable]:
        return list(self._loaded[1].weights.values())

    def encoded(self, pixels: tf.Tensor) -> Encoded:
        from cosa_keras.encoders.graphs import of_objects

        return of_objects(*self._loaded[1](self._normalised(pixels)))


def load_encoder(name: PathLike = "siglip-base", grid: int = 4, *, preferred: str = "") -> Encoder:
    """Load a frozen encoder that gives `grid` x `grid` regions.

    Args:
        name: `siglip-base`, `siglip-pooled`, `siglip2-base`, `siglip2-pooled`,
            `dinov2-small`, `resnet50`, `resnet18`, `vgg19`,
            `detr` or `patches`; `hf://OWNER/NAME` for any SigLIP, SigLIP 2 or DINOv2 of a fixed
            resolution; or a folder that holds the published files of one of these. Or
            `MODULE.attribute`, for an `Encoder` in a module that is already imported.
        grid: Regions along each side of the photo. `detr` gives 10 to 100 objects instead.
        preferred: Which encoder a folder is, if its files serve several.
    """
    if name == "patches":
        return PatchEncoder(_checked_grid("patches", grid, _MAX_GRID))
    if name in BACKBONES:
        backbone = BACKBONES[str(name)]
        grid = _grid_for(backbone, grid)
        return _pretrained(_identify(backbone, backbone.source.download(), grid, None))
    if not Repository.at(name) and not Path(name).is_dir():
        if own := encoder_at(str(name)):
            return own.with_default_grid(_checked_grid(str(name), grid, _MAX_GRID))
        known = ", ".join([*BACKBONES, "patches", f"{HUB}OWNER/NAME"])
        raise CosaError(
            f"The encoder '{name}' is neither a folder nor one of: {known}. "
            "For an Encoder of your own, pass --import MODULE --encoder MODULE.attribute."
        )
    folder, hint = _folder_of(name)
    backbone = backbone_in(folder, name, preferred)
    return _pretrained(_identify(backbone, folder, _grid_for(backbone, grid), hint))


def encoder_for(identity: EncoderIdentity, source: PathLike | None = None) -> Encoder:
    """The encoder that a model was trained with, from `source` if one is given."""
    if source is None or _says_nothing_new(source, identity):
        if identity.is_imported:
            return ImportedEncoder(identity)
        if identity.is_own:
            return encoder_like(identity)
        if identity.name != "patches" and re.match(r"bicubic-\d+(-|$)", identity.preprocessing):
            return _pretrained(identity)
    elif Repository.at(source) or Path(source).is_dir():
        folder, hint = _folder_of(source)
        if _fitting(identity, folder):
            return _pretrained(replace(identity, folder=hint))
    encoder = load_encoder(source or identity.name, identity.grid or 1, preferred=identity.name)
    identity.require(encoder.identity, f"The encoder '{source or identity.name}'")
    return encoder


def _says_nothing_new(source: PathLike, identity: EncoderIdentity) -> bool:
    """It is the stored name, or the stored repository less the commit."""
    if repository := Repository.at(source):
        return str(identity.folder).startswith(f"{repository}@")
    return source == identity.name and not Path(source).is_dir()


def _folder_of(source: PathLike) -> tuple[Path, str]:
    """The files of a repository or a local folder, and how to find the very same again."""
    if repository := Repository.at(source):
        folder = repository.download()
        return folder, str(repository.holding(folder))
    return Path(source).resolve(), str(Path(source).resolve())


def _pretrained(identity: EncoderIdentity) -> Encoder:
    return (PretrainedEncoder if identity.grid else DetectingEncoder)(identity)


def _located(identity: EncoderIdentity) -> tuple[Backbone, Path]:
    for folder in _places(identity):
        if backbone := _fitting(identity, folder):
            return backbone, folder
    gone = f"are no longer in {identity.folder}" if identity.folder else "are not on this machine"
    raise CosaError(f"The weights of {identity} {gone}. Give them with --encoder FOLDER.")


def _places(identity: EncoderIdentity) -> Iterator[Path]:
    if repository := Repository.at(identity.folder):
        yield from filter(None, [repository.cached()])
        yield repository.download()
    elif identity.folder and Path(identity.folder).is_dir():
        yield Path(identity.folder)
    if identity.name in BACKBONES:
        yield from BACKBONES[identity.name].source.places(identity.revision)


def _fitting(identity: EncoderIdentity, folder: Path) -> Backbone | None:
    """The network in the folder, if it gives the features of `identity`.

    A stored name of a named encoder says how its weights were run, whatever their config calls
    them: a model may know SigLIP 2's weights as `siglip-base`.
    """
    backbone = BACKBONES.get(identity.name)
    if backbone is None or backbone.preprocessing != identity.preprocessing:
        try:
            backbone = backbone_in(folder, folder, identity.name)
        except CosaError:
            return None
    return backbone if _identify(backbone, folder, identity.grid, None) == identity else None


def _identify(backbone: Backbone, folder: Path, grid: int, hint: str | None) -> EncoderIdentity:
    digest = backbone.source.digest_in(folder) or "none"
    return EncoderIdentity(
        backbone.name, digest, backbone.preprocessing, grid, backbone.width, hint
    )


def _grid_for(backbone: Backbone, grid: int) -> int:
    return backbone.side and _checked_grid(backbone.name, grid, backbone.side)


def _checked_grid(name: str, grid: int, most: int) -> int:
    if not 1 <= grid <= most:
        raise CosaError(f"`grid` must be from 1 to {most} for {name}. Received: grid={grid}.")
    return grid

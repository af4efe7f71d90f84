"""The pretrained networks: the named ones, and the one that a folder holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from cosa_keras.encoders.checkpoint import CONFIG, WEIGHTS, Checkpoint
from cosa_keras.encoders.configs import (
    DETR_SIZE,
    DETR_WIDTH,
    IMAGE_SIZE,
    Dinov2Config,
    SiglipConfig,
    config_of,
)
from cosa_keras.encoders.normalisation import IMAGENET, Normalisation, normalisation_of
from cosa_keras.encoders.sources import HubSource, KerasSource, Source
from cosa_keras.encoders.towers import SIGLIP, SIGLIP2, Tower
from cosa_keras.errors import CosaError

if TYPE_CHECKING:
    import keras

_VGG19_FILE = "vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5"


# Keras and KerasHub take seconds to import, so only the loaders do.
def _load_siglip(folder: Path, pooled: bool = False) -> "keras.Model":
    from cosa_keras.encoders.siglip import load_siglip

    checkpoint = Checkpoint(folder)
    return load_siglip(checkpoint, cast(SiglipConfig, config_of(checkpoint, folder)), pooled)


def _load_dinov2(folder: Path, size: int = IMAGE_SIZE) -> "keras.Model":
    from cosa_keras.encoders.dinov2 import load_dinov2

    checkpoint = Checkpoint(folder)
    return load_dinov2(checkpoint, cast(Dinov2Config, config_of(checkpoint, folder)), size)


def _load_preset(folder: Path) -> "keras.Model":
    import keras_hub

    shape = (IMAGE_SIZE, IMAGE_SIZE, 3)
    return keras_hub.models.Backbone.from_preset(str(folder), image_shape=shape, dtype="float32")


def _load_vgg19(folder: Path) -> "keras.Model":
    import keras

    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32")  # `keras.applications` takes no dtype.
    try:
        pixels = keras.Input((IMAGE_SIZE, IMAGE_SIZE, 3))
        network = keras.applications.VGG19(include_top=False, weights=str(folder / _VGG19_FILE))
        grid = keras.Model(network.input, network.get_layer("block5_conv4").output)
        return keras.Model(pixels, grid(pixels[..., ::-1]))  # It was trained on BGR.
    finally:
        keras.config.set_dtype_policy(policy)


def _load_detr(folder: Path) -> Any:
    from cosa_keras.encoders.detr import Detr

    return Detr(folder)


@dataclass(frozen=True)
class Backbone:
    """A network from normalised [size, size, 3] pixels to `side` x `side` features of `width`.

    A detector has no grid, and its `side` is 0. `source` publishes the weights of the named
    encoder that it is, or is a relative of.
    """

    name: str
    source: Source
    load: Callable[[Path], Any]
    side: int
    width: int
    normalisation: Normalisation = IMAGENET
    size: int = IMAGE_SIZE
    own_normalisation: bool = False

    @property
    def preprocessing(self) -> str:
        own = f"-{self.normalisation}" if self.own_normalisation else ""
        return f"bicubic-{self.size}{own}"


def _siglips(family: str, tower: Tower) -> tuple[Backbone, Backbone]:
    """The base size, without and with its pooled vector."""
    base = Backbone(
        f"{family}-base",
        HubSource(tower.repository, tower.commit, tower.whole),
        _load_siglip,
        side=14,
        width=768,
        normalisation=Normalisation((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    )
    load = partial(_load_siglip, pooled=True)
    return base, replace(base, name=f"{family}-pooled", load=load, width=2 * base.width)


BACKBONES = {
    backbone.name: backbone
    for backbone in (
        *_siglips("siglip", SIGLIP),
        *_siglips("siglip2", SIGLIP2),
        Backbone(
            "dinov2-small",
            HubSource(
                "facebook/dinov2-small",
                "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            ),
            _load_dinov2,
            side=16,
            width=384,
        ),
        Backbone(
            "resnet50",
            HubSource(
                "timm/resnet50.a1_in1k",
                "767268603ca0cb0bfe326fa87277f19c419566ef",
                "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
            ),
            _load_preset,
            side=7,
            width=2048,
        ),
        Backbone(
            "resnet18",
            HubSource(
                "timm/resnet18.a1_in1k",
                "491b427b45c94c7fb0e78b5474cc919aff584bbf",
                "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            ),
            _load_preset,
            side=7,
            width=512,
        ),
        Backbone(
            "vgg19",
            KerasSource("vgg19", _VGG19_FILE, md5="253f8cb515780f3b799900260a226db6"),
            _load_vgg19,
            side=14,
            width=512,
            normalisation=Normalisation(
                (123.68 / 255, 116.779 / 255, 103.939 / 255), (1 / 255, 1 / 255, 1 / 255)
            ),
        ),
        Backbone(
            "detr",
            HubSource(
                "facebook/detr-resnet-50",
                "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
                "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
            ),
            _load_detr,
            side=0,
            width=DETR_WIDTH,
            size=DETR_SIZE,
        ),
    )
}


def backbone_in(folder: Path, where: object, preferred: str | None = None) -> Backbone:
    """The network that a folder's config and weights describe. `where` names it in messages.

    The files of either SigLIP base also serve its pooled encoder, if that is `preferred`.
    """
    checkpoint = Checkpoint(folder)
    if (folder / _VGG19_FILE).is_file() and (checkpoint.missing or preferred == "vgg19"):
        return BACKBONES["vgg19"]
    if CONFIG in checkpoint.missing:
        raise CosaError(
            f"{where} holds none of the supported encoders. They need a {CONFIG} and {WEIGHTS} "
            f"(or its shards and their index), or {_VGG19_FILE}."
        )
    config = config_of(checkpoint, where)
    config.check(where)
    if checkpoint.missing:
        raise CosaError(f"{where} lacks {' and '.join(checkpoint.missing)}.")
    config.check_weights(checkpoint, where)
    name = config.name(checkpoint)
    if preferred in BACKBONES and preferred == name.replace("-base", "-pooled"):
        name = preferred
    if name in BACKBONES:
        backbone = BACKBONES[name]
    else:
        assert isinstance(config, SiglipConfig | Dinov2Config)
        size, side = config.size, config.size // config.patch_size
        backbone = BACKBONES["siglip-base"]
        if isinstance(config, Dinov2Config):
            backbone = replace(BACKBONES["dinov2-small"], load=partial(_load_dinov2, size=size))
        backbone = replace(backbone, name=name, size=size, side=side, width=config.hidden_size)
    stated = normalisation_of(checkpoint, backbone.normalisation, where)
    return replace(
        backbone, normalisation=stated, own_normalisation=stated != backbone.normalisation
    )

"""The pretrained networks, and how each is loaded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras

from cosa_keras.errors import CosaError
from cosa_keras.vision import detr
from cosa_keras.vision.dinov2 import shrink_positions
from cosa_keras.vision.sources import HubSource, KerasSource, Source

IMAGE_SIZE = 224

_VGG19_FILE = "vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5"
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


# KerasHub takes seconds to import, so only the loaders do.
def _load_siglip(folder: Path, pooled: bool = False) -> keras.Model:
    from cosa_keras.vision.siglip import load_siglip

    return load_siglip(folder, pooled)


def _load_preset(folder: Path, **settings: Any) -> keras.Model:
    import keras_hub

    shape = (IMAGE_SIZE, IMAGE_SIZE, 3)
    return keras_hub.models.Backbone.from_preset(
        str(folder), image_shape=shape, dtype="float32", **settings
    )


def _load_dinov2(folder: Path) -> keras.Model:
    backbone = _load_preset(folder, apply_layernorm=True)
    shrink_positions(backbone.embeddings)
    return keras.Model(backbone.input["images"], backbone.output[:, 1:])  # No class token.


def _load_vgg19(folder: Path) -> keras.Model:
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32")  # `keras.applications` takes no dtype.
    try:
        pixels = keras.Input((IMAGE_SIZE, IMAGE_SIZE, 3))
        network = keras.applications.VGG19(include_top=False, weights=str(folder / _VGG19_FILE))
        grid = keras.Model(network.input, network.get_layer("block5_conv4").output)
        return keras.Model(pixels, grid(pixels[..., ::-1]))  # It was trained on BGR.
    finally:
        keras.config.set_dtype_policy(policy)


@dataclass(frozen=True)
class Backbone:
    """A network from normalised [size, size, 3] pixels to `side` x `side` features of `width`.

    A detector has no grid, and its `side` is 0.
    """

    name: str
    source: Source
    load: Callable[[Path], Any]
    side: int
    width: int
    mean: tuple[float, float, float] = _IMAGENET_MEAN
    std: tuple[float, float, float] = _IMAGENET_STD
    size: int = IMAGE_SIZE


_SIGLIP = Backbone(
    "siglip-base",
    HubSource(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
        {"model_type": "siglip"},
    ),
    _load_siglip,
    side=14,
    width=768,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
)
BACKBONES = {
    backbone.name: backbone
    for backbone in (
        _SIGLIP,
        replace(
            _SIGLIP, name="siglip-pooled", load=partial(_load_siglip, pooled=True), width=2 * 768
        ),
        Backbone(
            "dinov2-small",
            HubSource(
                "facebook/dinov2-small",
                "ed25f3a31f01632728cabb09d1542f84ab7b0056",
                "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
                {"model_type": "dinov2", "hidden_size": 384},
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
                {"architecture": "resnet50"},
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
                {"architecture": "resnet18"},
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
            mean=(123.68 / 255, 116.779 / 255, 103.939 / 255),
            std=(1 / 255, 1 / 255, 1 / 255),
        ),
        Backbone(
            "detr",
            HubSource(
                "facebook/detr-resnet-50",
                "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
                "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
                {"model_type": "detr"},
            ),
            detr.Detr,
            side=0,
            width=detr.WIDTH,
            size=detr.SIZE,
        ),
    )
}


def backbone_in(folder: Path, preferred: str | None = None) -> Backbone:
    """The network in a local folder. If several share its files, `preferred` or the first."""
    for backbone in sorted(BACKBONES.values(), key=lambda known: known.name != preferred):
        if backbone.source.is_in(folder):
            return backbone
    known = "".join(
        f"\n  {b.name}: {' and '.join(b.source.files)} from {b.source.url}"
        for b in BACKBONES.values()
    )
    raise CosaError(f"{folder} holds none of the supported encoders. They need these files:{known}")

"""The pretrained networks: where their weights are, and how each is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import keras

from cosa_keras.errors import CosaError
from cosa_keras.files import read_json

WEIGHTS_FILE = "model.safetensors"
FILES = ("config.json", WEIGHTS_FILE)
IMAGE_SIZE = 224

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


# KerasHub takes seconds to import, so only the loaders do.
def _load_siglip(folder: Path) -> keras.Model:
    from cosa_keras.vision.siglip import load_siglip

    return load_siglip(folder)


def _load_preset(folder: Path, **settings: Any) -> keras.Model:
    import keras_hub

    shape = (IMAGE_SIZE, IMAGE_SIZE, 3)
    return keras_hub.models.Backbone.from_preset(
        str(folder), image_shape=shape, dtype="float32", **settings
    )


def _load_dinov2(folder: Path) -> keras.Model:
    backbone = _load_preset(folder, apply_layernorm=True)
    return keras.Model(backbone.input["images"], backbone.output[:, 1:])  # No class token.


@dataclass(frozen=True)
class Backbone:
    """A network from normalised [224, 224, 3] pixels to `side` x `side` features of `width`."""

    name: str
    repository: str
    marks: dict[str, Any]  # What its config.json says, by which a local folder is known.
    load: Callable[[Path], keras.Model]
    side: int
    width: int
    mean: tuple[float, float, float] = _IMAGENET_MEAN
    std: tuple[float, float, float] = _IMAGENET_STD

    def download(self) -> Path:
        """The folder of the weights in the Hugging Face cache, fetched on first use."""
        cached = [huggingface_hub.try_to_load_from_cache(self.repository, name) for name in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        try:
            paths = [huggingface_hub.hf_hub_download(self.repository, name) for name in FILES]
        except Exception as error:  # The hub's errors and its HTTP client's share no base.
            raise CosaError(
                f"The encoder {self.name} is not cached, and {self.repository} could not be "
                f"downloaded ({type(error).__name__}). Copy {' and '.join(FILES)} from "
                f"https://huggingface.co/{self.repository} to a folder, and pass --encoder FOLDER."
            ) from error
        return Path(paths[0]).parent


BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone(
            "siglip-base",
            "google/siglip-base-patch16-224",
            {"model_type": "siglip"},
            _load_siglip,
            side=14,
            width=768,
            mean=(0.5, 0.5, 0.5),
            std=(0.5, 0.5, 0.5),
        ),
        Backbone(
            "dinov2-small",
            "facebook/dinov2-small",
            {"model_type": "dinov2", "hidden_size": 384},
            _load_dinov2,
            side=16,
            width=384,
        ),
        Backbone(
            "resnet50", "timm/resnet50.a1_in1k", {"architecture": "resnet50"}, _load_preset, 7, 2048
        ),
        Backbone(
            "resnet18", "timm/resnet18.a1_in1k", {"architecture": "resnet18"}, _load_preset, 7, 512
        ),
    )
}


def backbone_in(folder: Path) -> Backbone:
    """Which network a local folder holds."""
    for name in FILES:
        if not (folder / name).is_file():
            raise CosaError(f"{folder} has no {name}. An encoder needs {' and '.join(FILES)}.")
    config = read_json(folder / "config.json")
    for backbone in BACKBONES.values():
        if isinstance(config, dict) and backbone.marks.items() <= config.items():
            return backbone
    known = ", ".join(backbone.repository for backbone in BACKBONES.values())
    raise CosaError(f"{folder} holds none of the supported encoders: {known}.")

"""What the config of each kind of network says, and the weights that must go with it.

A setting that a config leaves out has the default of `transformers`.
"""

from abc import abstractmethod
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Self

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError, model_validator

from cosa_keras.encoders.checkpoint import CONFIG, Checkpoint
from cosa_keras.errors import CosaError

IMAGE_SIZE = 224
DETR_SIZE, DETR_WIDTH = 512, 256

# For a pattern of names, how many tensors have it, and their shape.
Landmarks = dict[str, tuple[int, tuple[int, ...]]]

_ABSENT = (0, ())
_SIGLIP2_WORDS = 256_000
_SIZE_NAMES = {  # By width, layers and heads.
    (384, 12, 6): "small",
    (768, 12, 12): "base",
    (1024, 24, 16): "large",
    (1152, 27, 16): "so400m",
    (1536, 40, 16): "giant",
    (1536, 40, 24): "giant",
}


class Config(BaseModel, extra="allow"):
    """`fixed` lists the settings that would change the features, and the values we implement."""

    family: ClassVar[str]
    fixed: ClassVar[dict[str, tuple[Any, ...]]]

    @abstractmethod
    def name(self, checkpoint: Checkpoint) -> str:
        """Tells apart all networks that the same weights could fit."""

    @abstractmethod
    def landmarks(self) -> Landmarks: ...

    def check(self, where: object) -> None:
        for key, values in self.fixed.items():
            found: Any = self.model_extra
            for part in key.split("."):
                found = found.get(part) if isinstance(found, dict) else None
            if found is not None and found not in values:
                wanted = f"only {values[0]!r} is" if values else "that setting is not"
                raise CosaError(
                    f"{where} is a {self.family} with {key} = {found!r}, and {wanted} supported."
                )

    def check_weights(self, checkpoint: Checkpoint, where: object) -> None:
        for pattern, (count, shape) in self.landmarks().items():
            found = [x for name, x in checkpoint.shapes.items() if fnmatchcase(name, pattern)]
            if len(found) != count or set(found) - {shape}:
                raise CosaError(
                    f"{where} does not hold the weights of a supported {self.family} with its "
                    f"config. Of {pattern} it has {_counted(len(found), set(found))}, "
                    f"and needs {_counted(count, {shape})}."
                )


class _Transformer(Config):
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    image_size: PositiveInt = IMAGE_SIZE
    patch_size: PositiveInt

    @property
    def size(self) -> int:
        """The side of the photo that it is shown."""
        return self.image_size

    @property
    def positions(self) -> int:
        return (self.image_size // self.patch_size) ** 2

    @property
    def tower(self) -> dict[str, int]:
        """Its sizes, as KerasHub names them."""
        return {
            "patch_size": self.patch_size,
            "hidden_dim": self.hidden_size,
            "num_layers": self.num_hidden_layers,
            "num_heads": self.num_attention_heads,
        }

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.hidden_size % self.num_attention_heads or self.patch_size > self.size:
            raise ValueError("its heads or patches don't fit its sizes")
        return self

    def _named(self, family: str, usual_patch: int) -> str:
        sizes = (self.hidden_size, self.num_hidden_layers, self.num_attention_heads)
        usual = (self.patch_size, self.size) == (usual_patch, IMAGE_SIZE)
        view = "" if usual else f"-patch{self.patch_size}-{self.size}"
        return f"{family}-{_SIZE_NAMES.get(sizes) or 'x'.join(map(str, sizes))}{view}"


class SiglipConfig(_Transformer):
    family = "SigLIP"
    fixed: ClassVar = {
        "hidden_act": ("gelu_pytorch_tanh", "gelu_new"),
        "layer_norm_eps": (1e-6,),
        "num_channels": (3,),
    }

    patch_size: PositiveInt = 16
    intermediate_size: PositiveInt = 3072

    def name(self, checkpoint: Checkpoint) -> str:
        # The two generations have the same vision tower, and differ in their text vocabulary.
        text = checkpoint.settings().get("text_config")
        stated = text.get("vocab_size") if isinstance(text, dict) else None
        words = checkpoint.shapes.get("text_model.embeddings.token_embedding.weight") or (stated,)
        return self._named("siglip2" if words[0] == _SIGLIP2_WORDS else "siglip", 16)

    def landmarks(self) -> Landmarks:
        width, patch, layers = self.hidden_size, self.patch_size, self.num_hidden_layers
        return {
            "embeddings.patch_embedding.weight": (1, (width, 3, patch, patch)),
            "embeddings.position_embedding.weight": (1, (self.positions, width)),
            "encoder.layers.*.self_attn.q_proj.weight": (layers, (width, width)),
            "encoder.layers.*.mlp.fc1.weight": (layers, (self.intermediate_size, width)),
        }


class Dinov2Config(_Transformer):
    family = "DINOv2"
    fixed: ClassVar = {
        "hidden_act": ("gelu",),
        "layer_norm_eps": (1e-6,),
        "num_channels": (3,),
        "qkv_bias": (True,),
    }

    model_type: str
    patch_size: PositiveInt = 14
    mlp_ratio: PositiveFloat = 4
    use_swiglu_ffn: bool = False
    num_register_tokens: int = 4

    @property
    def size(self) -> int:
        """Its positions are for 518 pixels, and its own preprocessing gives it 224."""
        return min(self.image_size, IMAGE_SIZE)

    @property
    def has_registers(self) -> bool:
        return self.model_type == "dinov2_with_registers"

    @property
    def registers(self) -> int:
        return self.num_register_tokens if self.has_registers else 0

    @property
    def intermediate_size(self) -> int:
        return int(self.hidden_size * self.mlp_ratio)

    def name(self, checkpoint: Checkpoint) -> str:
        return self._named(self.model_type.replace("_", "-"), 14)

    def landmarks(self) -> Landmarks:
        width, patch, layers = self.hidden_size, self.patch_size, self.num_hidden_layers
        first, inner = "fc1", self.intermediate_size
        if self.use_swiglu_ffn:
            first, inner = "weights_in", 2 * ((int(inner * 2 / 3) + 7) // 8 * 8)
        return {
            "embeddings.patch_embeddings.projection.weight": (1, (width, 3, patch, patch)),
            "embeddings.position_embeddings": (1, (1, 1 + self.positions, width)),
            "embeddings.register_tokens": (int(self.has_registers), (1, self.registers, width)),
            "encoder.layer.*.attention.attention.query.weight": (layers, (width, width)),
            f"encoder.layer.*.mlp.{first}.weight": (layers, (inner, width)),
        }


class DetrConfig(Config):
    family = "DETR"
    fixed: ClassVar = {
        "architectures": (["DetrForObjectDetection"],),
        "backbone": ("resnet50",),
        "backbone_config.backbone": ("resnet50",),
        "backbone_config.output_stride": (32,),
        "backbone_kwargs.output_stride": (32,),
        "use_timm_backbone": (True,),
        "dilation": (False,),
        "position_embedding_type": ("sine",),
        "activation_function": ("relu",),
        "num_queries": (100,),
        "d_model": (256,),
        **{f"{half}_layers": (6,) for half in ("encoder", "decoder")},
        **{f"{half}_attention_heads": (8,) for half in ("encoder", "decoder")},
    }

    def name(self, checkpoint: Checkpoint) -> str:
        return "detr"

    def landmarks(self) -> Landmarks:
        return {
            "model.backbone.conv_encoder.model.conv1.weight": (1, (64, 3, 7, 7)),
            "model.backbone.conv_encoder.model.layer3.*.conv2.weight": (6, (256, 256, 3, 3)),
            "model.query_position_embeddings.weight": (1, (100, 256)),
            "model.??coder.layers.*.self_attn.q_proj.weight": (12, (256, 256)),
            "*position_embedding.row_embeddings.weight": _ABSENT,
        }


class ResnetConfig(Config):
    family = "ResNet"
    fixed: ClassVar = {
        "model_args.act_layer": ("relu",),
        "model_args.output_stride": (32,),
        "model_args.avg_down": (False,),
        **{f"model_args.{name}": () for name in ("aa_layer", "norm_layer", "block_args", "layers")},
    }

    architecture: str

    def name(self, checkpoint: Checkpoint) -> str:
        return self.architecture

    def landmarks(self) -> Landmarks:
        deep = self.architecture == "resnet50"
        return {
            "conv1.weight": (1, (64, 3, 7, 7)),
            "layer3.*.conv2.weight": (6 if deep else 2, (256, 256, 3, 3)),
            "layer3.*.conv3.weight": (6 if deep else 0, (1024, 256, 1, 1)),
            "layer*.se.*": _ABSENT,
        }


_KINDS: dict[str, type[Config]] = {
    "siglip": SiglipConfig,
    "siglip_vision_model": SiglipConfig,
    "dinov2": Dinov2Config,
    "dinov2_with_registers": Dinov2Config,
    "detr": DetrConfig,
    "resnet18": ResnetConfig,
    "resnet50": ResnetConfig,
}


def config_of(checkpoint: Checkpoint, where: object) -> Config:
    """The config, by the kind of network that it names. `where` is for messages."""
    settings = checkpoint.settings()
    kind = str(settings.get("architecture") or settings.get("model_type") or "")
    if kind not in _KINDS:
        # SigLIP 2 of a fixed resolution has the type `siglip`.
        known_as = " (SigLIP 2 NaFlex, of no fixed resolution)" * kind.startswith("siglip2")
        found = f"its config is of type {kind}{known_as}" if kind else f"no {CONFIG} names a model"
        raise CosaError(
            f"{where} holds none of the supported encoders: {found}. "
            "Supported are SigLIP, SigLIP 2 and DINOv2 of a fixed resolution, DETR with ResNet-50, "
            "and timm's resnet18 and resnet50."
        )
    try:
        return _KINDS[kind].model_validate(settings.get("vision_config") or settings)
    except ValidationError as error:
        raise bad_config(where, error) from None


def bad_config(where: object, error: ValidationError) -> CosaError:
    first = error.errors()[0]
    return CosaError(
        f"{where} has a bad config: {' '.join([*map(str, first['loc']), first['msg']])}."
    )


def _counted(count: int, shapes: set[tuple[int, ...]]) -> str:
    return f"{count} of shape {' or '.join(map(str, sorted(shapes)))}" if count else "none"

"""What a training run can be told."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from cosa_keras.errors import CosaError

FORMAT_VERSION = 1

Settings = dict[str, Any]
Schema = TypeVar("Schema", bound=BaseModel)
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Decay(Section):
    """The rate is multiplied by `factor` every `epochs`, or falls to that along half a `cosine`."""

    shape: Literal["stairs", "cosine"] = "stairs"
    factor: Annotated[float, Field(gt=0, le=1)] = 0.8
    epochs: PositiveInt = 3
    warmup: Share = 0.0

    @model_validator(mode="after")
    def _warms_into_a_cosine(self) -> Self:
        if self.warmup and self.shape != "cosine":
            raise ValueError("`warmup` needs the `shape` cosine")
        return self


class EpochSteps(Section):
    """An epoch is a pass over the data, within these bounds."""

    least: PositiveInt = 1
    most: PositiveInt | None = None


class Text(Section):
    """How the captions of `--text` are mixed with photos."""

    photo_share: Share = 0.2
    pooled_share: Annotated[float, Field(ge=0, le=1)] = 0.25
    noise: NonNegative = 0.4


class Veto(Section):
    """Search charges for any of the commonest `words` that the photo does not bear out."""

    words: Annotated[int, Field(ge=0, le=5000)] = 0
    price: Positive = 0.7
    slack: NonNegative = 1.0


class ScheduledSampling(Section):
    """The probability of scheduled sampling rises by `increase` every `epochs`, up to `limit`."""

    increase: Share = 0.0
    epochs: PositiveInt = 5
    limit: Share = 0.25


class SecondStage(Section):
    """Self-critical training, from the best cross-entropy model."""

    epochs: NonNegativeInt = 0
    lr: Positive = 1e-4
    lr_decay: Decay = Decay()
    average_epochs: NonNegative = 0.0
    samples: Annotated[int, Field(ge=1, le=1024)] = 5
    baseline: Literal["mean", "greedy"] = "mean"
    temperature: Positive = 1.0

    @model_validator(mode="after")
    def _others_exist(self) -> Self:
        if self.baseline == "mean" and self.samples < 2:
            raise ValueError("the `mean` baseline needs 2 or more `samples`")
        return self


class Recipe(Section):
    """`docs/training.md` explains each key. `cell` holds `type` and that cell's arguments."""

    format: Literal[1] = 1
    fine_tune: bool = False
    encoder: str = "siglip-base"
    grid: PositiveInt = 4
    feature_scale: Positive | None = None
    feature_noise: NonNegative = 0.0
    cell: dict[str, Any] = {}
    frequency_bias: bool = False
    teacher: str | None = None
    min_count: PositiveInt = 5
    max_length: Annotated[int, Field(ge=2, le=512)] = 24
    beam: Annotated[int, Field(ge=1, le=1024)] = 3
    length_penalty: Annotated[float, Field(ge=0, lt=5)] = 0.0
    repeat_penalty: Annotated[float, Field(ge=0, lt=1000)] = 0.0
    veto: Veto = Veto()
    epochs: NonNegativeInt = 10
    epoch_steps: EpochSteps = EpochSteps()
    batch_size: PositiveInt = 10
    lr: Positive = 1e-3
    lr_decay: Decay = Decay()
    average_epochs: NonNegative | Literal["auto"] = 0.0
    weight_decay: NonNegative = 0.0
    clip_norm: Positive = 5.0
    label_smoothing: Share = 0.0
    head_loss: Share = 0.0
    scheduled_sampling: ScheduledSampling = ScheduledSampling()
    text: Text = Text()
    self_critical: SecondStage = SecondStage()
    least_validation: Annotated[int, Field(ge=2)] = 2
    terms: str | None = None
    checkpoint_minutes: NonNegative = 3.0
    trace_steps: Annotated[int, Field(ge=0, le=100)] = 0
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31 - 1)] = 0


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested settings by their dotted keys."""
    flat: Settings = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def validated(schema: type[Schema], settings: Settings, name: str) -> Schema:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"])).removesuffix(".constrained-float")  # Of a union.
    if problem["type"] == "extra_forbidden":
        hint = _nearest(key, _keys(schema))
        raise CosaError(f"Recipe {name}: there is no key `{key}`. {hint}")
    if problem["type"] == "missing":
        raise CosaError(f"Recipe {name}: `{key}` has no default. Give it, as in --set {key}=...")
    raise CosaError(f"Recipe {name}: `{key}`: {problem['msg']}. Received: {problem['input']!r}.")


def _keys(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def _nearest(wrong: str, keys: Iterable[str]) -> str:
    """Suggest a key by its whole name or its last part, as `cell.units` for `unit`."""
    names = {"learning_rate": "lr"}
    for key in keys:
        names = {key.rpartition(".")[2]: key, **names, key: key}
    return f"Did you mean `{names[difflib.get_close_matches(wrong, names, 1, cutoff=0)[0]]}`?"

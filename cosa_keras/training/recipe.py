"""What a training run can be told."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

FORMAT_VERSION = 1

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Decay(Section):
    """The learning rate is multiplied by `factor` every `epochs` epochs."""

    factor: Annotated[float, Field(gt=0, le=1)] = 0.8
    epochs: PositiveInt = 3


class Sampling(Section):
    """The probability of scheduled sampling rises by `increase` every `epochs`, up to `limit`."""

    increase: Share = 0.0
    epochs: PositiveInt = 5
    limit: Share = 0.25


class Recipe(Section):
    """`docs/training.md` explains each key. `cell` holds `type` and that cell's arguments."""

    format: Literal[1] = 1
    encoder: str = "siglip-base"
    grid: PositiveInt = 4
    cell: dict[str, Any] = {}
    teacher: str | None = None
    min_count: PositiveInt = 5
    max_length: Annotated[int, Field(ge=2, le=512)] = 24
    beam: Annotated[int, Field(ge=1, le=1024)] = 3
    epochs: NonNegativeInt = 10
    batch_size: PositiveInt = 10
    lr: Positive = 1e-3
    lr_decay: Decay = Decay()
    clip_norm: Positive = 5.0
    label_smoothing: Share = 0.0
    scheduled_sampling: Sampling = Sampling()
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**31 - 1)] = 0

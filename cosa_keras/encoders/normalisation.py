"""How a network wants its pixels scaled."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError

from cosa_keras.encoders.checkpoint import PREPROCESSOR, Checkpoint
from cosa_keras.encoders.configs import bad_config

_Scale = Annotated[FiniteFloat, Field(gt=0)]


class Normalisation(NamedTuple):
    """Of red, green and blue, from 0 to 1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def __str__(self) -> str:
        return "-".join(name + ",".join(map(str, x)) for name, x in self._asdict().items())


IMAGENET = Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class _Stated(BaseModel):
    """In the words of `transformers`, or of timm."""

    mean: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | FiniteFloat | None = Field(
        None, validation_alias=AliasChoices("image_mean", "mean")
    )
    std: tuple[_Scale, _Scale, _Scale] | _Scale | None = Field(
        None, validation_alias=AliasChoices("image_std", "std")
    )
    do_normalize: bool | None = None
    do_rescale: bool | None = None
    rescale_factor: _Scale | None = None


def normalisation_of(checkpoint: Checkpoint, usual: Normalisation, where: object) -> Normalisation:
    """What the files state, and otherwise the `usual` one of that kind of network."""
    settings = checkpoint.settings(PREPROCESSOR) or checkpoint.settings().get("pretrained_cfg")
    try:
        stated = _Stated.model_validate(settings or {})
    except ValidationError as error:
        raise bad_config(where, error) from None
    mean, std = usual.mean if stated.mean is None else stated.mean, stated.std or usual.std
    if stated.do_normalize is False:
        mean, std = 0, 1
    white = 255 * (1 if stated.do_rescale is False else stated.rescale_factor or 1 / 255)
    # Rounded, since some files hold their numbers as float32 printed them.
    return Normalisation(
        *(tuple(float(f"{x / white:.6g}") for x in np.broadcast_to(y, 3)) for y in (mean, std))
    )

"""Settings that change with the step. None depends on the run's length, so a run can go on."""

from typing import Any

import keras
from keras import ops

from cosa_keras.layers.base import register
from cosa_keras.layers.numerics import Tensor
from cosa_keras.training.recipes.schema import Decay


def learning_rate(
    first: float, decay: Decay, steps: int
) -> keras.optimizers.schedules.LearningRateSchedule:
    """An epoch has so many `steps`."""
    span, schedules = decay.epochs * steps, keras.optimizers.schedules
    if decay.shape == "stairs":
        return schedules.ExponentialDecay(first, span, decay.factor, staircase=True)
    if not (rising := int(decay.warmup * span)):
        return schedules.CosineDecay(first, span, decay.factor)
    return schedules.CosineDecay(
        first / (rising + 1), span - rising, decay.factor, warmup_target=first, warmup_steps=rising
    )


@register
class Staircase(keras.optimizers.schedules.LearningRateSchedule):
    """0 at first, then `increase` more every `steps` steps, up to `limit`."""

    def __init__(self, increase: float, steps: int, limit: float) -> None:
        self.increase, self.steps, self.limit = increase, steps, limit

    def __call__(self, step: Tensor) -> Tensor:
        stairs = ops.cast(ops.cast(step, "int32") // self.steps, "float32")
        return ops.minimum(self.increase * stairs, self.limit)

    def get_config(self) -> dict[str, Any]:
        return {"increase": self.increase, "steps": self.steps, "limit": self.limit}

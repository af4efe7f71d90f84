"""A moving average of the weights, which is scored and saved while training goes on without it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras


def optimizer_settings(steps: float) -> dict[str, Any]:
    """For an average in which the share of a step's weights falls by e in so many `steps`."""
    return {"use_ema": True, "ema_momentum": math.exp(-1 / steps)} if steps else {}


@contextmanager
def averaged(model: keras.Model) -> Iterator[None]:
    """Within it, the model has its optimizer's average, if that keeps one."""
    trained = model.get_weights()
    if model.optimizer.iterations.numpy():  # Loss scaling may have skipped every step.
        model.optimizer.finalize_variable_values(model.trainable_weights)
    try:
        yield
    finally:
        model.set_weights(trained)


class KeepTrained(keras.callbacks.Callback):
    """`fit` ends by putting the average in. This takes it out, so that another `fit` can go on."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._trained = self.model.get_weights()

    def on_train_end(self, logs: Any = None) -> None:
        self.model.set_weights(self._trained)

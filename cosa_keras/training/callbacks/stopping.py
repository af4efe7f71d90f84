"""When one of the user's callbacks stops training."""

from typing import Any

import keras

from cosa_keras.training.distribution import Team


class MidEpochStop(Exception):  # noqa: N818
    """Keras would go on to end the epoch, which would then count as done."""


class Stopping(keras.callbacks.Callback):
    """It comes after the user's. Several workers stop together, at the end of the epoch."""

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team, self.wanted = team, False

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.wanted |= self.model.stop_training
        if self.team.workers > 1:
            self.model.stop_training = False
        elif self.wanted and batch + 1 < self.params["steps"]:
            raise MidEpochStop

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.model.stop_training = self.team.anyone(self.wanted or self.model.stop_training)

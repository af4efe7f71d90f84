"""What TensorBoard shows of a run."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.inference.captioner import Captioner
from cosa_keras.models.fit_steps import STEP_LOGS
from cosa_keras.reports.sheet import draw_sheet
from cosa_keras.training.callbacks.board import Board

STEPS_A_POINT = 20
_PHOTOS_MEASURED, _PHOTOS_SHOWN, _TILE_SIDE = 32, 4, 144


class Curves(keras.callbacks.Callback):
    """A point every few steps, with their means, and each epoch's validation scores."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.amounts = {"photos": 0.0, "words": 0.0}
        self.logged: dict[str, tuple[float, float]] = {}
        self.recent: list[tuple[float, float, float]] = []

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        board, done = self.board, batch + 1
        self.recent.append((logs["gradient_norm"], logs["words"], time.monotonic() - self.started))
        self.amounts = {name: x + logs[name] for name, x in self.amounts.items()}
        if board.progress.step % STEPS_A_POINT and done < self.params["steps"]:
            return
        points = self._recent_means(logs) | self._speed_and_optimizer()
        board.scalars(points, board.progress.steps(board.steps))
        self.recent = []

    def _recent_means(self, logs: dict[str, float]) -> dict[str, float]:
        """Keras gives the means of the epoch so far, and their change gives these steps' own."""
        group = "self_critical" if self.board.progress.self_critical else "loss"
        points = {}
        for name in logs.keys() - STEP_LOGS:
            # The parts of the cross-entropy loss are means over words, and the rest over photos.
            amount = self.amounts["words" if group == "loss" and name != "loss" else "photos"]
            total, before = self.logged.get(name, (0.0, 0.0))
            points[f"{group}/{name}"] = (amount * logs[name] - total) / (amount - before)
            self.logged[name] = amount * logs[name], amount
        return points

    def _speed_and_optimizer(self) -> dict[str, float]:
        optimizer = self.model.optimizer
        norms, words, seconds = zip(*self.recent, strict=True)
        points = {
            "optimizer/learning_rate": float(optimizer.learning_rate),
            # The median leaves out a first step's tracing.
            "speed/words_per_second": float(np.median(np.divide(words, seconds))),
        }
        if finite := list(filter(math.isfinite, norms)):  # A step that overflows is skipped.
            points["optimizer/gradient_norm"] = float(np.mean(finite))
        if isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
            points["optimizer/loss_scale"] = float(optimizer.scale_loss(1.0))
        return points

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        scores = {f"validation/{k[4:]}": x for k, x in logs.items() if k.startswith("val_")}
        self.board.scalars(scores, (epoch + 1) * self.board.steps)


class AttentionLog(keras.callbacks.Callback):
    """Each epoch, the attention's statistics on fixed validation photos, and maps of a few."""

    def __init__(self, board: Board, captioner: Captioner, validation: FeatureSet) -> None:
        super().__init__()
        self.board, self.captioner = board, captioner
        spread = validation.data.examples[:: max(1, len(validation) // _PHOTOS_MEASURED)]
        self.features = replace(validation, data=Dataset(spread[:_PHOTOS_MEASURED]))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        board, found = self.board, self.captioner.explain_features(self.features)
        step = (epoch + 1) * board.steps
        for number, example in enumerate(self.features.data.examples[:_PHOTOS_SHOWN]):
            own, tag = found[number], f"photos/{number + 1}"
            references = [f"Reference: {caption}" for caption in example.captions]
            lines = [f"Photo: {example.name}", f"Caption: {own.caption}", *references]
            board.text(f"{tag}/caption", lines, step)
            with suppress(CosaError):  # Imported features may have no photos, or no boxes.
                board.picture(f"{tag}/attention", draw_sheet(own, _TILE_SIDE), step)
        means = {
            f"attention/{name}": float(np.concatenate([x.statistics[name] for x in found]).mean())
            for name in found[0].statistics
        }
        board.scalars(means, step)


class Trace(keras.callbacks.Callback):
    """Profiles this many steps, after the first one, which builds the graph."""

    def __init__(self, folder: Path, steps: int) -> None:
        super().__init__()
        self.folder, self.steps, self.seen = folder, steps, 0

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.seen == 1:
            tf.profiler.experimental.start(str(self.folder))
        self.seen += 1

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.seen == self.steps + 1:
            tf.profiler.experimental.stop()

    def close(self) -> None:
        with suppress(tf.errors.UnavailableError):  # It has stopped, or never began.
            tf.profiler.experimental.stop()

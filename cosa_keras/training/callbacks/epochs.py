"""What happens during and after each epoch."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.inference.captioner import Captioner
from cosa_keras.metrics.faults import invented_share, repeat_share
from cosa_keras.metrics.objects import ObjectWords
from cosa_keras.metrics.scores import score
from cosa_keras.models.fit_steps import STEP_LOGS
from cosa_keras.progress import progress_bar
from cosa_keras.training.callbacks.averaging import averaged
from cosa_keras.training.callbacks.interrupts import Interruption
from cosa_keras.training.runs.progress import Progress

SCORE = "val_CIDEr-D"

log = logging.getLogger(__name__)


class EpochProgress(keras.callbacks.Callback):
    """A bar on stderr, and `progress` kept up to date. Stops if the loss is not finite.

    An epoch's logs get its `seconds`, and count any steps from before the run resumed.
    """

    def __init__(self, progress: Progress, epochs: int) -> None:
        super().__init__()
        self.progress, self.epochs = progress, epochs

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.started = time.monotonic()
        self.skipped, self.before = self.progress.step, self.progress.so_far
        steps = self.skipped + self.params["steps"]
        self.bar = progress_bar(f"Epoch {epoch + 1}/{self.epochs}", steps, "step", self.skipped)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self.progress
        progress.step = self.skipped + batch + 1
        share = self.skipped / progress.step
        progress.so_far = {
            name: (1 - share) * float(value) + share * self.before.get(name, 0.0)
            for name, value in logs.items()
            if name not in STEP_LOGS
        }
        seconds = time.monotonic() - self.started
        progress.so_far["seconds"] = self.before.get("seconds", 0.0) + seconds
        self.bar.set_postfix(loss=f"{progress.so_far['loss']:.3f}", refresh=False)
        self.bar.update()
        if not math.isfinite(logs["loss"]):
            raise _diverged(f"The loss became {logs['loss']}", progress)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.bar.close()
        _check_weights(self.model, self.progress)
        logs.clear()
        logs.update(self.progress.so_far)
        self.progress.step, self.progress.so_far = 0, {}


class Validation(keras.callbacks.Callback):
    """Adds the validation photos' scores, faults and loss to the logs."""

    def __init__(
        self, captioner: Captioner, features: FeatureSet, objects: ObjectWords | None
    ) -> None:
        super().__init__()
        self.captioner, self.features, self.objects = captioner, features, objects

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with averaged(self.model):
            logs.update(self.scores())

    def scores(self) -> dict[str, float]:
        captions = [result.caption for result in self.captioner.caption_features(self.features)]
        references = [example.captions for example in self.features.data]
        scores = score(captions, references)
        logs = {f"val_{name}": scores[name] for name in ("CIDEr-D", "BLEU-4", "ROUGE-L")}
        logs["val_repeats"] = repeat_share(captions)
        if self.objects is not None:
            logs["val_CHAIRs"] = invented_share(captions, references, self.objects)
        return logs | {"val_loss": self.captioner.losses(self.features).mean}


class Checkpoint(keras.callbacks.Callback):
    """Keeps the best model, or unless it `chooses` the latest, and then the state for resuming.

    In that order, a kill between the two repeats some steps and loses nothing. The state is also
    saved every few `minutes`, and before an `interruption` is let through.
    """

    def __init__(
        self,
        save_model: Callable[[], None],
        save_state: Callable[[], None],
        progress: Progress,
        epochs: int,
        minutes: float,
        interruption: Interruption,
        chooses: bool,
    ) -> None:
        super().__init__()
        self.save_model, self.save_state = save_model, save_state
        self.progress, self.epochs, self.chooses = progress, epochs, chooses
        self.seconds, self.interruption = 60 * minutes, interruption
        self.saved = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        due = self.interruption.signal or time.monotonic() - self.saved >= self.seconds
        if due and batch + 1 < self.params["steps"]:  # The last step is saved with its epoch.
            _check_weights(self.model, self.progress)
            self.save_state()
            self._go_on(f"step {self.progress.step} of epoch {self.progress.epoch + 1}")

    def _go_on(self, place: str) -> None:
        self.saved = time.monotonic()
        if self.interruption.signal:
            log.info("Saved after %s.", place)
            self.interruption.deliver()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        progress, latest = self.progress, logs.get(SCORE)
        progress.history.append({name: float(value) for name, value in logs.items()})
        if progress.best_score is None or latest >= progress.best_score:
            progress.best_epoch, progress.best_score = epoch + 1, latest if self.chooses else None
            self.save_model()
        self.save_state()
        scored = ""
        if latest is not None:
            scored = f", validation CIDEr-D {latest:.1f} and loss {logs['val_loss']:.3f}"
        if "val_CHAIRs" in logs:
            scored += f", CHAIRs {logs['val_CHAIRs']:.1f}"
        if "reward" in logs:
            scored = f", reward {logs['reward']:.1f}{scored}"
        kept = ", kept" if progress.best_epoch == epoch + 1 else ""
        log.info(
            "Epoch %d/%d: loss %.3f%s, %.0f s%s",
            *(epoch + 1, self.epochs, logs["loss"], scored, logs["seconds"], kept),
        )
        self._go_on(f"epoch {epoch + 1}")


def _check_weights(model: keras.Model, progress: Progress) -> None:
    """A step's loss is from before its update, so the weights may be lost while it is finite."""
    if not all(np.isfinite(weights).all() for weights in model.get_weights()):
        raise _diverged("The weights are no longer finite", progress)


def _diverged(what: str, progress: Progress) -> CosaError:
    return CosaError(
        f"{what} at step {progress.step} of epoch {progress.epoch + 1}. The last good model and "
        "state are kept. Start a run with a lower `lr`, or resume with --set precision=float32."
    )

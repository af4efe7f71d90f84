"""What happens during and after each epoch."""

import logging
import math
import time
from typing import Any

import keras

from cosa_keras.captioner import Captioner
from cosa_keras.data.features import FeatureSet
from cosa_keras.errors import CosaError
from cosa_keras.metrics.scores import score
from cosa_keras.progress import progress_bar
from cosa_keras.training.run_folder import Progress, RunFolder

SCORE = "val_CIDEr-D"

log = logging.getLogger(__name__)


class EpochProgress(keras.callbacks.Callback):
    """A bar on stderr, and the epoch's `seconds` in the logs. Stops if the loss is not finite."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.started = time.monotonic()
        label = f"Epoch {epoch + 1}/{self.params['epochs']}"
        self.bar = progress_bar(label, self.params["steps"], "step")

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)
        self.bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.bar.close()
        logs["seconds"] = time.monotonic() - self.started
        if not math.isfinite(logs["loss"]):
            raise CosaError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}, which was not saved. "
                "Start a run with a lower `lr`, or resume with --set precision=float32."
            )


class Validation(keras.callbacks.Callback):
    """Adds the validation photos' scores to the logs."""

    def __init__(self, captioner: Captioner, features: FeatureSet) -> None:
        super().__init__()
        self.captioner, self.features = captioner, features

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs.update(self.scores())

    def scores(self) -> dict[str, float]:
        captions = [result.caption for result in self.captioner.caption_features(self.features)]
        scores = score(captions, [example.captions for example in self.features.data])
        return {f"val_{name}": scores[name] for name in ("CIDEr-D", "BLEU-4", "ROUGE-L")}


class Checkpoint(keras.callbacks.Callback):
    """Keeps the best model, or with no validation the latest, and then the state for resuming.

    In that order, a kill between the two repeats an epoch and loses nothing.
    """

    def __init__(self, run: RunFolder, progress: Progress) -> None:
        super().__init__()
        self.run, self.progress = run, progress

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        progress, latest = self.progress, logs.get(SCORE)
        progress.history.append({name: float(value) for name, value in logs.items()})
        if progress.best_score is None or latest >= progress.best_score:
            progress.best_epoch, progress.best_score = epoch + 1, latest
            self.run.save_model(self.model)
        self.run.save_state(self.model, progress)
        scored = "" if latest is None else f", validation CIDEr-D {latest:.1f}"
        if "reward" in logs:
            scored = f", reward {logs['reward']:.1f}{scored}"
        kept = ", kept" if progress.best_epoch == epoch + 1 else ""
        log.info(
            "Epoch %d/%d: loss %.3f%s, %.0f s%s",
            *(epoch + 1, self.params["epochs"], logs["loss"], scored, logs["seconds"], kept),
        )

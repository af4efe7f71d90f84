"""One model's stages of `fit`, into a run folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras

from cosa_keras.encoders.encoder import Encoder
from cosa_keras.features.course import Course, Mixing
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.pipeline import batches, batches_of
from cosa_keras.features.texts import Texts
from cosa_keras.inference.captioner import Captioner
from cosa_keras.metrics.objects import ObjectWords
from cosa_keras.metrics.scores import warn_if_few
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.loading import load_model
from cosa_keras.models.weights import weights_digest
from cosa_keras.training.building import compile_cross_entropy, compile_self_critical
from cosa_keras.training.callbacks.averaging import KeepTrained, averaged
from cosa_keras.training.callbacks.board import opened_board
from cosa_keras.training.callbacks.epochs import SCORE, Checkpoint, EpochProgress, Validation
from cosa_keras.training.callbacks.interrupts import deferred_interrupts
from cosa_keras.training.callbacks.stopping import MidEpochStop, Stopping
from cosa_keras.training.callbacks.watching import AttentionLog, Curves, Trace
from cosa_keras.training.distribution import Team
from cosa_keras.training.plan import Plan
from cosa_keras.training.runs.fingerprint import in_order, order_of
from cosa_keras.training.runs.progress import Progress
from cosa_keras.training.runs.state import restore
from cosa_keras.training.starting import start_weights

_SHARED = "their data, or in what the run folder holds"

log = logging.getLogger(__name__)


@dataclass
class Fitting:
    team: Team
    model: CaptionModel
    plan: Plan
    features: FeatureSet
    texts: Texts | None
    encoder: Encoder
    callbacks: Sequence[keras.callbacks.Callback] = ()
    objects: ObjectWords | None = None

    def __post_init__(self) -> None:
        self.run, self.recipe, begun = self.plan.run, self.plan.recipe, self.plan.begun
        self.training, self.validation = self.features.split("train"), self.features.split("val")
        self._sentences = self.texts.features if self.texts else None
        if begun:
            begun.check_data(self.features, self._sentences)
            if begun.order is not None:
                self.training = in_order(self.training, begun.order)
        self.order = order_of(self.training)
        recipe, bounds = self.recipe, self.recipe.epoch_steps
        self.course = Course(
            self.training,
            recipe.batch_size,
            recipe.seed,
            Mixing(**recipe.text.model_dump()),
            self.texts,
            recipe.feature_noise,
            bounds.least,
            bounds.most,
            is_new=not self.plan.is_tuned,
        )
        self.steps = self.course.steps
        self.chooses = len(self.validation) >= recipe.least_validation
        self.progress = deepcopy(begun.progress) if begun else Progress()

    def finish(self, teacher: CaptionModel | None = None) -> None:
        """Train what is left of the recipe's epochs."""
        recipe, run, progress = self.recipe, self.run, self.progress
        self._begin(teacher)
        before = progress.epoch
        if not progress.self_critical:
            self._fit(recipe.epochs)
        if progress.epochs_by_stage[1] < recipe.self_critical.epochs and not self._stopped:
            if not progress.self_critical:
                self._enter_self_critical()
            self._fit(progress.self_critical_from + recipe.self_critical.epochs)
        if run.writes and not run.model.exists():
            if self.plan.origin is None and not progress.started:
                log.warning("The model that is saved is untrained.")
            self._save_model()
        if self._stopped:
            log.info("A callback stopped the run. The same call resumes it.")
        elif progress.epoch == before:
            key = "self_critical.epochs" if progress.self_critical else "epochs"
            log.info("Nothing to train: %d epochs are done. --set %s=N goes on.", before, key)
        elif run.writes and progress.best_score is not None:
            source = f"epoch {progress.best_epoch}" if progress.best_epoch else "--from"
            log.info("The best model is that of %s, at CIDEr-D %.1f.", source, progress.best_score)
            if not progress.best_epoch:
                log.warning("No epoch beat the model of --from, so that one is kept.")
        self.team.agree("finished", _SHARED)  # No worker may leave before the others.

    def _begin(self, teacher: CaptionModel | None) -> None:
        """Put the model where the run stands, and bring the folder up to date."""
        run, progress = self.run, self.progress
        record = self.plan.record(self.features, self._sentences, teacher)
        self.team.agree(f"{record.data} {progress}", _SHARED)
        self._describe()
        if not progress.started:
            start_weights(self.model, self.recipe, self.plan.origin, self.course)
        with self.team.strategy.scope():
            if progress.self_critical:
                compile_self_critical(self.model, self.recipe, self.steps, self.course.examples)
            else:
                compile_cross_entropy(self.model, self.recipe, self.steps, teacher)
        if progress.started:
            restore(run.state, self.model)
        self.team.agree("restored", _SHARED)
        if run.writes:
            run.begin(record)
            self._save_state()  # Before any model, so that one with no state is never ours to lose.
            if self.plan.origin is not None and not progress.started:
                self._set_best("Before training")
            elif not run.model.exists() and (progress.epoch or progress.best_score is not None):
                log.warning("%s is gone. The latest weights take its place.", run.model)
                self._set_best("As it stands")
        self.team.agree("written", _SHARED)
        self.team.agree(str(run.recipe.exists()), _SHARED)

    def _set_best(self, when: str) -> None:
        """Keep the model as it is now. Its score is the one that an epoch must reach."""
        self.progress.best_epoch, self.progress.best_score = self.progress.epoch, None
        if len(self.validation) >= 2:
            with averaged(self.model):
                logs = Validation(self._captioner, self.validation, self.objects).scores()
            log.info(
                "%s: validation CIDEr-D %.1f and loss %.3f", when, logs[SCORE], logs["val_loss"]
            )
            self.progress.best_score = logs[SCORE] if self.chooses else None
        self._save_state()
        self._save_model()

    def _save_model(self) -> None:
        with averaged(self.model):
            self.run.save_model(self.model)

    def _save_state(self) -> None:
        self.run.save_state(self.model, self.progress, self.order)

    def _describe(self) -> None:
        model = self.model
        log.info("Device: %s. Precision: %s.", self.team, model.dtype_policy.name)
        log.info(
            "%d training and %d validation photos, %d words, %s weights.",
            *(len(self.training), len(self.validation), len(model.vocabulary.words)),
            f"{model.count_params():,}",
        )
        if texts := self._sentences:
            log.info("Also %d captions with no photos.", len(texts.data.captions))
        if model.provenance.terms:
            log.info("The model's terms: %s", " ".join(model.provenance.terms))
        if len(self.validation) < 2:
            log.warning("Scoring needs two validation photos or more, so the last epoch is kept.")
        elif not self.chooses:
            log.info("The validation photos are too few to choose by, so the last epoch is kept.")
        else:
            warn_if_few(len(self.validation))
        if self.progress.step:
            log.info(
                "Resuming after step %d of epoch %d.", self.progress.step, self.progress.epoch + 1
            )
        elif self.progress.epoch:
            log.info("Resuming after epoch %d.", self.progress.epoch)

    def _enter_self_critical(self) -> None:
        run, progress = self.run, self.progress
        with self.team.strategy.scope():
            compile_self_critical(self.model, self.recipe, self.steps, self.course.examples)
        if self.plan.origin is None and not progress.started:
            log.warning("Self-critical training starts from random weights. See --from.")
        self.team.agree("ready", _SHARED)  # The chief has saved its best model.
        if progress.epoch:
            self.model.set_weights(load_model(run.model).get_weights())
        log.info("Going on self-critically, from the model in %s.", run.cross_entropy_model)
        progress.stage, progress.self_critical_from = "self_critical", progress.epoch
        progress.step, progress.so_far = 0, {}  # Of a first stage that was cut short.
        self.team.agree(weights_digest(self.model), _SHARED)
        if run.writes:
            run.save_model(self.model, run.cross_entropy_model)
            if not run.model.exists():
                self._set_best("Before training")
            self._save_state()

    def _fit(self, until: int) -> None:
        if self.progress.epoch >= until:
            return
        with ExitStack() as stack:
            callbacks = [EpochProgress(self.progress, until), *self._keepers(until, stack)]
            if self.progress.step:  # `fit` takes equal epochs only.
                self._fit_epochs(self.progress.epoch + 1, callbacks)
            if self.progress.epoch < until and not self._stopped:
                self._fit_epochs(until, callbacks)

    def _fit_epochs(self, until: int, callbacks: list[keras.callbacks.Callback]) -> None:
        epochs, done = range(self.progress.epoch, until), self.progress.step
        theirs = [*self.callbacks, Stopping(self.team)] if self.callbacks else []
        try:
            self.model.fit(
                self._batches(epochs, done),
                initial_epoch=epochs.start,
                epochs=epochs.stop,
                steps_per_epoch=self.steps - done,
                callbacks=[*callbacks, *theirs, KeepTrained()],
                shuffle=False,
                verbose=0,
            )
        except MidEpochStop:
            self._save_state()
            for callback in self.callbacks:
                callback.on_train_end({})

    def _batches(self, epochs: range, done: int) -> Any:
        if self.course.is_one_pass:
            return batches(
                self.training, self.model, self.recipe.batch_size, epochs=epochs, skip=done
            )
        return batches_of(self.course, self.model, epochs, done)

    def _keepers(self, until: int, stack: ExitStack) -> Iterator[keras.callbacks.Callback]:
        """The callbacks that score, log and save, in that order."""
        run, recipe, progress = self.run, self.recipe, self.progress
        if not run.writes:
            yield keras.callbacks.LambdaCallback(on_epoch_end=self._count_epoch)
            return
        pending = stack.enter_context(deferred_interrupts())
        board = stack.enter_context(opened_board(run.logs, progress, self.steps, recipe))
        if len(self.validation) >= 2:
            yield Validation(self._captioner, self.validation, self.objects)
        if len(self.validation):
            yield AttentionLog(board, self._captioner, self.validation)
        yield Curves(board)
        if recipe.trace_steps:
            yield stack.enter_context(closing(Trace(run.logs, recipe.trace_steps)))
        yield Checkpoint(
            *(self._save_model, self._save_state, progress, until),
            *(recipe.checkpoint_minutes, pending, self.chooses),
        )

    def _count_epoch(self, epoch: int, logs: Any) -> None:
        self.progress.history.append(logs)

    @property
    def _stopped(self) -> bool:
        """By one of the user's callbacks."""
        return bool(getattr(self.model, "stop_training", False))

    @cached_property
    def _captioner(self) -> Captioner:
        return Captioner(self.model, self.encoder)

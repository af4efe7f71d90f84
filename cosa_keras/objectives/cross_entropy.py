"""The objective of training on reference captions."""

from dataclasses import dataclass

import keras
from keras import ops

from cosa_keras.cells.cell import Cell, Readout, Tensors
from cosa_keras.errors import CosaError
from cosa_keras.layers.mixture import Word
from cosa_keras.layers.numerics import Tensor, fill, take_rows
from cosa_keras.layers.randomness import Seed
from cosa_keras.objectives.replicas import sum_over_replicas
from cosa_keras.objectives.teacher import Teacher
from cosa_keras.objectives.unroll import Chooser, scheduled_sampling, teacher_forcing, unroll
from cosa_keras.text.vocabulary import PAD


@dataclass
class CrossEntropy:
    """The word loss, with whatever terms the cell adds. No part of it is saved with the weights."""

    cell: Cell
    label_smoothing: float = 0.0
    scheduled_sampling: keras.optimizers.schedules.LearningRateSchedule | None = None
    teacher: Teacher | None = None
    head_loss: float = 0.0
    drop_finished: bool = False

    def __post_init__(self) -> None:
        names = self.cell.loss_weights()
        self.trackers = {name: keras.metrics.Mean(name=name) for name in names if len(names) > 1}

    def terms(self, batch: Tensors, step: Tensor, seed: Seed) -> Tensors:
        """`log_probs` [captions, length], and each term of the loss [captions].

        Training is where there is a `seed`.
        """
        training = seed is not None
        if training and self.cell.needs_teacher and self.teacher is None:
            raise CosaError(
                f"{type(self.cell).__name__} learns from a teacher. "
                "Train a model of SATCell, and pass it as `compile(teacher=...)`."
            )
        choose: Chooser = teacher_forcing
        if training and self.scheduled_sampling is not None:
            choose = scheduled_sampling(self.scheduled_sampling(step))
        smoothing, apart = (self.label_smoothing, self.head_loss) if training else (0.0, 0.0)

        def record(readout: Readout, reference: Word) -> Tensors:
            alone = {"alone": readout.words.mixed(reference.component_log_probs)} if apart else {}
            return {**readout.notes, **alone, "log_probs": reference.log_prob}

        trace = unroll(self.cell, batch, record, choose, seed, self.drop_finished, smoothing > 0)
        loss = -trace["log_probs"]
        if apart:
            loss = (1 - apart) * loss - apart * trace.pop("alone")
        if smoothing:
            loss = (1 - smoothing) * loss + smoothing * trace.pop("uniform_loss")
        trace["word_loss"] = loss
        trace["real"] = ops.not_equal(batch["words"], PAD)
        trace["mask"] = ops.cast(take_rows(batch["mask"], batch["image"]), "bool")
        if self.teacher is not None:
            trace["support"] = self.teacher.support(batch, self.drop_finished)
        terms = self.cell.loss_terms(trace, training)
        filled = ops.any(trace["real"], axis=1)  # A batch may be padded with empty captions.
        return {"log_probs": trace["log_probs"]} | {
            k: fill(filled, x, 0.0) for k, x in terms.items()
        }

    def loss(self, batch: Tensors, terms: Tensors) -> Tensor:
        """The weighted sum of the terms, each as a mean over the real words of all replicas."""
        real = ops.cast(ops.not_equal(batch["words"], PAD), terms["log_probs"].dtype)
        words, weights = ops.sum(real), self.cell.loss_weights()
        sums = {name: ops.sum(x) for name, x in terms.items() if name != "log_probs"}
        for name in sorted(sums.keys() & self.trackers.keys()):
            self.trackers[name].update_state(sums[name] / ops.maximum(words, 1), words)
        total = sum(weights[name] * x for name, x in sums.items())
        return total / ops.maximum(sum_over_replicas(words), 1)

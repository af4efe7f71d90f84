"""The objective of self-critical training (Rennie et al. 2017)."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

import keras
import numpy as np
from keras import ops

from cosa_keras.arguments import check_count, check_number
from cosa_keras.cells.cell import Cell, Readout, Tensors
from cosa_keras.decoding.search import Found
from cosa_keras.errors import CosaError
from cosa_keras.layers.mixture import Word
from cosa_keras.layers.numerics import Tensor, take_rows
from cosa_keras.layers.randomness import Seed
from cosa_keras.objectives.replicas import sum_over_replicas
from cosa_keras.objectives.reward import Reward
from cosa_keras.objectives.reward_table import NO_WORD, RewardTable
from cosa_keras.objectives.unroll import roll_out
from cosa_keras.text.small_words import BAD_ENDINGS
from cosa_keras.text.vocabulary import END, PAD, Vocabulary

_LOGGED = ("reward", "baseline", "length", "bad_endings")


class Captioned(Protocol):
    @property
    def captions(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class SelfCritical:
    """Settings for `CaptionModel.compile(self_critical=...)`.

    Attributes:
        data: The training split, from `load_data`. Its captions give CIDEr-D's frequencies.
        samples: Captions drawn for each image.
        baseline: What a sample's reward must beat: the `mean` of the image's other samples, or
            that of its `greedy` caption, which takes one more pass.
        temperature: The policy is the softmax of the log-probabilities divided by it. Below 1,
            its samples are nearer to what search finds.
    """

    data: Iterable[Captioned]
    _: KW_ONLY
    samples: int = 5
    baseline: Literal["mean", "greedy"] = "mean"
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.baseline not in ("mean", "greedy"):
            raise CosaError(
                f"`baseline` must be 'mean' or 'greedy'. Received: baseline={self.baseline!r}."
            )
        check_count("samples", self.samples, least=2 if self.baseline == "mean" else 1)
        if check_number("temperature", self.temperature) == 0:
            raise CosaError("`temperature` must be above 0. Received: temperature=0.")


class PolicyGradient:
    """The loss -(reward - baseline) log P(sample). The cell's own loss terms are off."""

    def __init__(
        self,
        cell: Cell,
        vocabulary: Vocabulary,
        settings: SelfCritical,
        length: int,
        greedy: Callable[[Tensor, Tensor], Found],
    ) -> None:
        self.cell, self.length, self.greedy = cell, length, greedy
        self.samples, self.baseline = settings.samples, settings.baseline
        self.temperature = settings.temperature
        self.table = RewardTable(vocabulary, [x.captions for x in settings.data if x.captions])
        self.reward = Reward(self.table)
        self.drop_finished = False
        self.trackers = {name: keras.metrics.Mean(name=name) for name in _LOGGED}
        bad = [number for word, number in vocabulary.ids().items() if word in BAD_ENDINGS]
        self._bad = np.isin(np.arange(len(vocabulary)), bad).astype("float32")

    def terms(self, batch: Tensors, step: Tensor, seed: Seed) -> Tensors:
        """For each sample, its `words`, its `loss` and what is logged."""
        assert seed is not None
        if "references" not in batch:
            raise CosaError("Call `batches` after `compile(self_critical=...)`, not before it.")
        image = (
            ops.arange(ops.shape(batch["mask"])[0] * self.samples, dtype="int32") // self.samples
        )

        def record(readout: Readout, word: Word) -> Tensors:
            # A region that hard attention draws is one more action of the policy.
            drawn = readout.notes.get("choice_log_prob", 0.0)
            return {"words": ops.cast(word.ids, "float32"), "log_probs": word.log_prob + drawn}

        trace = roll_out(
            self.cell, batch, image, self.length, record, seed, self.drop_finished, self.temperature
        )
        words, real = ops.cast(ops.stop_gradient(trace["words"]), "int32"), trace["real"]
        references = batch["references"], batch["reference_norms"]
        reward = self.reward(words, real, *take_rows(references, image))
        if self.baseline == "greedy":
            best = self.greedy(batch["features"], batch["mask"]).words
            baseline = take_rows(self.reward(best, ops.not_equal(best, PAD), *references), image)
        else:
            sums = ops.sum(ops.reshape(reward, (-1, self.samples)), axis=1)
            baseline = (take_rows(sums, image) - reward) / (self.samples - 1)
        said = ops.cast(ops.logical_and(real, ops.not_equal(words, END)), "float32")
        last = said - ops.pad(said[:, 1:], ((0, 0), (0, 1)))
        return {
            "words": words,
            "loss": ops.stop_gradient(baseline - reward) * ops.sum(trace["log_probs"], axis=1),
            "reward": 100 * reward,
            "baseline": 100 * baseline,
            "length": ops.sum(said, axis=1),
            "bad_endings": ops.sum(last * ops.take(self._bad, words, axis=0), axis=1),
            # An image that only fills a replica's share has no references.
            "counts": ops.cast(
                take_rows(batch["references"][:, 0, 0], image) != NO_WORD, "float32"
            ),
        }

    def loss(self, batch: Tensors, terms: Tensors) -> Tensor:
        """The mean over the samples of all replicas."""
        for name, tracker in self.trackers.items():
            tracker.update_state(terms[name], terms["counts"])
        return ops.sum(terms["loss"]) / ops.maximum(sum_over_replicas(ops.sum(terms["counts"])), 1)

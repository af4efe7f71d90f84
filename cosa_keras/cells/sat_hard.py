"""Show, Attend and Tell with hard attention (CoSA-Net eq. 3)."""

from typing import Any

from keras import ops

from cosa_keras.arguments import check_number
from cosa_keras.cells.cell import Tensors
from cosa_keras.cells.transducer import Glance, Transducer
from cosa_keras.layers.base import register
from cosa_keras.layers.hard_attention import pick
from cosa_keras.layers.numerics import Tensor, weighted_sum
from cosa_keras.layers.randomness import Seed, fold
from cosa_keras.layers.soft_attention import SoftAttention

_BASELINE_MOMENTUM = 0.9


@register
class HardSATCell(Transducer):
    """Looks at one region a word: drawn in training, by REINFORCE, and the likeliest otherwise.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the LSTM.
        entropy: Weight of the bonus for the attention's entropy, which keeps it exploring.
        **kwargs: `attention_units`, half of `units` by default, and those of `Cell`.
    """

    short_name = "sat-hard"

    def __init__(
        self, vocabulary_size: int, units: int = 256, *, entropy: float = 0.01, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.entropy = check_number("entropy", entropy)

    def _new_attention(self) -> SoftAttention:
        return SoftAttention(self.attention_units, **self.part("attention"))

    def create(self) -> None:
        super().create()
        self.baseline = self.add_weight(
            shape=(),
            initializer="zeros",
            trainable=False,
            autocast=False,
            aggregation="mean",
            name="baseline",
        )

    def _glance(self, constants: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed) -> Glance:
        alpha = ops.exp(log_alpha)
        chosen, log_prob = pick(log_alpha, fold(seed, 2))
        notes = {"choice_log_prob": log_prob, "entropy": -ops.sum(alpha * log_alpha, axis=-1)}
        return Glance(weighted_sum(chosen, constants["values"]), alpha, notes)

    def loss_weights(self) -> dict[str, float]:
        return super().loss_weights() | {"attention_entropy": -self.entropy}

    def loss_terms(self, trace: Tensors, training: bool) -> Tensors:
        if training:
            trace = {**trace, "word_loss": trace["word_loss"] + self._reinforce(trace)}
        entropy = ops.sum(trace["entropy"], axis=1)
        return super().loss_terms(trace, training) | {"attention_entropy": entropy}

    def _reinforce(self, trace: Tensors) -> Tensor:
        """Zero in value, with the score-function gradient of the expected word loss.

        A choice answers for the words from its own on. The baseline is the moving average of the
        loss a word, over earlier batches only, so it adds no bias.
        """
        losses = ops.stop_gradient(trace["word_loss"])
        real = ops.cast(trace["real"], losses.dtype)
        baseline = ops.convert_to_tensor(self.baseline)
        excess = (losses - baseline) * real
        to_come = ops.sum(excess, axis=1, keepdims=True) - ops.cumsum(excess, axis=1) + excess
        mean = ops.sum(losses) / ops.maximum(ops.sum(real), 1)
        moved = _BASELINE_MOMENTUM * baseline + (1 - _BASELINE_MOMENTUM) * mean
        # An overflow in half precision skips the step, and must not stay in the baseline.
        self.baseline.assign(ops.where(ops.isfinite(moved), moved, baseline))
        log_prob = trace["choice_log_prob"]
        return (log_prob - ops.stop_gradient(log_prob)) * to_come

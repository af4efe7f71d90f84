"""The decoder that all models of "Supportive and Self Attentions" share (eq. 1)."""

from typing import NamedTuple

from keras import ops

from cosa_keras.cells.attending import AttendingCell
from cosa_keras.cells.cell import Readout, Tensors
from cosa_keras.layers.attention import Attention
from cosa_keras.layers.base import built
from cosa_keras.layers.lstm_step import LSTMStep
from cosa_keras.layers.mixture import Mixture
from cosa_keras.layers.numerics import Tensor, masked_mean, weighted_sum
from cosa_keras.layers.randomness import Seed


class Glance(NamedTuple):
    """The `context` for the LSTM, the `attention` behind it, and `notes` for the loss."""

    context: Tensor
    attention: Tensor
    notes: Tensors


class Transducer(AttendingCell):
    """Attend with the last state; h = LSTM(h, word, context); P = softmax(f_c(h))."""

    def _new_attention(self) -> Attention:
        raise NotImplementedError

    def create(self) -> None:
        shapes = (None, None, self.feature_width), (None, self.units)
        self.first_state = self.linear(2 * self.units, "first_state", activation="tanh")
        self.attention = built(self._new_attention(), *shapes)
        self.lstm = LSTMStep(self.units, **self.part("lstm"))
        self.classifier = self.linear(self.vocabulary_size, "classifier")

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        hidden, cell = ops.split(self.first_state(masked_mean(features, mask)), 2, axis=-1)
        constants = {"values": features, "keys": self.attention.keys(features), "mask": mask}
        return constants, {"hidden": hidden, "cell": cell}

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        log_alpha = self.attention.log_weights(
            constants["keys"], state["hidden"], constants["mask"]
        )
        glance = self._glance(constants, state["hidden"], log_alpha, seed)
        inputs = ops.concatenate([self.embed(previous, seed), glance.context], axis=-1)
        hidden, cell = self.lstm(inputs, state["hidden"], state["cell"])
        words = Mixture.single(self.classifier(self.drop(hidden, seed, site=1)))
        return Readout(words, glance.attention, {"hidden": hidden, "cell": cell}, glance.notes)

    def _glance(self, constants: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed) -> Glance:
        alpha = ops.exp(log_alpha)
        return Glance(weighted_sum(alpha, constants["values"]), alpha, {})

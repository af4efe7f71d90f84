"""Up-Down, without and with CoSA (CoSA-Net section 4.4)."""

from typing import Any

from keras import ops

from cosa_keras.cells.cell import Readout, Tensors
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.layers.base import built, register
from cosa_keras.layers.lstm_step import LSTMStep
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Shape, Tensor, weighted_sum
from cosa_keras.layers.randomness import Seed


@register
class UpDownCell(CoSACell):
    """Two LSTMs: the first directs the attention, and the second speaks.

    With every switch on it is Up-Down with CoSA (eq. 17-22). Without `hybrid` the word comes from
    the second LSTM alone, and the first takes no attended feature.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the embedded regions and of each LSTM.
        memory: Attend over a dynamic memory (SDM).
        hybrid: Mix soft and hard attention (HAM).
        refine: Refine the attention by its posterior (AttRef). It needs `hybrid`.
        **kwargs: Those of `CoSACell`.
    """

    short_name = "updown"

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        memory: bool = False,
        hybrid: bool = False,
        refine: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            vocabulary_size, units, memory=memory, hybrid=hybrid, refine=refine, **kwargs
        )

    def _create_head(self, regions: Shape, hidden: Shape) -> None:
        self.language_lstm = LSTMStep(self.units, **self.part("language_lstm"))
        if self.hybrid:
            super()._create_head(regions, hidden)
        else:
            self.classifier = built(self.linear(self.vocabulary_size, "classifier"), hidden)
        self._start_by_zipf((self.ham if self.hybrid else self).classifier.bias)

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        constants, state = super().prepare(features, mask, seed)
        return constants, {**state, "hidden_2": state["hidden"], "cell_2": state["cell"]}

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        attended = [state["attended"]] if self.hybrid else []
        inputs = ops.concatenate([state["hidden_2"], *attended, self.embed(previous, seed)], -1)
        hidden, cell = self.lstm(inputs, state["hidden"], state["cell"], constants["mean_gates"])
        log_alpha, keys = self._read(constants, state, hidden)
        context = weighted_sum(ops.exp(log_alpha), constants["regions"])
        hidden_2, cell_2 = self.language_lstm(
            ops.concatenate([hidden, context], axis=-1), state["hidden_2"], state["cell_2"]
        )
        written = self._write(constants, state, keys, hidden_2)
        state = {"hidden": hidden, "cell": cell, "hidden_2": hidden_2, "cell_2": cell_2, **written}
        if self.hybrid:
            return self._readout(constants, state, hidden_2, log_alpha, seed)
        words = Mixture.single(self.classifier(self.drop(hidden_2, seed, site=1)))
        return Readout(words, ops.exp(log_alpha), state)

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        return super().advance(constants, readout, word) if self.hybrid else readout.carry

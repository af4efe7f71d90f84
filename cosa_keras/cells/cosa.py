"""CoSA-Net with one LSTM, and its ablations."""

from typing import Any

from keras import ops

from cosa_keras import limits
from cosa_keras.arguments import check_count, check_flag, check_number
from cosa_keras.cells.attending import AttendingCell
from cosa_keras.cells.cell import Readout, Tensors
from cosa_keras.errors import CosaError
from cosa_keras.layers.base import built, register
from cosa_keras.layers.hybrid_attention import HybridAttention
from cosa_keras.layers.lstm_step import LSTMStep
from cosa_keras.layers.mixture import Word
from cosa_keras.layers.numerics import Shape, Tensor, masked_mean, weighted_sum
from cosa_keras.layers.randomness import Seed, fold
from cosa_keras.layers.soft_attention import SoftAttention
from cosa_keras.layers.static_dynamic_memory import MemoryKeys, StaticDynamicMemory


@register
class CoSACell(AttendingCell):
    """CoSA-Net's decoder (eq. 8-16). With every switch off it is the paper's one-LSTM baseline.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the embedded regions and the LSTM.
        k: Regions that hybrid attention selects.
        threshold: The paper's rho, below which attention is not refined.
        memory: Attend over a dynamic memory (SDM).
        hybrid: Mix soft and hard attention (HAM).
        refine: Refine the attention by its posterior (AttRef). It needs `hybrid`.
        shared_dropout: All heads of hybrid attention drop the same units.
        gated_hidden: As in `HybridAttention`.
        own_classifier: As in `HybridAttention`.
        **kwargs: `attention_units`, half of `units` by default, and those of `Cell`.
    """

    short_name = "cosa"

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        k: int = 6,
        threshold: float = 0.1,
        memory: bool = True,
        hybrid: bool = True,
        refine: bool = True,
        shared_dropout: bool = False,
        gated_hidden: bool = False,
        own_classifier: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        self.k = check_count("k", k, most=limits.REGIONS)
        self.threshold = check_number("threshold", threshold)
        self.memory = check_flag("memory", memory)
        self.hybrid = check_flag("hybrid", hybrid)
        self.refine = check_flag("refine", refine)
        self.shared_dropout = check_flag("shared_dropout", shared_dropout)
        self.gated_hidden = check_flag("gated_hidden", gated_hidden)
        self.own_classifier = check_flag("own_classifier", own_classifier)
        if refine and not hybrid:
            raise CosaError("`refine` needs hybrid attention. Received: refine=True, hybrid=False.")

    def create(self) -> None:
        regions, hidden = (None, None, self.units), (None, self.units)
        self.region_embedding = self.linear(self.units, "region_embedding", activation="relu")
        self.mean_gates = self.linear(4 * self.units, "mean_gates", use_bias=False)
        self.lstm = LSTMStep(self.units, **self.part("lstm"))
        self._create_attention(regions, hidden)
        self._create_head(regions, hidden)

    def _create_attention(self, regions: Shape, hidden: Shape) -> None:
        width = self.attention_units
        if self.memory:
            self.sdm = built(StaticDynamicMemory(width, **self.part("sdm")), regions, hidden)
        else:
            self.attention = built(SoftAttention(width, **self.part("attention")), regions, hidden)

    def _create_head(self, regions: Shape, hidden: Shape) -> None:
        k = self.k if self.hybrid else 0
        ham = HybridAttention(
            self.vocabulary_size,
            k,
            self.threshold,
            gated_hidden=self.gated_hidden,
            own_classifier=self.own_classifier,
            **self.part("ham"),
        )
        self.ham = built(ham, regions, hidden)

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        regions = self._regions(features, mask, seed)
        mean = masked_mean(regions, mask)
        constants, state = self._prepare_attention(regions, mask, mean)
        constants["mean_gates"] = self.mean_gates(mean)  # The mean region's share of eq. 8.
        return constants, state | {"hidden": ops.zeros_like(mean), "cell": ops.zeros_like(mean)}

    def _prepare_attention(
        self, regions: Tensor, mask: Tensor, mean: Tensor
    ) -> tuple[Tensors, Tensors]:
        constants, state = {"regions": regions, "mask": mask}, {}
        if self.memory:
            state["memory"] = regions
        else:
            constants["keys"] = self.attention.keys(regions)
        if hasattr(self, "ham"):
            constants["prepared"], state["attended"] = self.ham.prepare(regions), mean
        return constants, state

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        inputs = ops.concatenate([state["attended"], self.embed(previous, seed)], axis=-1)
        hidden, cell = self.lstm(inputs, state["hidden"], state["cell"], constants["mean_gates"])
        log_alpha, keys = self._read(constants, state, hidden)
        state = {"hidden": hidden, "cell": cell, **self._write(constants, state, keys, hidden)}
        return self._readout(constants, state, hidden, log_alpha, seed)

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        attended = weighted_sum(self._beta(readout, word), constants["regions"])
        return {**readout.carry["state"], "attended": attended}

    def observe(self, readout: Readout, word: Word) -> Tensors:
        alpha = readout.attention
        largest, _ = ops.top_k(ops.pad(alpha, ((0, 0), (0, self.k))), self.k)
        seen = super().observe(readout, word) | {"top_k_mass": ops.sum(largest, axis=-1)}
        if self.refine:
            beta = self._beta(readout, word)
            changed = ops.any(ops.not_equal(beta, alpha), axis=-1)
            seen |= {"refined": beta, "refinement_rate": ops.cast(changed, alpha.dtype)}
        return seen

    def _beta(self, readout: Readout, word: Word) -> Tensor:
        return self.ham.refine(readout.attention, readout.carry.get("top"), word)

    def _regions(self, features: Tensor, mask: Tensor, seed: Seed) -> Tensor:
        """The static memory."""
        return self.drop(self.region_embedding(features), seed, site=1)

    def _read(
        self, constants: Tensors, state: Tensors, hidden: Tensor
    ) -> tuple[Tensor, MemoryKeys | None]:
        """log alpha (eq. 9), and the memory's keys for `_write`."""
        if not self.memory:
            return self.attention.log_weights(constants["keys"], hidden, constants["mask"]), None
        keys = self.sdm.keys(state["memory"])
        return self.sdm.read(keys, hidden, constants["mask"]), keys

    def _write(
        self, constants: Tensors, state: Tensors, keys: MemoryKeys | None, hidden: Tensor
    ) -> Tensors:
        """Eq. 4-7 don't depend on the word. Done before it comes, beams need not carry the keys."""
        if keys is None:
            return {}
        return {"memory": self.sdm.write(state["memory"], keys, hidden, constants["mask"])}

    def _readout(
        self, constants: Tensors, state: Tensors, hidden: Tensor, log_alpha: Tensor, seed: Seed
    ) -> Readout:
        """Eq. 10-15."""
        words, top = self.ham.predict(
            constants["prepared"],
            hidden,
            log_alpha,
            self.dropout,
            fold(seed, 1),
            self.shared_dropout,
        )
        carry = {"state": state, "top": top} if self.refine else {"state": state}
        return Readout(words, ops.exp(log_alpha), carry)

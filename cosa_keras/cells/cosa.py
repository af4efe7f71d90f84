"""CoSA-Net with one LSTM, and its ablations."""

from typing import Any

from keras import ops

from cosa_keras.cells.cell import Cell, Readout, Tensors
from cosa_keras.errors import CosaError
from cosa_keras.layers.additive_score import AdditiveScore
from cosa_keras.layers.base import register
from cosa_keras.layers.checks import check_count, check_number
from cosa_keras.layers.hybrid_attention import HybridAttention
from cosa_keras.layers.lstm_step import LSTMStep
from cosa_keras.layers.mixture import Word
from cosa_keras.layers.numerics import Shape, Tensor, masked_mean, weighted_sum
from cosa_keras.layers.randomness import Seed, fold
from cosa_keras.layers.static_dynamic_memory import MemoryKeys, StaticDynamicMemory


@register
class CoSACell(Cell):
    """CoSA-Net's decoder (eq. 8-16). With every switch off it is the paper's one-LSTM baseline.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the embedded regions and the LSTM.
        attention_units: Width of each attention; half of `units` by default.
        k: Regions that hybrid attention selects.
        threshold: The paper's rho, below which attention is not refined.
        memory: Attend over a dynamic memory (SDM).
        hybrid: Mix soft and hard attention (HAM).
        refine: Refine the attention by its posterior (AttRef). It needs `hybrid`.
        **kwargs: Those of `Cell`.
    """

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        attention_units: int | None = None,
        k: int = 6,
        threshold: float = 0.1,
        memory: bool = True,
        hybrid: bool = True,
        refine: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocabulary_size, units, **kwargs)
        if refine and not hybrid:
            raise CosaError("`refine` needs hybrid attention. Received: refine=True, hybrid=False.")
        self.attention_units = check_count(
            "attention_units", -(-self.units // 2) if attention_units is None else attention_units
        )
        self.k = check_count("k", k)
        self.threshold = check_number("threshold", threshold)
        self.memory, self.hybrid, self.refine = memory, hybrid, refine

    def build(self, features_shape: Shape) -> None:
        regions, hidden = (None, None, self.units), (None, self.units)
        self.region_embedding = self.linear(self.units, "region_embedding", activation="relu")
        self.mean_gates = self.linear(4 * self.units, "mean_gates", use_bias=False)
        self.lstm = LSTMStep(self.units, name="lstm", dtype=self.dtype_policy)
        self._build_attention(regions, hidden)
        self._build_head(regions, hidden)
        super().build(features_shape)

    def _build_attention(self, regions: Shape, hidden: Shape) -> None:
        width, policy = self.attention_units, self.dtype_policy
        if self.memory:
            self.sdm = StaticDynamicMemory(width, name="sdm", dtype=policy)
            self.sdm.build(regions, hidden)
        else:
            self.key = self.linear(width, "key", use_bias=False)
            self.attention = AdditiveScore(width, name="attention", dtype=policy)

    def _build_head(self, regions: Shape, hidden: Shape) -> None:
        k = self.k if self.hybrid else 0
        self.ham = HybridAttention(
            self.vocabulary_size, k, self.threshold, name="ham", dtype=self.dtype_policy
        )
        self.ham.build(regions, hidden)

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        regions = self.drop(self.region_embedding(features), seed, site=1)
        mean = masked_mean(regions, mask)
        constants = {
            "regions": regions,
            "mask": mask,
            "mean_gates": self.mean_gates(mean),  # The mean region's share of eq. 8.
            "prepared": self.ham.prepare(regions),
        }
        state = {"hidden": ops.zeros_like(mean), "cell": ops.zeros_like(mean), "attended": mean}
        if self.memory:
            state["memory"] = regions
        else:
            constants["keys"] = self.key(regions)
        return constants, state

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        inputs = ops.concatenate([state["attended"], self.embed(previous, seed)], axis=-1)
        hidden, cell = self.lstm(inputs, state["hidden"], state["cell"], constants["mean_gates"])
        log_alpha, keys = self._read(constants, state, hidden)
        words, top = self.ham.predict(
            constants["prepared"], hidden, log_alpha, self.dropout, fold(seed, 1)
        )
        # The write doesn't depend on the word; made here, beams need not carry the keys.
        state = {"hidden": hidden, "cell": cell, **self._write(constants, state, keys, hidden)}
        carry = {"state": state, "top": top} if self.refine else {"state": state}
        return Readout(words, ops.exp(log_alpha), carry)

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        beta = self.ham.refine(readout.attention, readout.carry.get("top"), word)
        return {**readout.carry["state"], "attended": weighted_sum(beta, constants["regions"])}

    def _read(
        self, constants: Tensors, state: Tensors, hidden: Tensor
    ) -> tuple[Tensor, MemoryKeys | None]:
        """log alpha (eq. 9), and the memory's keys for `_write`."""
        if not self.memory:
            return self.attention(hidden, constants["keys"], constants["mask"]), None
        keys = self.sdm.keys(state["memory"])
        return self.sdm.read(keys, hidden, constants["mask"]), keys

    def _write(
        self, constants: Tensors, state: Tensors, keys: MemoryKeys | None, hidden: Tensor
    ) -> Tensors:
        if keys is None:
            return {}
        return {"memory": self.sdm.write(state["memory"], keys, hidden, constants["mask"])}

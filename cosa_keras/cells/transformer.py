"""A Transformer decoder, without and with CoSA. Neither paper has this model."""

import math
from typing import Any

from keras import ops

from cosa_keras.arguments import check_count, check_number
from cosa_keras.cells.cell import AHEAD, Readout, Tensors
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.layers.base import built, register
from cosa_keras.layers.feed_forward import layer_norm
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Tensor, masked_mean
from cosa_keras.layers.randomness import Seed, fold
from cosa_keras.layers.transformer_block import Memory, TransformerBlock


@register
class TransformerCell(CoSACell):
    """Blocks that attend to the words so far and to the regions. The state caches their keys.

    With every switch off, the last block's output is classified. With any on, that output plus a
    projection of the last attended feature takes the LSTM's place in CoSA-Net (eq. 9-16).

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the embedded regions and of the blocks.
        depth: How many blocks there are.
        heads: Of each attention in a block.
        window: The words that a block sees, the latest included.
        inner_units: Width of a block's feed-forward network; twice `units` by default.
        inner_dropout: The rate on all that a block adds to its input.
        memory: Attend over a dynamic memory (SDM).
        hybrid: Mix soft and hard attention (HAM).
        refine: Refine the attention by its posterior (AttRef). It needs `hybrid`.
        **kwargs: Those of `CoSACell`.
    """

    short_name = "transformer"

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        depth: int = 2,
        heads: int = 4,
        window: int = 24,
        inner_units: int | None = None,
        inner_dropout: float = 0.1,
        memory: bool = False,
        hybrid: bool = False,
        refine: bool = False,
        **kwargs: Any,
    ) -> None:
        switches = {"memory": memory, "hybrid": hybrid, "refine": refine}
        super().__init__(vocabulary_size, units, **switches, **kwargs)
        self.depth = check_count("depth", depth, most=256)
        self.heads = check_count("heads", heads, most=self.units)
        self.window = check_count("window", window, least=2, most=512)
        self.inner_units = check_count(
            "inner_units", 2 * self.units if inner_units is None else inner_units
        )
        self.inner_dropout = check_number("inner_dropout", inner_dropout, below=1)

    @property
    def _is_plain(self) -> bool:
        return not (self.memory or self.hybrid)

    @property
    def _word_gain(self) -> float:
        return math.sqrt(self.embedding_units)

    def create(self) -> None:
        regions, hidden = (None, None, self.units), (None, self.units)
        self.region_embedding = self.linear(self.units, "region_embedding", activation="relu")
        self.region_norm = layer_norm(self, regions, "region_norm")
        if self.embedding_units != self.units:
            self.word_projection = self.linear(self.units, "word_projection")
        sizes = self.heads, self.window, self.inner_units, self.inner_dropout
        self.blocks = [
            built(TransformerBlock(*sizes, **self.part(f"block_{n}")), regions)
            for n in range(self.depth)
        ]
        self.norm = layer_norm(self, regions)
        if self._is_plain:
            self.classifier = self.linear(self.vocabulary_size, "classifier")
        else:
            self.feedback = self.linear(self.units, "feedback", use_bias=False)
            self._create_attention(regions, hidden)
            self._create_head(regions, hidden)

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        regions = self.region_norm(self._regions(features, mask, seed))
        constants, state = {"mask": mask}, Tensors()
        if not self._is_plain:
            constants, state = self._prepare_attention(regions, mask, masked_mean(regions, mask))
        slots = ops.shape(mask)[0], self.window - 1
        state["cached"] = ops.zeros(slots, "bool")
        for n, block in enumerate(self.blocks):
            constants[f"entries_{n}"] = block.region_entry(regions)
            state[f"cache_{n}"] = ops.zeros((*slots, 2 * block.width), regions.dtype)
        return constants, state

    def read_ahead(
        self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed
    ) -> tuple[Tensors, Tensors]:
        rest = {name: x for name, x in state.items() if not name.startswith("cache")}
        return self._decode(constants, {}, previous, seed)[0], rest

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        if (decoded := constants.get(AHEAD)) is None:
            decoded, cache = self._decode(constants, state, ops.expand_dims(previous, 1), seed)
            decoded = {name: x[:, 0] for name, x in decoded.items()}
            latest = ops.ones_like(state["cached"][:, :1])
            cache["cached"] = ops.concatenate([state["cached"][:, 1:], latest], axis=1)
            state = state | cache
        if self._is_plain:
            logits = self.classifier(self.drop(decoded["output"], seed, site=1))
            return Readout(Mixture.single(logits), decoded["attention"], state)
        hidden = decoded["output"] + self.feedback(state["attended"])
        log_alpha, keys = self._read(constants, state, hidden)
        state = state | self._write(constants, state, keys, hidden)
        return self._readout(constants, state, hidden, log_alpha, seed)

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        return readout.carry if self._is_plain else super().advance(constants, readout, word)

    def _decode(
        self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed
    ) -> tuple[Tensors, Tensors]:
        """What follows each of `previous` [batch, words], and the caches less their first slot."""
        x, cache = self._word_gain * self.embed(previous, seed), {}
        if self.embedding_units != self.units:
            x = self.word_projection(x)
        for n, block in enumerate(self.blocks):
            earlier = Memory(state[f"cache_{n}"], state["cached"]) if state else None
            regions = Memory(constants[f"entries_{n}"], constants["mask"])
            x, attention, entries = block.decode(x, earlier, regions, fold(seed, 2 + n))
            cache[f"cache_{n}"] = entries[:, 1:]
        decoded = {"output": self.norm(x)}
        return decoded | ({"attention": attention} if self._is_plain else {}), cache

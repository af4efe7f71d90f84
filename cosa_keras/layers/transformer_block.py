"""A Transformer decoder's block (Vaswani et al. 2017), for whole captions and for one word."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from cosa_keras.layers.base import Layer, built
from cosa_keras.layers.feed_forward import FeedForward, layer_norm
from cosa_keras.layers.numerics import Shape, Tensor, masked_log_softmax
from cosa_keras.layers.randomness import Seed, dropout, fold


class Memory(NamedTuple):
    """Keys beside values, [batch, slots, 2 * width], and which slots are `real`, [batch, slots]."""

    entries: Tensor
    real: Tensor


class TransformerBlock(Layer):
    """Attention to the last `window` words, attention to the regions, and a feed-forward network.

    Each takes normalised inputs, and is added to them. Words have no positions: each head has a
    learnt bias for each distance. So a cache of `window` slots serves captions of any length.
    """

    def __init__(
        self, heads: int, window: int, inner_units: int, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.window, self.inner_units = heads, window, inner_units
        self.dropout = dropout

    def build(self, inputs_shape: Shape) -> None:
        units = inputs_shape[-1] or 0
        self.head_units = -(-units // self.heads)
        self.width = width = self.heads * self.head_units

        def linear(inputs: int, outputs: int, name: str) -> Any:
            return built(self.linear(outputs, name, use_bias=False), (None, inputs))

        self.word_query = linear(units, width, "word_query")
        self.word_entry = linear(units, 2 * width, "word_entry")
        self.word_output = linear(width, units, "word_output")
        self.region_query = linear(units, width, "region_query")
        self.region_entry = linear(units, 2 * width, "region_entry")
        self.region_output = linear(width, units, "region_output")
        network = FeedForward(self.inner_units, units, **self.part("feed_forward"))
        self.feed_forward = built(network, inputs_shape)
        self.word_norm, self.region_norm, self.inner_norm = (
            layer_norm(self, (None, None, units), f"{x}_norm") for x in ("word", "region", "inner")
        )
        # The first head begins near-sighted, and each next one sees further.
        slopes = -np.outer(np.arange(self.window), 0.25 ** np.arange(self.heads))
        self.distance_bias = self.add_weight(
            slopes.shape,
            lambda shape, dtype: ops.array(slopes, dtype),
            autocast=False,
            name="distance_bias",
        )

    def decode(
        self, x: Tensor, earlier: Memory | None, regions: Memory, seed: Seed
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The outputs for `x` [batch, words, units], their attention to the regions, and the
        entries of all words so far. `earlier` is of those before `x`, the latest last."""
        normal = self.word_norm(x)
        words = Memory(self.word_entry(normal), ops.ones_like(x[..., 0], "bool"))
        if earlier is not None:
            words = Memory(*(ops.concatenate(pair, 1) for pair in zip(earlier, words, strict=True)))
        count, slots = ops.shape(x)[1], ops.shape(words.real)[1]
        places = ops.arange(slots, dtype="int32")
        distances = ops.arange(slots - count, slots, dtype="int32")[:, None] - places
        near = ops.logical_and(distances >= 0, distances < self.window)
        bias = ops.take(self.distance_bias, ops.clip(distances, 0, self.window - 1), axis=0)

        said, _ = self._attend(self.word_query(normal), words, ops.moveaxis(bias, -1, 0), near)
        x += dropout(self.word_output(said), self.dropout, fold(seed, 0))
        seen, weights = self._attend(self.region_query(self.region_norm(x)), regions)
        x += dropout(self.region_output(seen), self.dropout, fold(seed, 1))
        x += dropout(self.feed_forward(self.inner_norm(x)), self.dropout, fold(seed, 2))
        return x, ops.mean(weights, axis=1), words.entries

    def _attend(
        self, queries: Tensor, memory: Memory, bias: Tensor = 0.0, allowed: Tensor = True
    ) -> tuple[Tensor, Tensor]:
        """The heads' sums side by side, and their weights [batch, heads, words, slots]."""
        keys, values = map(self._by_head, ops.split(memory.entries, 2, axis=-1))
        scores = ops.matmul(self._by_head(queries), ops.swapaxes(keys, 2, 3))
        real = ops.expand_dims(memory.real, (1, 2))  # LiteRT can't add axes by a slice.
        allowed = ops.logical_and(real, allowed)
        weights = ops.exp(masked_log_softmax(scores * self.head_units**-0.5 + bias, allowed))
        sums = ops.swapaxes(ops.matmul(weights, values), 1, 2)
        return ops.reshape(sums, ops.shape(queries)), weights

    def _by_head(self, x: Tensor) -> Tensor:
        batch, count, _ = ops.shape(x)
        return ops.swapaxes(ops.reshape(x, (batch, count, self.heads, self.head_units)), 1, 2)

"""The scores of additive attention."""

from typing import Any

from keras import ops

from cosa_keras.layers.base import Layer
from cosa_keras.layers.numerics import Shape, Tensor, masked_log_softmax


class AdditiveScore(Layer):
    """log softmax_i(w . tanh(W query + key_i)), as in CoSA-Net eq. 5 and 9.

    The caller projects the regions to `keys` [batch, regions, units], so that it can do so once
    an image, or for several attentions in one product. `query` is [batch, width].
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.query = self.linear(units, "query", use_bias=False)
        self.score = self.linear(1, "score", use_bias=False)

    def build(self, query_shape: Shape) -> None:
        self.query.build(query_shape)
        self.score.build((None, self.units))

    def call(self, query: Tensor, keys: Tensor, real: Tensor | None = None) -> Tensor:
        scores = self.score(ops.tanh(keys + ops.expand_dims(self.query(query), 1)))
        return masked_log_softmax(ops.squeeze(scores, -1), real)

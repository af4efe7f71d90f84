"""A second opinion on each common word, from the photo alone."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from keras import ops

from cosa_keras.cells.cell import standardise
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.layers.base import Layer
from cosa_keras.layers.numerics import Tensor, masked_mean

_NO_BAR = -1e9


class Veto(Layer):
    """Each of the first `words` ids has a linear score of the photo's mean region, and a bar.

    In search, a word costs as many nats as its score falls short of its bar. Of an encoder with a
    pooled vector, only that is read, since a text that stands in for a photo has nothing else.
    """

    def __init__(self, words: int, encoder: EncoderIdentity, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.words = words
        self.width = encoder.pooled_width or encoder.width
        fixed = partial(self.add_weight, initializer="zeros", trainable=False)
        self.directions = fixed((self.width, words), name="directions")
        self.bars = fixed((words,), name="bars")
        self.built = True

    def costs(self, features: Tensor, mask: Tensor, vocabulary_size: int) -> Tensor:
        """[images, vocabulary_size]."""
        mean = masked_mean(standardise(features, mask, "float32"), ops.cast(mask, "bool"))
        shortfall = ops.relu(self.bars - ops.matmul(mean[:, -self.width :], self.directions))
        return ops.pad(shortfall, ((0, 0), (0, vocabulary_size - self.words)))

    def take_over(self, other: "Veto") -> None:
        """Its scores and bars, for the words that both have. Any others stay free."""
        shared = min(self.words, other.words)
        for ours, theirs in zip(self.weights, other.get_weights(), strict=True):
            values = np.zeros(ours.shape, "float32")
            values[..., :shared] = theirs[..., :shared]
            ours.assign(values)

    def exempt(self, ids: Iterable[int]) -> None:
        self.bars.assign(np.where(np.isin(np.arange(self.words), list(ids)), _NO_BAR, self.bars))

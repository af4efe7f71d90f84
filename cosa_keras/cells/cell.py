"""The contract between a model's decoding step and everything that drives it."""

from typing import Any, NamedTuple

import keras
from keras import ops

from cosa_keras.layers.base import Layer
from cosa_keras.layers.checks import check_count, check_number, check_shape
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Shape, Tensor, widen, zero_padding
from cosa_keras.layers.randomness import Seed, dropout, fold

Tensors = dict[str, Tensor]


class Readout(NamedTuple):
    """What a cell knows before the word is chosen. Every tensor has the batch as its first axis.

    Attributes:
        words: The next word's distribution.
        attention: The weights behind it, [batch, regions].
        carry: What `advance` needs; by default, the next state.
    """

    words: Mixture
    attention: Tensor
    carry: dict[str, Any]


class Cell(Layer):
    """One decoding step. Subclass it, and training, beam search and export all work.

    `prepare` runs once an image. Then `predict` and `advance` alternate, and whoever drives the
    cell chooses the word between them. Constants and state are dicts of tensors with the batch as
    their first axis; the driver repeats, reorders and drops their rows. `seed` is an int32 [2]
    tensor in training and None otherwise: draw random numbers only from it.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the recurrent state.
        embedding_units: Width of a word's embedding; `units` by default.
        dropout: The rate after the embeddings and before the classifier.
    """

    def __init__(
        self,
        vocabulary_size: int,
        units: int = 256,
        *,
        embedding_units: int | None = None,
        dropout: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = check_count("vocabulary_size", vocabulary_size)
        self.units = check_count("units", units)
        self.embedding_units = check_count(
            "embedding_units", units if embedding_units is None else embedding_units
        )
        self.dropout = check_number("dropout", dropout, below=1)
        self.word_embedding = keras.layers.Embedding(
            self.vocabulary_size,
            self.embedding_units,
            embeddings_initializer=keras.initializers.RandomNormal(stddev=1.0),
            name="word_embedding",
            dtype=self.variable_dtype,
        )

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        """Normalised features [images, regions, width] and their mask to (constants, state)."""
        raise NotImplementedError(f"{type(self).__name__} must define `prepare`.")

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        """The readout that follows the words `previous`, int32 [batch]."""
        raise NotImplementedError(f"{type(self).__name__} must define `predict`.")

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        """The next state, once the word is chosen."""
        return readout.carry

    def start(self, features: Tensor, mask: Tensor, seed: Seed = None) -> tuple[Tensors, Tensors]:
        """`prepare`, from features as an encoder gives them.

        Encoders differ widely in scale, so each region is brought to mean 0 and variance 1.
        """
        check_shape("features", features.shape, images=None, regions=None, width=self.feature_width)
        check_shape("mask", mask.shape, images=features.shape[0], regions=features.shape[1])
        mask = ops.cast(mask, "bool")
        features = zero_padding(ops.cast(features, self.variable_dtype), mask)
        centred = features - ops.mean(features, axis=-1, keepdims=True)
        variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
        return self.prepare(centred * ops.rsqrt(variance + 1e-6), mask, seed)

    def embed(self, words: Tensor, seed: Seed) -> Tensor:
        """The words' embeddings, after ReLU and dropout."""
        return self.drop(ops.relu(widen(self.word_embedding(words))), seed, site=0)

    def drop(self, x: Tensor, seed: Seed, site: int) -> Tensor:
        """Dropout. Give each use in a step its own `site`, from 1 up."""
        return dropout(x, self.dropout, fold(seed, site))

    def build(self, features_shape: Shape) -> None:
        """Make the weights of all sublayers, by running one step."""
        check_shape("features", features_shape, images=None, regions=None, width=None)
        self.feature_width = features_shape[-1]
        words = ops.zeros((1,), "int32")
        constants, state = self.start(
            ops.zeros((1, 1, self.feature_width)), ops.ones((1, 1), "bool")
        )
        readout = self.predict(constants, state, words, None)
        self.advance(constants, readout, readout.words.choose(words))

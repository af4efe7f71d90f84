"""The contract between a model's decoding step and everything that drives it."""

from functools import partial
from typing import Any, NamedTuple

import keras
from keras import ops

from cosa_keras.arguments import check_count, check_number
from cosa_keras.errors import CosaError
from cosa_keras.layers.base import Layer
from cosa_keras.layers.checks import check_shape
from cosa_keras.layers.mixture import Mixture, Word
from cosa_keras.layers.numerics import Shape, Tensor, zero_padding
from cosa_keras.layers.randomness import Seed, dropout, fold, generator
from cosa_keras.layers.shortcuts import by_shortcut

Tensors = dict[str, Tensor]

AHEAD = "ahead"  # The key among the constants of what `Cell.read_ahead` gave.


class Readout(NamedTuple):
    """What a cell knows before the word is chosen. Every tensor has the batch as its first axis.

    Attributes:
        words: The next word's distribution.
        attention: The weights behind it, [batch, regions].
        carry: What `advance` needs; by default, the next state.
        notes: Float tensors to keep from each step for `loss_terms`. A cell that draws at random
            gives the draw's log-probability as `choice_log_prob`, for self-critical training.
    """

    words: Mixture
    attention: Tensor
    carry: dict[str, Any]
    notes: Tensors = {}  # noqa: RUF012


def standardise(features: Tensor, mask: Tensor, dtype: Any) -> Tensor:
    """Each region at mean 0 and variance 1, since encoders differ widely in scale."""
    features = zero_padding(ops.cast(features, dtype), ops.cast(mask, "bool"))
    centred = features - ops.mean(features, axis=-1, keepdims=True)
    return centred * ops.rsqrt(ops.mean(ops.square(centred), axis=-1, keepdims=True) + 1e-6)


def _layout(state: Tensors) -> Any:
    def of(x: Tensor) -> str:
        return f"{keras.backend.standardize_dtype(x.dtype)}{list(x.shape[1:])}"

    return {name: keras.tree.map_structure(of, part) for name, part in state.items()}


class Cell(Layer):
    """One decoding step. Subclass it, and training, beam search and export all work.

    `prepare` runs once an image. Then `predict` and `advance` alternate, and whoever drives the
    cell chooses the word between them. Constants and state are dicts of tensors with the batch as
    their first axis; the driver repeats, reorders and drops their rows. The state keeps the keys,
    shapes and dtypes that `prepare` gave it. `seed` is an int32 [2] tensor in training and None
    otherwise: draw only from it, by `drop` or `random_seed`. `check_cell` tests all this.

    Args:
        vocabulary_size: `len(vocabulary)`.
        units: Width of the recurrent state.
        embedding_units: Width of a word's embedding; `units` by default.
        dropout: The rate after the embeddings and before the classifier.
    """

    short_name: str  # What a recipe calls a bundled cell.
    needs_teacher = False  # Whether `loss_terms` needs the `support` in training.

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
            embeddings_initializer=keras.initializers.RandomNormal(stddev=1 / self._word_gain),
            **{**self.part("word_embedding"), "dtype": self._wide_dtype},
        )

    @property
    def _word_gain(self) -> float:
        """Embeddings are stored this much smaller than they are used, so Adam moves them faster."""
        return 1.0

    def create(self) -> None:
        """Make the sublayers. `self.feature_width` is known by now."""

    def prepare(self, features: Tensor, mask: Tensor, seed: Seed) -> tuple[Tensors, Tensors]:
        """Normalised features [images, regions, width] and their mask to (constants, state)."""
        raise NotImplementedError(f"{type(self).__name__} must define `prepare`.")

    def predict(self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed) -> Readout:
        """The readout that follows the words `previous`, int32 [batch]."""
        raise NotImplementedError(f"{type(self).__name__} must define `predict`.")

    def advance(self, constants: Tensors, readout: Readout, word: Word) -> Tensors:
        """The next state, once the word is chosen."""
        return readout.carry

    def read_ahead(
        self, constants: Tensors, state: Tensors, previous: Tensor, seed: Seed
    ) -> tuple[Tensors, Tensors] | None:
        """For given captions, the part of all steps that can be done at once, if there is one.

        `previous` is [batch, length]. The result is tensors [batch, length, ...], and the first
        state less what they make needless. `predict` then finds its step's share of them as
        `constants["ahead"]`. If no state is left, one call of `predict` takes all the steps.
        """
        return None

    def observe(self, readout: Readout, word: Word) -> Tensors:
        """What explanations and TensorBoard show of a step.

        The maps are `attention` and, optionally, `refined`: [batch, regions]. Any other entry is a
        statistic [batch], whose mean is logged.
        """
        alpha = readout.attention
        entropy = -ops.sum(alpha * ops.log(ops.maximum(alpha, 1e-30)), axis=-1)
        return {"attention": alpha, "entropy": entropy, "top_1_mass": ops.max(alpha, axis=-1)}

    def loss_terms(self, trace: Tensors, training: bool) -> Tensors:
        """Each term of the loss, summed over a caption: [captions].

        `trace` has `word_loss` and each of the readouts' `notes` as [captions, length, ...], zero
        where `real` [captions, length] is False; the regions' `mask` [captions, regions]; and,
        given a teacher, its contexts as `support` [captions, length, feature_width].
        """
        return {"word_loss": ops.sum(trace["word_loss"], axis=1)}

    def loss_weights(self) -> dict[str, float]:
        """The weight of each of `loss_terms`."""
        return {"word_loss": 1.0}

    def start(self, features: Tensor, mask: Tensor, seed: Seed = None) -> tuple[Tensors, Tensors]:
        """`prepare`, from features as an encoder gives them."""
        check_shape("features", features.shape, images=None, regions=None, width=self.feature_width)
        check_shape("mask", mask.shape, images=features.shape[0], regions=features.shape[1])
        return self.prepare(self.normalise(features, mask), ops.cast(mask, "bool"), seed)

    def normalise(self, features: Tensor, mask: Tensor) -> Tensor:
        """What `prepare` gets: each region standardised, then centred and scaled by any `adapt`."""
        return self.centre(standardise(features, mask, self._wide_dtype), mask)

    def centre(self, standardised: Tensor, mask: Tensor) -> Tensor:
        centred = self._wide(standardised) - self.feature_mean
        return zero_padding(centred * self.feature_scale, ops.cast(mask, "bool"))

    def embed(self, words: Tensor, seed: Seed) -> Tensor:
        """The words' embeddings, after ReLU and dropout."""
        if (vectors := by_shortcut(self.word_embedding, words)) is None:
            vectors = self.word_embedding(words)
        return self.drop(ops.relu(vectors), seed, site=0)

    def drop(self, x: Tensor, seed: Seed, site: int) -> Tensor:
        """Dropout. Give each use in a step its own `site`, from 1 up."""
        return dropout(x, self.dropout, fold(seed, site))

    def random_seed(self, seed: Tensor, site: int) -> keras.random.SeedGenerator:
        """The `seed` argument for one draw of `keras.random`. Sites are shared with `drop`."""
        return generator(fold(seed, site))

    def build(self, features_shape: Shape) -> None:
        """Make the weights of all sublayers, by running one step and its loss."""
        check_shape("features", features_shape, images=None, regions=None, width=None)
        self.feature_width = features_shape[-1] or 0
        fixed = partial(self.add_weight, trainable=False, autocast=False)
        self.feature_mean = fixed((self.feature_width,), "zeros", name="feature_mean")
        self.feature_scale = fixed((), "ones", name="feature_scale")
        self.create()
        words = ops.zeros((1,), "int32")
        features = ops.zeros((1, 1, self.feature_width), self._wide_dtype)
        mask = ops.ones((1, 1), "bool")
        constants, state = self.start(features, mask)
        readout = self.predict(constants, state, words, None)
        word = readout.words.choose(words)
        before, after = _layout(state), _layout(self.advance(constants, readout, word))
        if before != after:
            raise CosaError(
                f"The state of {type(self).__name__} must keep its keys, shapes and dtypes. "
                f"It began as {before}, and after one word is {after}."
            )
        notes = {**readout.notes, "log_probs": word.log_prob, "word_loss": -word.log_prob}
        trace = {name: ops.expand_dims(x, 1) for name, x in notes.items()}
        trace |= {"real": mask, "mask": mask}
        if self.needs_teacher:
            trace["support"] = features
        if unweighted := self.loss_terms(trace, False).keys() - self.loss_weights().keys():
            raise CosaError(
                f"`loss_weights` of {type(self).__name__} must have each of its `loss_terms`. "
                f"Missing: {', '.join(sorted(unweighted))}."
            )
        if not self.trainable:
            # The setter reaches stock sublayers too, but only when the value changes.
            self.trainable = True
            self.trainable = False

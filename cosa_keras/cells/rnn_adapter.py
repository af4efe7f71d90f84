"""Any cell inside a stock `keras.layers.RNN`."""

from typing import Any

import keras
from keras import ops

from cosa_keras.arguments import check_count
from cosa_keras.cells.cell import Cell
from cosa_keras.errors import CosaError
from cosa_keras.layers.base import register
from cosa_keras.layers.checks import check_shape
from cosa_keras.layers.numerics import Tensor
from cosa_keras.layers.randomness import fold
from cosa_keras.text.vocabulary import START

_SEEDS = 2**23  # Seeds ride in float32, which holds every whole number up to twice this.


class _CellHolder(keras.layers.Layer):
    def __init__(self, cell: Cell, feature_width: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        if cell.dtype_policy.name != "float32":
            raise CosaError(
                "`cell` must be in float32, because an RNN rounds its states to the compute dtype. "
                f"Received: a cell with dtype={cell.dtype_policy.name!r}."
            )
        self.cell, self.feature_width = cell, check_count("feature_width", feature_width)
        if not cell.built:
            cell.build((None, None, feature_width))
        self.built = True

    def get_config(self) -> dict[str, Any]:
        # Two holders share the cell. Keras marks an object as shared from its second
        # serialisation on, and a nested config is copied too early to be marked afterwards.
        keras.saving.serialize_keras_object(self.cell)
        cell = keras.saving.serialize_keras_object(self.cell)
        return {**super().get_config(), "cell": cell, "feature_width": self.feature_width}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "_CellHolder":
        return cls(**{**config, "cell": keras.saving.deserialize_keras_object(config["cell"])})


@register
class InitialState(_CellHolder):
    """The previous word, a seed, and then the cell's constants and state, all as float32."""

    def __init__(self, cell: Cell, feature_width: int, **kwargs: Any) -> None:
        super().__init__(cell, feature_width, **kwargs)
        self.seed_generator = keras.random.SeedGenerator()

    def call(self, features: Tensor, real: Tensor, training: bool = False) -> list[Tensor]:
        seed = keras.random.randint((2,), 0, _SEEDS, seed=self.seed_generator) if training else None
        prepared = keras.tree.flatten(self.cell.start(features, real, seed))
        column = ops.ones_like(features[:, 0, :1], "int32")
        own = [column * START, column * (ops.zeros(2, "int32") if seed is None else seed)]
        return [ops.cast(x, "float32") for x in (*own, *prepared)]


@register
class RNNAdapter(_CellHolder):
    """Makes a `Cell` a cell for `keras.layers.RNN`, with teacher forcing.

    An RNN has no constants, so they ride in its state. The input of step t is word t, as
    [batch, 1]. The output is the log-probabilities [batch, vocabulary_size] from before that word
    was seen, so the inputs are also the targets. The cell's further `loss_terms` are not applied.

    Args:
        cell: Any cell in float32.
        feature_width: Width of a region's features.

    Example:
        >>> import keras
        >>> from cosa_keras.cells import CoSACell
        >>> adapter = RNNAdapter(CoSACell(vocabulary_size=10, units=16), feature_width=8)
        >>> features, mask = keras.Input((None, 8)), keras.Input((None,), dtype="bool")
        >>> words = keras.Input((None, 1), dtype="int32")
        >>> rnn = keras.layers.RNN(adapter, return_sequences=True)
        >>> rnn(words, initial_state=adapter.initial_state(features, mask)).shape
        (None, None, 10)
    """

    def __init__(self, cell: Cell, feature_width: int, **kwargs: Any) -> None:
        super().__init__(cell, feature_width, **kwargs)
        sample = cell.start(ops.zeros((1, 1, feature_width)), ops.ones((1, 1), "bool"))
        self._layout = _Layout(sample)
        self.state_size = [1, 2, *(x.shape[-1] for x in keras.tree.flatten(sample))]
        self.output_size = cell.vocabulary_size
        self._initial_state = InitialState(cell, feature_width)

    def initial_state(self, features: Tensor, mask: Tensor, training: bool | None = None) -> Any:
        """The RNN's `initial_state`, from features [batch, regions, width] and their mask."""
        options = {} if training is None else {"training": training}
        return self._initial_state(features, mask, **options)

    def get_initial_state(self, batch_size: Tensor = None) -> None:
        raise CosaError("Call the RNN with `initial_state=adapter.initial_state(features, mask)`.")

    def call(
        self, words: Tensor, states: list[Tensor], training: bool = False
    ) -> tuple[Tensor, list[Tensor]]:
        check_shape("words", words.shape, batch=None, id=1)
        previous, seeds, *prepared = states
        constants, state = self._layout.unpack(prepared)
        # A masked row's seed stands still, so the largest is the current one.
        seed = fold(ops.cast(ops.max(seeds, axis=0), "int32"), 0) if training else None
        readout = self.cell.predict(constants, state, ops.cast(previous[:, 0], "int32"), seed)
        word = readout.words.choose(ops.cast(words[:, 0], "int32"))
        prepared = keras.tree.flatten((constants, self.cell.advance(constants, readout, word)))
        states = [ops.cast(x, "float32") for x in (words, seeds + 1, *prepared)]
        return readout.words.log_probs(), states


class _Layout:
    """The nesting and dtypes of (constants, state), which a flat float32 list forgets."""

    def __init__(self, sample: Any) -> None:
        self.dtypes = keras.tree.map_structure(
            lambda x: keras.backend.standardize_dtype(x.dtype), sample
        )

    def unpack(self, flat: list[Tensor]) -> Any:
        nested = keras.tree.pack_sequence_as(self.dtypes, flat)
        return keras.tree.map_structure(ops.cast, nested, self.dtypes)

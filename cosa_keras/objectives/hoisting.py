"""Work on a cell's weights that TensorFlow's loop would repeat at every word, done once.

Before the loop, each kernel is cast and transposed. The inputs' gradient is g @ kernel^T, which
takes a CPU several times as long if it must transpose the kernel itself.

After the loop comes the weight's gradient, as sum_t x_t^T g_t = [x_1; x_2; ...]^T [g_1; g_2; ...].
Otherwise each word would write, read and add a matrix of the weight's size. The rows [x_t, g_t]
get there as the "gradient" of a ledger: an empty matrix that the loop carries along.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from cosa_keras.cells.cell import Cell, Tensors
from cosa_keras.layers.numerics import Tensor
from cosa_keras.layers.shortcuts import lending
from cosa_keras.objectives.gradients import custom_gradient
from cosa_keras.objectives.loop import Body


class _Weight:
    """A weight's shortcut. While a step is traced, it has that step's `ledger` and `graph`."""

    ledger: Tensor
    graph: tf.Graph

    def __call__(self, inputs: Tensor) -> Tensor | None:
        # In a cell's own loop, condition or function, the ledger is out of reach.
        return self._apply(inputs) if tf.compat.v1.get_default_graph() is self.graph else None

    def _apply(self, inputs: Tensor) -> Tensor | None:
        raise NotImplementedError

    def _open(
        self, weight: Tensor, width: int, dtype: Any, settle: Callable[[Tensor], Tensor]
    ) -> None:
        """`settle` makes the weight's gradient from all the ledger's rows."""

        @custom_gradient
        def empty(weight: Tensor) -> Any:
            nothing = tf.zeros((0, width), dtype)
            return tf.compat.v1.placeholder_with_default(nothing, (None, width)), settle

        self.ledger = empty(weight)


class _Kernel(_Weight):
    def __init__(self, variable: keras.Variable, dtype: str) -> None:
        self.exact = exact = tf.convert_to_tensor(variable.value)
        self.kernel = tf.stop_gradient(tf.cast(exact, dtype))
        self.transposed = tf.transpose(self.kernel)
        sides = list(exact.shape)
        self._open(exact, sum(sides), dtype, lambda rows: self._share(*tf.split(rows, sides, 1)))

    def _share(self, rows: Tensor, upstream: Tensor) -> Tensor:
        return tf.cast(tf.matmul(rows, upstream, transpose_a=True), self.exact.dtype)

    def _apply(self, inputs: Tensor) -> Tensor | None:
        if inputs.dtype != self.kernel.dtype:  # A layer whose policy is not its cell's.
            return None

        @custom_gradient
        def later(rows: Tensor, kernel: Tensor, transposed: Tensor, ledger: Tensor) -> Any:
            def gradient(upstream: Tensor, entries: Tensor) -> Any:
                entries = tf.concat([tf.concat([rows, upstream], 1), entries], 0)
                return tf.matmul(upstream, transposed), None, None, entries

            return (tf.matmul(rows, kernel), tf.identity(ledger)), gradient

        @custom_gradient
        def at_once(rows: Tensor, kernel: Tensor, transposed: Tensor, exact: Tensor) -> Any:
            def gradient(upstream: Tensor) -> Any:
                return tf.matmul(upstream, transposed), None, None, self._share(rows, upstream)

            return tf.matmul(rows, kernel), gradient

        operands = tf.reshape(inputs, (-1, inputs.shape[-1])), self.kernel, self.transposed
        if len(inputs.shape) > 2:  # With many rows a caption, keeping them costs more than adding.
            return at_once(*operands, self.exact)
        product, self.ledger = later(*operands, self.ledger)
        return product


class _Embeddings(_Weight):
    """Its ledger's rows are [id, g]. A float32 holds every id up to 2^24."""

    def __init__(self, layer: keras.layers.Embedding) -> None:
        # Outside its own layer's call, Keras hands out a weight in the model's half precision.
        exact = layer(tf.range(layer.input_dim))
        self.table, (count, width) = tf.stop_gradient(exact), exact.shape

        def settle(rows: Tensor) -> Tensor:
            return tf.math.unsorted_segment_sum(rows[:, 1:], tf.cast(rows[:, 0], "int32"), count)

        self._open(exact, 1 + width, exact.dtype, settle)

    def _apply(self, inputs: Tensor) -> Tensor | None:
        if len(inputs.shape) != 1 or not tf.as_dtype(inputs.dtype).is_integer:
            return None

        @custom_gradient
        def look_up(table: Tensor, ledger: Tensor) -> Any:
            def gradient(upstream: Tensor, entries: Tensor) -> Any:
                ids = tf.cast(inputs, upstream.dtype)[:, None]
                return None, tf.concat([tf.concat([ids, upstream], 1), entries], 0)

            return (tf.gather(table, inputs), tf.identity(ledger)), gradient

        vectors, self.ledger = look_up(self.table, self.ledger)
        return vectors


def _is_plain(layer: keras.layers.Layer) -> bool:
    """A cell may have frozen its embedding, given it LoRA, or put another layer in its place."""
    names = [weight.name for weight in layer.trainable_weights]
    stock = type(layer) is keras.layers.Embedding and layer.compute_dtype == layer.variable_dtype
    return stock and names == ["embeddings"]


def hoisted(cell: Cell, body: Body, carry: Any) -> tuple[Body, tuple[Any, list[Tensor]]]:
    """A loop's `body` and first `carry`, as the pair of that carry and the ledgers."""
    weights: dict[int, _Weight] = {
        id(x): _Kernel(x, cell.compute_dtype)
        for x in cell.trainable_weights
        if x.name == "kernel" and x.ndim == 2
    }
    if _is_plain(layer := cell.word_embedding):
        weights[id(layer)] = _Embeddings(layer)

    def step(t: Tensor, pair: tuple[Any, list[Tensor]]) -> tuple[Any, Tensors]:
        for weight, ledger in zip(weights.values(), pair[1], strict=True):
            weight.ledger, weight.graph = ledger, tf.compat.v1.get_default_graph()
        with lending(weights):
            carry, outputs = body(t, pair[0])
        return (carry, [weight.ledger for weight in weights.values()]), outputs

    return step, (carry, [weight.ledger for weight in weights.values()])

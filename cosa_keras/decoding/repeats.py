"""What it costs a caption to say a word again.

`said` [rows, max_length] holds, among padding, each word that would cost, once.
"""

from collections.abc import Sequence

from keras import ops

from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import FIRST_WORD, PAD


def repeat_costs(said: Tensor, size: int, penalty: float | Tensor) -> Tensor:
    """[rows, size]. Scattering spares a comparison of every word with each one said."""
    rows = ops.shape(said)[0]
    dues = ops.reshape(ops.cast(ops.not_equal(said, PAD), "float32") * penalty, (-1,))
    places = ops.reshape(ops.arange(rows, dtype="int32")[:, None] * size + said, (-1, 1))
    return ops.reshape(ops.scatter(places, dues, (rows * size,)), (rows, size))


def noted(said: Tensor, step: Tensor, ids: Tensor, free: Sequence[int]) -> Tensor:
    ids = ops.expand_dims(ids, 1)
    exempt = ops.array([[*range(FIRST_WORD), *free]], "int32")
    old, small = (ops.any(ops.equal(x, ids), axis=1, keepdims=True) for x in (said, exempt))
    due = ops.logical_not(ops.logical_or(old, small))
    here = ops.equal(ops.arange(ops.shape(said)[1], dtype="int32"), step)
    return ops.where(ops.logical_and(here, due), ids, said)

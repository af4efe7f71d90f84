"""What it costs a caption to say a word again.

`said` [rows, max_length] holds, among padding, each word that would cost, once.
"""

from keras import ops

from cosa_keras.decoding.options import COMMON_WORDS
from cosa_keras.layers.numerics import Tensor
from cosa_keras.text.vocabulary import FIRST_WORD, PAD


def repeat_costs(said: Tensor, size: int, penalty: float | Tensor) -> Tensor:
    """[rows, size]. Scattering spares a comparison of every word with each one said."""
    rows = ops.shape(said)[0]
    dues = ops.reshape(ops.cast(ops.not_equal(said, PAD), "float32") * penalty, (-1,))
    places = ops.reshape(ops.arange(rows, dtype="int32")[:, None] * size + said, (-1, 1))
    return ops.reshape(ops.scatter(places, dues, (rows * size,)), (rows, size))


def noted(said: Tensor, step: Tensor, ids: Tensor) -> Tensor:
    ids = ops.expand_dims(ids, 1)
    new = ops.logical_not(ops.any(ops.equal(said, ids), axis=1, keepdims=True))
    due = ops.logical_and(new, ids >= FIRST_WORD + COMMON_WORDS)
    here = ops.equal(ops.arange(ops.shape(said)[1], dtype="int32"), step)
    return ops.where(ops.logical_and(here, due), ids, said)

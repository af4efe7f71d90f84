"""The frozen model whose contexts are a student's support."""

from keras import ops

from cosa_keras.cells.cell import Cell, Tensors
from cosa_keras.layers.numerics import Tensor, take_rows
from cosa_keras.objectives.unroll import normalised, unroll
from cosa_keras.text.vocabulary import Vocabulary


class Teacher:
    """No Keras object, so the student neither trains nor saves the weights in it.

    Args:
        cell: The teacher's trained cell.
        vocabulary: The teacher's words.
        spoken: The student's words, in whose ids the batches come.
    """

    def __init__(self, cell: Cell, vocabulary: Vocabulary, spoken: Vocabulary) -> None:
        self.cell = cell
        self._ids = vocabulary.ids_of(spoken)

    def support(self, batch: Tensors, drop_finished: bool) -> Tensor:
        """z_t, [captions, length, width]: the features under the teacher's attention."""
        words = ops.take(ops.array(self._ids, "int32"), batch["words"])
        attention = unroll(
            self.cell,
            {**batch, "words": words},
            lambda readout, _: {"attention": readout.attention},
            drop_finished=drop_finished,
        )["attention"]
        features = normalised(self.cell, batch)
        return ops.stop_gradient(ops.matmul(attention, take_rows(features, batch["image"])))

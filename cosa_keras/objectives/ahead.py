"""Given captions, for a cell that can read them ahead."""

from collections.abc import Callable

import keras
from keras import ops

from cosa_keras.cells.cell import AHEAD, Cell, Readout, Tensors
from cosa_keras.layers.numerics import Tensor, take_rows
from cosa_keras.layers.randomness import Seed, fold
from cosa_keras.text.vocabulary import PAD, START


def read_ahead(
    cell: Cell, constants: Tensors, state: Tensors, words: Tensor, seed: Seed
) -> tuple[Tensors, Tensors]:
    """The constants with all steps' `AHEAD`, if the cell has any, and the state that is left."""
    read = cell.read_ahead(constants, state, _previous(words), fold(seed, -1))
    return (constants, state) if read is None else (constants | {AHEAD: read[0]}, read[1])


def at_step(constants: Tensors, step: int | Tensor) -> Tensors:
    if AHEAD not in constants:
        return constants
    own = keras.tree.map_structure(lambda x: ops.take(x, step, axis=1), constants[AHEAD])
    return constants | {AHEAD: own}


def at_once(
    cell: Cell,
    constants: Tensors,
    words: Tensor,
    length: int | Tensor,
    record: Callable[[Readout, Tensor], Tensors],
    drop_padding: bool,
    seed: Seed,
) -> Tensors:
    """Each word of each caption as a row of one step. Gives [captions, length, ...]."""
    captions, width = ops.shape(words)
    places = ops.arange(captions * width, dtype="int32")

    def flat(x: Tensor) -> Tensor:
        return ops.take(ops.reshape(x, (-1, *ops.shape(x)[2:])), places, axis=0)

    if drop_padding:  # A first word stays, so that there is a row even if all captions are empty.
        needed = ops.logical_or(ops.not_equal(flat(words), PAD), ops.equal(places % width, 0))
        places = ops.cast(ops.nonzero(needed)[0], "int32")
    own = take_rows({name: x for name, x in constants.items() if name != AHEAD}, places // width)
    own[AHEAD] = keras.tree.map_structure(flat, constants[AHEAD])
    readout = cell.predict(own, {}, flat(_previous(words)), fold(seed, 1))
    where = ops.stack([places // width, places % width], axis=1)
    return {
        name: ops.scatter(where, x, (captions, length, *ops.shape(x)[1:]))
        for name, x in record(readout, flat(words)).items()
    }


def _previous(words: Tensor) -> Tensor:
    return ops.pad(words[:, :-1], ((0, 0), (1, 0)), constant_values=START)

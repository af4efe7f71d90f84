"""One decoding step of each model."""

from cosa_keras.cells.anet import ANetCell
from cosa_keras.cells.cell import Cell, Readout
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.cells.cosa_full import CoSAFullCell
from cosa_keras.cells.rnn_adapter import RNNAdapter
from cosa_keras.cells.sat import SATCell
from cosa_keras.cells.sat_hard import HardSATCell
from cosa_keras.cells.sat_key_value import KeyValueCell, SupportiveCell
from cosa_keras.cells.transformer import TransformerCell
from cosa_keras.cells.updown import UpDownCell
from cosa_keras.layers.mixture import Mixture

__all__ = [
    "ANetCell",
    "Cell",
    "CoSACell",
    "CoSAFullCell",
    "HardSATCell",
    "KeyValueCell",
    "Mixture",
    "RNNAdapter",
    "Readout",
    "SATCell",
    "SupportiveCell",
    "TransformerCell",
    "UpDownCell",
]

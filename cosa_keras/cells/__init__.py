"""One decoding step of each model."""

from cosa_keras.cells.cell import Cell, Readout
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.layers.mixture import Mixture

__all__ = ["Cell", "CoSACell", "Mixture", "Readout"]

"""The cells that a recipe can name as its `cell.type`."""

from cosa_keras.cells.cell import Cell
from cosa_keras.cells.cosa import CoSACell

CELLS: dict[str, type[Cell]] = {"cosa": CoSACell}

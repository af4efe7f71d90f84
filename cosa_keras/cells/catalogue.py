"""The cells that a recipe can name as its `cell.type`."""

from typing import Any

from cosa_keras.cells.anet import ANetCell
from cosa_keras.cells.attending import AttendingCell
from cosa_keras.cells.cell import Cell
from cosa_keras.cells.cosa import CoSACell
from cosa_keras.cells.cosa_full import CoSAFullCell
from cosa_keras.cells.sat import SATCell
from cosa_keras.cells.sat_hard import HardSATCell
from cosa_keras.cells.sat_key_value import KeyValueCell, SupportiveCell
from cosa_keras.cells.updown import UpDownCell

CELLS: dict[str, type[Cell]] = {
    "cosa": CoSACell,
    "updown": UpDownCell,
    "sat": SATCell,
    "sat-hard": HardSATCell,
    "sat-kv": KeyValueCell,
    "sat-kvsa": SupportiveCell,
    "anet": ANetCell,
    "cosa-full": CoSAFullCell,
}


def teacher_settings(student: dict[str, Any]) -> dict[str, Any]:
    """A recipe's `cell` for the teacher of this one: soft SAT at the same sizes."""
    shared = {name: student[name] for name in AttendingCell.arguments() if name in student}
    return {"type": "sat", **shared}


def type_of(cell: Cell) -> str:
    """What a recipe calls that cell."""
    names = {kind: name for name, kind in CELLS.items()}
    return names.get(type(cell), type(cell).__name__)

"""Finding a cell by what a recipe or a model file calls it. No name ever causes an import."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cosa_keras.cells.attending import AttendingCell
from cosa_keras.cells.cell import Cell
from cosa_keras.errors import CosaError


def bundled_cells() -> dict[str, type[Cell]]:
    """The cells of this folder that have a `short_name`, by that name."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return {type_of(kind): kind for kind in _subclasses(Cell) if "." not in type_of(kind)}


def type_of(kind: type[Cell]) -> str:
    """What a recipe calls that cell: `MODULE.Class`, unless it is bundled."""
    short = vars(kind).get("short_name") if kind.__module__.startswith(f"{__package__}.") else None
    return short or f"{kind.__module__}.{kind.__name__}"


def cell_named(name: str) -> type[Cell]:
    """A bundled cell's short name, or `MODULE.Class` of a module that is imported."""
    module, _, attribute = name.rpartition(".")
    if not module:
        if name not in (known := bundled_cells()):
            raise CosaError(
                f"`cell.type` must be one of {', '.join(sorted(known))}, or MODULE.Class for a "
                f"cell of your own. Received: {name!r}."
            )
        return known[name]
    found = getattr(sys.modules.get(module), "__dict__", {}).get(attribute)
    if isinstance(found, type) and issubclass(found, Cell):
        return found
    # A script's cell is `__main__`'s, until that script is imported under its own name.
    alike = [x for x in _subclasses(Cell) if x.__name__ == attribute]
    homes = {x.__module__: x for x in alike if module in (x.__module__, "__main__")}
    if len(homes) > 1:
        raise CosaError(f"The cell {name} could be that of {' or '.join(homes)}. Import only one.")
    if homes:
        return homes.popitem()[1]
    if module in sys.modules and module != "__main__":
        raise CosaError(f"{name} is not a subclass of cosa_keras.cells.Cell.")
    flag = "MODULE" if module == "__main__" else module
    raise CosaError(
        f"The cell {name} is not imported. Pass --import {flag}, or in Python import it first."
    )


def teacher_settings(student: dict[str, Any]) -> dict[str, Any]:
    """A recipe's `cell` for the teacher of this one: soft SAT at the same sizes."""
    shared = {name: student[name] for name in AttendingCell.arguments() if name in student}
    return {"type": "sat", **shared}


def _subclasses(kind: type[Cell]) -> Iterator[type[Cell]]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)

"""From settings to a checked recipe."""

from collections.abc import Sequence
from typing import Any

from pydantic import create_model

from cosa_keras.cells.catalogue import CELLS, teacher_settings
from cosa_keras.errors import CosaError, check_format
from cosa_keras.training.recipes.reading import nested, overlaid, read_request
from cosa_keras.training.recipes.schema import (
    FORMAT_VERSION,
    Recipe,
    Section,
    Settings,
    flatten,
    validated,
)


def load_recipe(name: str, changes: Sequence[str] = ()) -> Recipe:
    """A bundled recipe or a YAML file, with `key=value` changes."""
    request = read_request(name, changes)
    return resolved(overlaid(request.settings, request.changes), name)


def teacher_recipe(student: Recipe) -> Recipe:
    """The student's first stage, for the teacher's cell."""
    settings = student.model_dump(exclude={"self_critical", "fine_tune"})
    return resolved(flatten({**settings, "cell": teacher_settings(student.cell)}), "of the teacher")


def resolved(flat: Settings, name: str) -> Recipe:
    """These settings, checked, with the defaults of all others. `name` is for messages."""
    settings = nested(flat)
    check_format(f"The recipe {name}", settings.get("format", FORMAT_VERSION), FORMAT_VERSION)
    cell = settings.get("cell", {})
    kind = cell.get("type", "cosa") if isinstance(cell, dict) else None
    if not isinstance(kind, str) or kind not in CELLS:
        raise CosaError(
            f"Recipe {name}: `cell.type` must be one of {', '.join(CELLS)}. Received: {cell!r}."
        )
    schema = create_model("Recipe", __base__=Section, **_fields(kind))
    return Recipe(**validated(schema, {**settings, "cell": cell}, name).model_dump())


def _fields(kind: str) -> dict[str, Any]:
    """The recipe's fields, with those of `cell` taken from that cell's constructor."""
    arguments: dict[str, Any] = {
        name: (argument.annotation, argument.default)
        for name, argument in CELLS[kind].arguments().items()
        if name != "vocabulary_size"
    }
    cell = create_model("Cell", __base__=Section, type=(str, kind), **arguments)
    fields = {name: (field.annotation, field) for name, field in Recipe.model_fields.items()}
    return {**fields, "cell": (cell, cell())}

"""From settings to a checked recipe, whose `cell` has the keys of that cell's constructor."""

from collections.abc import Sequence
from inspect import Parameter
from typing import Any

from pydantic import create_model

from cosa_keras.cells.catalogue import cell_named, teacher_settings, type_of
from cosa_keras.cells.cell import Cell
from cosa_keras.errors import CosaError, check_format
from cosa_keras.training.recipes.reading import Request, nested, overlaid, read_request
from cosa_keras.training.recipes.schema import (
    FORMAT_VERSION,
    Recipe,
    Section,
    Settings,
    flatten,
    validated,
)

_GIVEN_ELSEWHERE = ("vocabulary_size", "name", "dtype", "trainable")
_WRITABLE = (type(None), bool, int, float, str, list, tuple, dict)


def load_recipe(name: str, changes: Sequence[str] = ()) -> Recipe:
    """A bundled recipe or a YAML file, with `key=value` changes."""
    request = read_request(name, changes)
    return granted(request, request.settings)


def granted(request: Request, settings: Settings) -> Recipe:
    """The request's changes over `settings`. Another cell drops the old one's keys."""
    flat, said = overlaid(settings, request.changes), request.said
    if "cell.type" in said:
        taken = {f"cell.{name}" for name in cell_keys(_kind(flat, request.name))} | said.keys()
        flat = {key: x for key, x in flat.items() if key in taken or not key.startswith("cell.")}
    return resolved(flat, request.name)


def not_for_teacher(fine_tune: bool) -> set[str]:
    """The student's own keys. A fine-tune averages to keep a starting model, which it alone has."""
    return {"cell", "self_critical", "fine_tune", "veto", *["average_epochs"] * fine_tune}


def teacher_recipe(student: Recipe) -> Recipe:
    """The student's first stage, for the teacher's cell."""
    settings = student.model_dump(exclude=not_for_teacher(student.fine_tune))
    return resolved(flatten({**settings, "cell": teacher_settings(student.cell)}), "of the teacher")


def resolved(flat: Settings, name: str) -> Recipe:
    """These settings, checked, with the defaults of all others. `name` is for messages."""
    check_format(f"The recipe {name}", flat.get("format", FORMAT_VERSION), FORMAT_VERSION)
    kind = _kind(flat, name)
    settings = nested(overlaid({"cell.type": None}, flat) | {"cell.type": type_of(kind)})
    keys: dict[str, Any] = {key: _field(x) for key, x in cell_keys(kind).items()}
    cell = create_model("Cell", __base__=Section, __module__=kind.__module__, type=str, **keys)
    schema = create_model("Recipe", __base__=Recipe, cell=cell)
    return Recipe(**validated(schema, settings, name).model_dump())


def cell_keys(kind: type[Cell]) -> dict[str, Parameter]:
    """The constructor's arguments that YAML can give."""
    return {
        name: argument
        for name, argument in kind.arguments().items()
        if name not in _GIVEN_ELSEWHERE
        and (argument.default is Parameter.empty or isinstance(argument.default, _WRITABLE))
    }


def _kind(flat: Settings, name: str) -> type[Cell]:
    kind = flat.get("cell.type", "cosa")
    try:
        return kind if isinstance(kind, type) and issubclass(kind, Cell) else cell_named(str(kind))
    except CosaError as error:
        raise CosaError(f"Recipe {name}: {error}") from None


def _field(argument: Parameter) -> tuple[Any, Any]:
    """With no annotation, the default says what kind of value it takes."""
    default = ... if argument.default is Parameter.empty else argument.default
    if argument.annotation is not Parameter.empty:
        return argument.annotation, default
    if default is None or default is ...:
        return Any, default
    return int | float if type(default) is int else type(default), default

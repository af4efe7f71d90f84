"""From settings to a checked recipe."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, create_model

from cosa_keras.cells.catalogue import CELLS, teacher_settings
from cosa_keras.errors import CosaError, check_format
from cosa_keras.training.recipes.reading import Settings, flatten, nested, overlaid, read_request
from cosa_keras.training.recipes.schema import FORMAT_VERSION, Recipe, Section

Schema = TypeVar("Schema", bound=BaseModel)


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
    return Recipe(**_validated(schema, {**settings, "cell": cell}, name).model_dump())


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


def _validated(schema: type[Schema], settings: Settings, name: str) -> Schema:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        hint = _nearest(key, flatten(schema().model_dump()))
        raise CosaError(f"Recipe {name}: there is no key `{key}`. {hint}")
    raise CosaError(f"Recipe {name}: `{key}`: {problem['msg']}. Received: {problem['input']!r}.")


def _nearest(wrong: str, keys: Iterable[str]) -> str:
    """Suggest a key by its whole name or its last part, as `cell.units` for `unit`."""
    names = {"learning_rate": "lr"}
    for key in keys:
        names = {key.rpartition(".")[2]: key, **names, key: key}
    return f"Did you mean `{names[difflib.get_close_matches(wrong, names, 1, cutoff=0)[0]]}`?"

"""Recipes from YAML files and `--set` options."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError, create_model

from cosa_keras.cells.catalogue import CELLS, teacher_settings
from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import read_text
from cosa_keras.training.recipe import FORMAT_VERSION, Recipe, Section

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel; beside it in a checkout.
BUNDLED = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"

Settings = dict[str, Any]
Schema = TypeVar("Schema", bound=BaseModel)


def bundled_names() -> list[str]:
    """Such as `cosa`, `paper/cosa`, and `shared/laptop`, which is only there to be extended."""
    paths = (path.relative_to(BUNDLED) for path in BUNDLED.rglob("*.yaml"))
    return sorted(path.with_suffix("").as_posix() for path in paths)


def load_recipe(name: str, overrides: Sequence[str] = (), given: Settings | None = None) -> Recipe:
    """A bundled recipe or a YAML file, then the `given` settings, then `key=value` overrides."""
    settings = _merged(_read(_locate(name, Path()), ()), given or {})
    for override in overrides:
        settings = _merged(settings, _parse_override(override))
    check_format(f"The recipe {name}", settings.get("format", FORMAT_VERSION), FORMAT_VERSION)
    return _resolved(settings, name)


def teacher_recipe(student: Recipe) -> Recipe:
    """The student's first stage, for the teacher's cell."""
    cell = teacher_settings(student.cell)
    return _resolved({**student.model_dump(exclude={"self_critical"}), "cell": cell}, cell["type"])


def _resolved(settings: Settings, name: str) -> Recipe:
    cell = settings.get("cell", {})
    kind = cell.get("type", "cosa") if isinstance(cell, dict) else None
    if not isinstance(kind, str) or kind not in CELLS:
        raise CosaError(
            f"Recipe {name}: `cell.type` must be one of {', '.join(CELLS)}. Received: {cell!r}."
        )
    schema = create_model("Recipe", __base__=Section, **_fields(kind))
    return Recipe(**_validated(schema, {**settings, "cell": cell}, name).model_dump())


def flatten(settings: Settings, prefix: str = "") -> Settings:
    """Nested settings by their dotted keys."""
    flat: Settings = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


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


def _locate(name: str, folder: Path) -> Path:
    if name in bundled_names():
        return BUNDLED / f"{name}.yaml"
    if (folder / name).is_file():
        return folder / name
    plain = ", ".join(known for known in bundled_names() if "/" not in known)
    raise CosaError(
        f"The recipe '{name}' is neither a file nor one of: {plain}. "
        "The papers' own settings are paper/cosa, paper/anet and so on."
    )


def _read(path: Path, extenders: tuple[Path, ...]) -> Settings:
    if path.resolve() in extenders:
        raise CosaError(f"The recipe {path} extends itself.")
    settings = _parse_yaml(read_text(path), str(path))
    if not isinstance(settings, dict):
        raise CosaError(f"{path}: expected lines of `key: value`.")
    parents = settings.pop("extends", [])
    inherited: Settings = {}
    for parent in parents if isinstance(parents, list) else [parents]:
        if parent is None:
            raise CosaError(f"{path}: `extends` is empty. Name a recipe, or remove the line.")
        more = _read(_locate(str(parent), path.parent), (*extenders, path.resolve()))
        inherited = _merged(inherited, more)
    for key, value in settings.items():
        inherited = _merged(inherited, _nested(str(key), value))
    return inherited


def _parse_override(override: str) -> Settings:
    key, equals, value = override.partition("=")
    if not equals:
        raise CosaError(f"--set takes key=value, such as epochs=2. Received: {override!r}.")
    return _nested(key.strip(), _parse_yaml(value, f"--set {override}"))


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise CosaError(
            f"{source}{line}: not valid YAML ({getattr(error, 'problem', error)})."
        ) from None


def _nested(key: str, value: Any) -> Settings:
    first, dot, rest = key.partition(".")
    return {first: _nested(rest, value) if dot else value}


def _merged(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both else value
    return merged

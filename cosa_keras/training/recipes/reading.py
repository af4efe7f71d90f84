"""YAML files and `--set` options to settings, with a note of who said what. It needs no Keras."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from cosa_keras.errors import CosaError
from cosa_keras.files import read_text, shipped
from cosa_keras.training.recipes.schema import Recipe, Settings, flatten, validated

BUNDLED = shipped("recipes")
_DEEPEST = 6


@dataclass(frozen=True)
class Request:
    """What was asked for, by dotted keys.

    Attributes:
        name: The recipe, as it was named.
        settings: Those of its files.
        own: The keys among them that the user's files set, and no bundled recipe.
        bundled: The bundled recipes that the user named.
        changes: Those of `--set`.
    """

    name: str
    settings: Settings
    own: frozenset[str]
    bundled: tuple[str, ...]
    changes: Settings

    @property
    def said(self) -> Settings:
        """All that is the user's own word."""
        return {key: x for key, x in self.settings.items() if key in self.own} | self.changes

    def get(self, key: str, default: Any = None) -> Any:
        return (self.settings | self.changes).get(key, default)

    def changing(self, **changes: Any) -> "Request":
        return replace(self, changes=overlaid(self.changes, changes))

    def without_cell(self) -> Recipe:
        """All other keys, checked. Those of a cell would need Keras."""
        flat = overlaid(self.settings, self.changes)
        return validated(Recipe, nested(flat) | {"cell": {}}, self.name)


def bundled_names() -> list[str]:
    """Such as `cosa`, `paper/cosa`, and `shared/laptop`, which is only there to be extended."""
    paths = (path.relative_to(BUNDLED) for path in BUNDLED.rglob("*.yaml"))
    return sorted(path.with_suffix("").as_posix() for path in paths)


def read_request(name: str, changes: Sequence[str] | Mapping[str, Any] = ()) -> Request:
    """A bundled recipe or a YAML file, and changes to it: `key=value` texts, or a mapping."""
    settings: Settings = {}
    own: set[str] = set()
    bundled = []
    for source, more in _layers(name, Path(), ()):
        settings = overlaid(settings, more)
        own = own - more.keys() if source else own | more.keys()
        bundled += [source] if source else []
    changes = [changes] if isinstance(changes, str) else changes
    given = [changes] if isinstance(changes, Mapping) else map(_parse_change, changes)
    return Request(name, settings, frozenset(own), tuple(bundled), overlaid(*map(flatten, given)))


def nested(flat: Settings) -> Settings:
    settings: Settings = {}
    for key, value in flat.items():
        *path, last = key.split(".")
        section = settings
        for name in path:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        section[last] = value
    return settings


def overlaid(*layers: Settings) -> Settings:
    """Flat settings, each layer over the one before. A key stands where it was last set."""
    merged: Settings = {}
    for layer in layers:
        merged = {key: x for key, x in merged.items() if key not in layer} | layer
    return merged


def _layers(name: str, folder: Path, extenders: tuple[Path, ...]) -> Iterator[tuple[str, Settings]]:
    """Each of the user's files after those that it extends, and each bundled recipe whole."""
    if name in bundled_names():
        yield name, overlaid(*(x for _, x in _of_file(BUNDLED / f"{name}.yaml", extenders)))
    elif (folder / name).is_file():
        yield from _of_file(folder / name, extenders)
    else:
        plain = ", ".join(known for known in bundled_names() if "/" not in known)
        raise CosaError(
            f"The recipe '{name}' is neither a file nor one of: {plain}. "
            "The papers' own settings are paper/cosa, paper/anet and so on."
        )


def _of_file(path: Path, extenders: tuple[Path, ...]) -> Iterator[tuple[str, Settings]]:
    if path.resolve() in extenders:
        raise CosaError(f"The recipe {path} extends itself.")
    settings = _parse_yaml(read_text(path), str(path))
    if not isinstance(settings, dict):
        raise CosaError(f"{path}: expected lines of `key: value`.")
    parents = settings.pop("extends", [])
    for parent in parents if isinstance(parents, list) else [parents]:
        if parent is None:
            raise CosaError(f"{path}: `extends` is empty. Name a recipe, or remove the line.")
        yield from _layers(str(parent), path.parent, (*extenders, path.resolve()))
    yield "", flatten(settings)


def _parse_change(change: str) -> Settings:
    key, equals, value = change.partition("=")
    if not equals:
        raise CosaError(f"--set takes key=value, such as epochs=2. Received: {change!r}.")
    return {key.strip(): _parse_yaml(value, f"--set {change}")}


def _parse_yaml(text: str, source: str) -> Any:
    try:
        _refuse_repeats(yaml.compose(text, yaml.SafeLoader), source, "", {})
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise CosaError(
            f"{source}{line}: not valid YAML ({getattr(error, 'problem', error)})."
        ) from None
    except RecursionError:
        raise CosaError(f"{source}: the settings are nested too deeply.") from None


def _refuse_repeats(node: yaml.Node | None, source: str, prefix: str, seen: dict[str, int]) -> None:
    """YAML would keep the last. `cell.k` and a `k` under `cell` are the same key too."""
    if prefix.count(".") > _DEEPEST:
        raise RecursionError
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        name, line = f"{prefix}{key.value}", key.start_mark.line + 1
        if name in seen:
            raise CosaError(
                f"{source}, line {line}: `{name}` is already set in line {seen[name]}. Keep one."
            )
        seen[name] = line
        _refuse_repeats(value, source, f"{name}.", seen)

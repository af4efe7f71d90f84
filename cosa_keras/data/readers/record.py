"""What every reader gives."""

from typing import Any, NamedTuple

from cosa_keras.errors import CosaError

_KINDS = {str: "text", int: "a whole number", list: "a list"}


class Record(NamedTuple):
    """A photo as its annotation file has it. `split` is None where the file doesn't say."""

    id: int | str
    name: str
    captions: list[str]
    split: str | None = None


def field(entry: object, key: str, kinds: tuple[type, ...], where: str) -> Any:
    """A required value of a JSON object."""
    if not isinstance(entry, dict) or key not in entry:
        raise CosaError(f"{where} has no `{key}`.")
    if type(entry[key]) not in kinds:
        expected = " or ".join(_KINDS[kind] for kind in kinds)
        raise CosaError(f"{where}: `{key}` must be {expected}. Received: {entry[key]!r:.60}.")
    return entry[key]

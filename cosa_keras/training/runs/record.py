"""`run.json`: what a run was started with."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import read_json
from cosa_keras.version import __version__

FORMAT_VERSION = 2


class Asked(BaseModel):
    """The `bundled` recipes that the user named, the `keys` that they set, and their `--from`."""

    bundled: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    start: str | None = None


class Record(BaseModel):
    """`data` has a fingerprint of each input. With `float32`, the run reads exact features only.

    Version 1 lacks `recipe` and `asked`, and knew no other features.
    """

    format: int = FORMAT_VERSION
    seed: int
    data: dict[str, str]
    versions: dict[str, str]
    recipe: dict[str, Any] | None = None
    asked: Asked | None = None
    float32: bool = True


def read_record(file: Path) -> Record | None:
    """None if the file is missing, or is not a run's."""
    try:
        fields = read_json(file)
        ours = "cosa-keras" in fields["versions"]
    except (CosaError, LookupError, TypeError):
        return None
    if not ours:
        return None
    check_format(file.parent, fields.get("format"), FORMAT_VERSION)
    try:
        return Record.model_validate(fields)
    except ValidationError:
        raise CosaError(f"{file} is damaged. Choose another --out.") from None


def library_versions() -> dict[str, str]:
    versions = {name: version(name) for name in ("keras", "tensorflow", "numpy")}
    return versions | {"python": platform.python_version(), "cosa-keras": __version__}

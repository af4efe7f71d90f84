"""The folder of a served model: its numbered versions, and the files that serve them."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.files import shipped
from cosa_keras.outputs import Output, check_outputs, scratch

# The settings in `savedmodels/` are for the folder above the model's.
_ONE_LEVEL_DOWN = {
    ".:/models:": ".:/models/captioner:",
    "=/models/": "=/models/captioner/",
    "is /models inside": "is /models/captioner inside",
}

FORMATS = ("savedmodel", "litert")
LITERT_WRITER = "cosa export --format litert"

log = logging.getLogger(__name__)


@dataclass
class Version:
    path: Path


def check_folder(root: Path) -> None:
    """A server takes each numbered folder there for a version."""
    if os.path.lexists(root) and not root.is_dir():
        raise CosaError(f"{root} is not a folder. Name the folder to export to.")
    if (root / "saved_model.pb").exists():
        raise CosaError(f"{root} is a version of an export. Name the folder that holds it.")
    for path in _numbered(root):
        if not (path / "saved_model.pb").exists() and (not path.is_dir() or any(path.iterdir())):
            raise CosaError(
                f"{path} is not an export, but a server would take it for one. "
                "Choose another folder."
            )


@contextmanager
def new_version(root: Path) -> Iterator[Version]:
    """A hidden folder to fill, which then gets the next number: a server must find it whole."""
    with scratch(root) as hidden:
        yield (version := Version(hidden / "model"))
        _write_settings(root)
        version.path = _publish(version.path, root)


def litert_outputs(root: Path) -> list[Output]:
    """The encoder, the model and the card of a LiteRT export, if they may be written."""
    names = ("encoder.tflite", "model.tflite", "card.json")
    check_outputs(outputs := [Output(root / name, LITERT_WRITER) for name in names])
    return outputs


def offer(path: Path, writer: str, text: str) -> None:
    """Write a file that is there to be edited, unless it has been."""
    try:
        Output(path, writer).write_text(text)
    except CosaError:
        log.info("%s is yours, and stays as it is.", path)


def _write_settings(root: Path) -> None:
    for name in ("compose.yaml", "models.config", "batching.config"):
        text = (shipped("savedmodels") / name).read_text()
        for above, here in _ONE_LEVEL_DOWN.items():
            text = text.replace(above, here)
        offer(root / name, "cosa export", text)


def _numbered(root: Path) -> list[Path]:
    return [path for path in root.glob("[0-9]*") if path.name.isdecimal()]


def _publish(version: Path, root: Path) -> Path:
    while True:
        target = root / str(max((int(path.name) for path in _numbered(root)), default=0) + 1)
        try:
            return version.rename(target)
        except OSError:
            if not target.exists():  # Otherwise another export has just taken the number.
                raise

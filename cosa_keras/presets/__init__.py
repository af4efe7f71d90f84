"""The trained model that comes with the package, and its card."""

import os
from pathlib import Path

BUNDLED_NAME = "bundled"
BUNDLED_MODEL = Path(__file__).with_name("bundled.keras")
BUNDLED_CARD = Path(__file__).with_name("README.md")


def model_file(path: str | os.PathLike[str]) -> Path:
    """`path` itself, the model of that run folder, or the one that is named `bundled`."""
    of_run = Path(path) / "model.keras"
    if str(path) == BUNDLED_NAME and not of_run.is_file():
        return BUNDLED_MODEL
    return of_run if Path(path).is_dir() else Path(path)

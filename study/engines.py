"""What trains a row and captions with it."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.errors import CosaError
from cosa_keras.files import read_json
from cosa_keras.hardware import processor
from cosa_keras.outputs import Output
from study.records import WRITER, Losses

PLAIN_SEARCH = ("--length-penalty", "0", "--repeat-penalty", "0")


class Training(NamedTuple):
    """A recipe, `key=value` changes to it, any model to start from, and any limit on photos."""

    recipe: str
    changes: Sequence[str]
    origin: str | None
    photos: int | None = None

    def arguments(self) -> list[str]:
        changes = (x for change in self.changes for x in ("--set", change))
        return ["train", self.recipe, *changes, *(["--from", self.origin] if self.origin else [])]


class Engine(Protocol):
    @property
    def processor(self) -> str: ...

    def train(self, training: Training, run: Path) -> None:
        """Leave `model.keras` and `history.json` in `run`. Do nothing to a finished one."""

    def caption(self, runs: Sequence[Path], split: str, out: Path, plain: bool) -> Losses:
        """Several runs are an ensemble. A `plain` search has no penalty."""


def cosa(*arguments: object) -> str:
    """What that command prints. In a process of its own, it inherits no other's memory."""
    command = [sys.executable, "-m", "cosa_keras", *map(str, arguments)]
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise CosaError(f"`cosa {arguments[0]}` ended with status {done.returncode}.")
    return done.stdout


@dataclass
class Command:
    """The `cosa` command."""

    data: Path

    @property
    def processor(self) -> str:
        return processor()

    def train(self, training: Training, run: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            data = self.data
            if training.photos:
                data = self._first(training.photos, Path(folder, "few.json"))
            cosa(*training.arguments(), "--data", data, "--out", run)

    def caption(self, runs: Sequence[Path], split: str, out: Path, plain: bool) -> Losses:
        with tempfile.TemporaryDirectory() as folder:
            each = Path(folder, "each.json")
            flags = ("--data", self.data, "--split", split, "--out", out, "--per-image", each)
            cosa("evaluate", *runs, *flags, *PLAIN_SEARCH * plain)
            rows = read_json(each)
        return {str(x["image_id"]): (x["loss"] * x["words"], x["words"]) for x in rows}

    def _first(self, photos: int, file: Path) -> Path:
        """An annotation file with so many training photos, and all of dev."""
        from cosa_keras import load_data

        data = load_data(self.data)
        few = Dataset(data.split("train").examples[:photos] + data.split("dev").examples)
        images = [
            {"filename": str(x.path.resolve()), "split": x.split, "sentences": x.captions}
            for x in few
        ]
        Output(file, WRITER).write_json({"images": images})
        return file

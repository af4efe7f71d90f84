"""What trains a row and captions with it."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from cosa_keras.errors import CosaError
from cosa_keras.hardware import processor


class Training(NamedTuple):
    """A recipe, `key=value` changes to it, and any model to start from."""

    recipe: str
    changes: Sequence[str]
    origin: str | None

    def arguments(self) -> list[str]:
        changes = (x for change in self.changes for x in ("--set", change))
        return ["train", self.recipe, *changes, *(["--from", self.origin] if self.origin else [])]


class Engine(Protocol):
    @property
    def processor(self) -> str: ...

    def train(self, training: Training, run: Path) -> None:
        """Leave `model.keras` and `history.json` in `run`. Do nothing to a finished one."""

    def caption(self, runs: Sequence[Path], split: str, out: Path) -> None:
        """Several runs are an ensemble."""


@dataclass
class Command:
    """The `cosa` command, in a process of its own, so that no row inherits another's memory."""

    data: Path

    @property
    def processor(self) -> str:
        return processor()

    def train(self, training: Training, run: Path) -> None:
        self._cosa(*training.arguments(), "--out", run)

    def caption(self, runs: Sequence[Path], split: str, out: Path) -> None:
        self._cosa("evaluate", *runs, "--split", split, "--out", out)

    def _cosa(self, *arguments: object) -> None:
        command = [sys.executable, "-m", "cosa_keras", *map(str, (*arguments, "--data", self.data))]
        command.append("--float32")  # As the kept rows, with which a new one is compared.
        if status := subprocess.run(command, check=False).returncode:
            raise CosaError(f"`cosa {arguments[0]}` ended with status {status}. The study resumes.")

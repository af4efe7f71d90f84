"""The folder of a run: which of its files may be written, and by whom."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import filelock
import numpy as np
import yaml

from cosa_keras.errors import CosaError
from cosa_keras.files import read_text
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.outputs import RECEIPTS, Output, check_outputs
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.recipes.schema import Recipe
from cosa_keras.training.runs import version_1
from cosa_keras.training.runs.progress import Progress
from cosa_keras.training.runs.record import Record, read_record
from cosa_keras.training.runs.state import Summary, read_summary, write_state

EVENTS_SUFFIX = ".cosa-keras"  # Other programs may log to the same folder.


class RunFolder:
    """Only the chief `writes`; other workers read the same folder."""

    def __init__(self, path: Path, writes: bool = True) -> None:
        self.path, self.writes = path, writes
        self.model = path / "model.keras"
        self.cross_entropy_model = path / "cross-entropy.keras"
        self.recipe = path / "recipe.yaml"
        self.state = path / "state.npz"
        self.logs = path / "logs"
        self.teacher = path / "teacher"
        self._record = path / "run.json"
        self._history = path / "history.json"
        self._lock = path / ".lock"

    def record(self) -> Record | None:
        return read_record(self._record)

    def summary(self) -> Summary:
        is_run = self.state.exists() and self.record() is not None
        return read_summary(self.state) if is_run else Summary(Progress())

    def progress(self) -> Progress:
        return self.summary().progress

    def check(self, recipe: Recipe, inputs: Iterable[Path] = ()) -> None:
        """Refuse a folder in which training would write over something that is not its own."""
        for folder in (self.path, self.logs):
            if os.path.lexists(folder) and not folder.is_dir():
                raise CosaError(f"{folder} is not a folder. Choose another --out.")
        if self._lock.is_symlink() or (self._lock.exists() and self._lock.stat().st_size):
            raise CosaError(f"{self._lock} is another program's. Choose another --out.")
        is_run = self.record() is not None
        if self.model.exists() and not (is_run and self.state.exists()):
            raise CosaError(
                f"{self.model} exists, and is not of a run that can go on. "
                "To train that model further, give it as --from, with another --out."
            )
        if self.state.exists() and not is_run:
            raise CosaError(f"{self.state} exists, and is not of a run. Choose another --out.")
        files = [self.model, self.state, self._record, self._history]
        if not self._describes(recipe):
            files.append(self.recipe)
        if recipe.self_critical.epochs and not self.progress().self_critical:
            files.append(self.cross_entropy_model)
        for link in filter(Path.is_symlink, files):  # It could lead to another run's file.
            raise CosaError(f"{link} is a link. Put a copy in its place, or choose another --out.")
        own = self._without_receipts()
        try:
            check_outputs((_output(file) for file in files if file not in own), inputs)
        except CosaError as error:
            if not is_run or _output(self.state).kept_note() is not None:
                raise
            raise CosaError(
                f"{error} If the whole run was copied over this one, "
                f"delete its old receipts instead: {self.path / RECEIPTS}."
            ) from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.writes:
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self._lock).acquire(blocking=False)
        except filelock.Timeout:
            raise CosaError(f"Another process is training in {self.path}.") from None
        with held:
            yield

    def begin(self, record: Record) -> None:
        """Write what the run is started, or resumed, with."""
        if own := self._without_receipts():
            version_1.mark_events(self.logs, EVENTS_SUFFIX)
        for file in own:
            _output(file).adopt()
        if not self.progress().started:  # What is there has learnt nothing, and may not fit.
            _output(self.model).check()
            self.model.unlink(missing_ok=True)
        _output(self._record).write_json(record.model_dump())
        if not self._describes(Recipe.model_validate(record.recipe)):
            _output(self.recipe).write_text(_as_yaml(record.recipe))

    def save_model(self, model: CaptionModel, path: Path | None = None) -> None:
        with _output(path or self.model).writing() as partial:
            model.copy().save(partial)

    def save_state(self, model: CaptionModel, progress: Progress, order: np.ndarray) -> None:
        with _output(self.state).writing() as partial:
            write_state(partial, model, progress, order)
        _output(self._history).write_json(asdict(progress))

    def _describes(self, recipe: Recipe) -> bool:
        """Whether the run's recipe file needs no writing, even if a person has edited it."""
        with suppress(CosaError):
            return self.record() is not None and load_recipe(str(self.recipe)) == recipe
        return False

    def _without_receipts(self) -> list[Path]:
        """The files of a run of version 1, or of one that was copied without its hidden folder."""
        if self.record() is None or _output(self._record).has_receipt:
            return []
        files = [self.model, self.state, self._history] if self.state.exists() else []
        with suppress(CosaError, yaml.YAMLError):
            if _as_yaml(yaml.safe_load(text := read_text(self.recipe))) == text:
                files.append(self.recipe)
        return [*filter(Path.is_file, files), self._record]  # It is adopted last.


def _output(file: Path) -> Output:
    return Output(file, "cosa train")


def _as_yaml(settings: object) -> str:
    return yaml.safe_dump(settings, sort_keys=False)

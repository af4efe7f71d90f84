"""Training and captioning the rows that have no results yet, through the `cosa` command."""

import logging
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measuring import processor
from cosa_keras.errors import CosaError
from cosa_keras.files import read_json
from study.records import Record, Results
from study.rows import ROWS, Ensemble, Outside, Trained

log = logging.getLogger(__name__)


@dataclass
class Runner:
    """`changes` are `key=value` settings for every row, before the row's own."""

    data: Path
    runs: Path
    results: Results
    changes: Sequence[str] = ()
    _finished: set[str] = field(default_factory=set, init=False)

    def finish(self, names: Iterable[str]) -> None:
        for name in names:
            row = ROWS[name]
            if self.results.has(name):
                continue
            if isinstance(row, Outside):
                log.info("%s is made outside this project, and has no results yet.", name)
                continue
            members = row.members if isinstance(row, Ensemble) else (name,)
            models = [self._trained(member) for member in members]
            for split in row.splits:
                out = self.results.predictions(name, split)
                _cosa("evaluate", *models, "--data", self.data, "--split", split, "--out", out)
            self.results.keep(name, self._record(row, models))

    def _trained(self, name: str) -> Path:
        """`train` resumes a run, and does nothing to a finished one."""
        row, run = ROWS[name], self.runs / name
        assert isinstance(row, Trained)
        if name not in self._finished:
            arguments = self._arguments(row, self._trained)
            log.info("Row %s", name)
            _cosa(*arguments, "--data", self.data, "--out", run)
            self._finished.add(name)
        return run

    def _arguments(self, row: Trained, model_of: Callable[[str], object]) -> list[str]:
        changes = [*self.changes, *row.settings]
        if row.teacher:
            changes.append(f"teacher={model_of(row.teacher)}")
        origin = ["--from", str(model_of(row.origin))] if row.origin else []
        return ["train", row.recipe, *(x for change in changes for x in ("--set", change)), *origin]

    def _record(self, row: Trained | Ensemble, runs: list[Path]) -> Record:
        from cosa_keras.models.loading import load_model

        weights = sum(load_model(run).count_params() for run in runs)
        if isinstance(row, Ensemble):
            return Record(method=f"cosa evaluate {' '.join(row.members)}", weights=weights)
        epochs = read_json(runs[0] / "history.json")["history"]
        return Record(
            method=" ".join(["cosa", *self._arguments(row, str)]),
            weights=weights,
            seconds=round(sum(epoch["seconds"] for epoch in epochs)),
            processor=processor(),
            dev=[round(epoch["val_CIDEr-D"], 2) for epoch in epochs],
        )


def _cosa(*arguments: object) -> None:
    """In a process of its own, so that no row inherits another's memory."""
    command = [sys.executable, "-m", "cosa_keras", *map(str, arguments)]
    if status := subprocess.run(command, check=False).returncode:
        raise CosaError(f"`cosa {arguments[0]}` ended with status {status}. The study resumes.")

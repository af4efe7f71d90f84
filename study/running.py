"""Training and captioning the rows that have no results yet, through the `cosa` command."""

import logging
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
        flags = self._flags(row)
        if row.origin:
            flags += ["--from", str(self._trained(row.origin))]
        if row.teacher:
            flags += ["--set", f"teacher={self._trained(row.teacher)}"]
        log.info("Row %s", name)
        _cosa("train", row.recipe, "--data", self.data, "--out", run, *flags)
        return run

    def _flags(self, row: Trained) -> list[str]:
        return [part for change in (*self.changes, *row.settings) for part in ("--set", change)]

    def _record(self, row: Trained | Ensemble, runs: list[Path]) -> Record:
        from cosa_keras.models.loading import load_model

        weights = sum(load_model(run).count_params() for run in runs)
        if isinstance(row, Ensemble):
            return Record(method=f"cosa evaluate {' '.join(row.members)}", weights=weights)
        method = ["cosa train", row.recipe, *self._flags(row)]
        method += [f"--from {row.origin}"] * bool(row.origin)
        method += [f"--set teacher={row.teacher}"] * bool(row.teacher)
        epochs = read_json(runs[0] / "history.json")["history"]
        return Record(
            method=" ".join(method),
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

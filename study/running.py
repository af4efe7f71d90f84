"""Training and captioning the rows that have no results yet."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cosa_keras.files import read_json
from study.engines import Engine, Training
from study.records import Record, Results
from study.rows import ROWS, Ensemble, Outside, Trained

log = logging.getLogger(__name__)


@dataclass
class Runner:
    """`changes` are `key=value` settings for every row, before the row's own."""

    engine: Engine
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
                self.engine.caption(models, split, self.results.predictions(name, split))
            self.results.keep(name, self._record(row, models))

    def _trained(self, name: str) -> Path:
        row, run = ROWS[name], self.runs / name
        assert isinstance(row, Trained)
        if name not in self._finished:
            training = self._training(row, self._trained)
            log.info("Row %s", name)
            self.engine.train(training, run)
            self._finished.add(name)
        return run

    def _training(self, row: Trained, model_of: Callable[[str], object]) -> Training:
        changes = [*self.changes, *row.settings]
        if row.teacher:
            changes.append(f"teacher={model_of(row.teacher)}")
        return Training(row.recipe, changes, str(model_of(row.origin)) if row.origin else None)

    def _record(self, row: Trained | Ensemble, runs: list[Path]) -> Record:
        from cosa_keras.models.loading import load_model

        weights = sum(load_model(run).count_params() for run in runs)
        if isinstance(row, Ensemble):
            return Record(method=f"cosa evaluate {' '.join(row.members)}", weights=weights)
        epochs = read_json(runs[0] / "history.json")["history"]
        return Record(
            method=" ".join(["cosa", *self._training(row, str).arguments()]),
            weights=weights,
            seconds=round(sum(epoch["seconds"] for epoch in epochs)),
            processor=self.engine.processor,
            dev=[round(epoch["val_CIDEr-D"], 2) for epoch in epochs],
        )

"""Training and captioning the rows that have no results yet."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cosa_keras.files import read_json
from study.engines import PLAIN_SEARCH, Engine, Training
from study.records import Record, Results
from study.rows import ROWS, SETUP, Row, Searched, Trained

_DEFINING = ("epochs=0", "encoder=", "grid=", "cell.", "head_loss=")  # No change overrides these.

log = logging.getLogger(__name__)


@dataclass
class Runner:
    """`changes` are `key=value` settings for every row, over its schedule."""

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
            members, plain = (
                (row.members, row.plain) if isinstance(row, Searched) else ((name,), False)
            )
            models = [self.trained(member) for member in members]
            losses = {
                x: self.engine.caption(models, x, self.results.predictions(name, x), plain)
                for x in row.splits
            }
            self.results.keep(name, self._record(row, models), losses["dev"])

    def trained(self, name: str) -> Path:
        """Its run folder."""
        row, run = ROWS[name], self.runs / name
        assert isinstance(row, Trained)
        if name not in self._finished:
            training = self._training(row, self.trained)
            log.info("Row %s", name)
            self.engine.train(training, run)
            self._finished.add(name)
        return run

    def _training(self, row: Trained, model_of: Callable[[str], object]) -> Training:
        fixed = [f"seed={row.seed}", *(x for x in row.settings if x.startswith(_DEFINING))]
        changes = [*SETUP, *(x for x in row.settings if x not in fixed), *self.changes, *fixed]
        if row.teacher:
            changes.append(f"teacher={model_of(row.teacher)}")
        origin = str(model_of(row.origin)) if row.origin else None
        return Training(row.recipe, changes, origin, row.photos)

    def _record(self, row: Row, runs: list[Path]) -> Record:
        from cosa_keras.models.loading import load_model

        weights = sum(load_model(run).count_params() for run in runs)
        if isinstance(row, Searched):
            method = " ".join(["cosa evaluate", *row.members, *PLAIN_SEARCH * row.plain])
            return Record(method=method, weights=weights)
        epochs = read_json(runs[0] / "history.json")["history"]
        return Record(
            method=" ".join(["cosa", *self._training(row, str).arguments()]),
            weights=weights,
            seconds=round(sum(epoch["seconds"] for epoch in epochs)),
            processor=self.engine.processor,
            dev=[round(epoch["val_CIDEr-D"], 2) for epoch in epochs],
        )

"""The folder of a run: what it was started with, its best model, and its state for resuming."""

import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import keras
import numpy as np
import yaml

from cosa_keras.data.features import FeatureSet
from cosa_keras.errors import CosaError, check_format, first_few
from cosa_keras.files import read_json, replacing, write_json, write_text
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.training.recipe import Recipe
from cosa_keras.training.recipe_loading import flatten, load_recipe
from cosa_keras.version import __version__

FORMAT_VERSION = 1
# These may change when a run resumes. An encoder or a teacher may move; its weights are checked.
_FREE_KEYS = (
    "epochs",
    "self_critical.epochs",
    "precision",
    "encoder",
    "teacher",
    "checkpoint_minutes",
    "trace_steps",
)


@dataclass
class Progress:
    """How far a run has come. `history` has the logs of each finished epoch, of both stages."""

    stage: str = "cross_entropy"
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float | None = None
    self_critical_from: int = 0  # In that stage, the epochs that came before it.
    step: int = 0  # Of the unfinished epoch: its steps so far, and their mean logs.
    so_far: dict[str, float] = field(default_factory=dict)

    @property
    def epoch(self) -> int:
        return len(self.history)

    def steps(self, an_epoch: int) -> int:
        """The steps taken in all."""
        return self.epoch * an_epoch + self.step

    @property
    def self_critical(self) -> bool:
        return self.stage == "self_critical"

    @property
    def epochs_by_stage(self) -> tuple[int, int]:
        first = self.self_critical_from if self.self_critical else self.epoch
        return first, self.epoch - first


class RunFolder:
    """Only the chief `writes`; other workers read the same folder."""

    def __init__(self, path: Path, writes: bool = True) -> None:
        self.path, self.writes = path, writes
        self.model = path / "model.keras"
        self.cross_entropy_model = path / "cross-entropy.keras"
        self.logs = path / "logs"
        self.teacher = path / "teacher"
        self.recipe = path / "recipe.yaml"
        self._record = path / "run.json"
        self._state = path / "state.npz"

    @property
    def started(self) -> bool:
        """Whether any training has been saved."""
        return self._state.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.writes:
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise CosaError(f"Another process is training in {self.path}.") from None
        with held:
            for leftover in self.path.glob(".partial-*"):
                if leftover.is_file():
                    leftover.unlink()
            yield

    def check_recipe(self, recipe: Recipe) -> None:
        """Refuse to go on with other settings than the run has trained with."""
        if not self.started:
            if self.model.exists() and not self._record.exists():
                raise CosaError(f"{self.model} exists and is not from a run. Choose another --out.")
            return
        check_format(self.path, read_json(self._record).get("format"), FORMAT_VERSION)
        old, new = (flatten(r.model_dump()) for r in (load_recipe(str(self.recipe)), recipe))
        progress = self.progress()
        begun = progress.self_critical
        changed = [
            key
            for key in sorted(old.keys() | new.keys())
            if old.get(key) != new.get(key)
            and key not in _FREE_KEYS
            and (begun or not key.startswith("self_critical."))
        ]
        if begun and recipe.epochs > progress.self_critical_from:
            changed.append("epochs")
        self._refuse([f"{key} was {old.get(key)} and is now {new.get(key)}" for key in changed])

    def begin(self, recipe: Recipe, features: FeatureSet, others: dict[str, CaptionModel]) -> str:
        """Record the data and `others` that a run depends on, or check that they are the same.

        Returns their fingerprint.
        """
        data = {
            "encoder": features.store.encoder.slug,
            **{split: _fingerprint(features.split(split)) for split in ("train", "val")},
        }
        for name, model in others.items():
            data[name] = weights_digest(model)
        if self.started:
            old = read_json(self._record)["data"]
            changed = [k for k in sorted({*data, "--from"}) if old.get(k) != data.get(k)]
            self._refuse([f"`{k}` was {old.get(k)} and is now {data.get(k)}" for k in changed])
        elif self.writes:
            versions = {name: version(name) for name in ("keras", "tensorflow", "numpy")}
            versions |= {"python": platform.python_version(), "cosa-keras": __version__}
            record = {
                "format": FORMAT_VERSION,
                "seed": recipe.seed,
                "data": data,
                "versions": versions,
            }
            write_json(self._record, record)
        return json.dumps(data)

    def save_recipe(self, recipe: Recipe, progress: Progress) -> None:
        """With no fewer epochs than are done, so that it always reproduces the run."""
        settings = recipe.model_dump()
        stages = (settings, settings["self_critical"])
        for stage, done in zip(stages, progress.epochs_by_stage, strict=True):
            stage["epochs"] = max(stage["epochs"], done)
        write_text(self.recipe, yaml.safe_dump(settings, sort_keys=False))

    def save_model(self, model: CaptionModel, path: Path | None = None) -> None:
        with replacing(path or self.model) as partial:
            model.copy().save(partial)

    def save_state(self, model: CaptionModel, progress: Progress) -> None:
        arrays: dict[str, Any] = {
            name: variable.numpy() for name, variable in _variables(model).items()
        }
        with replacing(self._state) as partial:
            np.savez(partial, progress=json.dumps(asdict(progress)), **arrays)
        write_json(self.path / "history.json", asdict(progress))

    def progress(self) -> Progress:
        if not self.started:
            return Progress()
        with self._stored() as state:
            return Progress(**json.loads(state["progress"].item()))

    def restore(self, model: CaptionModel) -> None:
        """Put the stored state into a model compiled for that stage, whose optimizer is built."""
        if not self.started:
            return
        with self._stored() as state:
            for name, variable in _variables(model).items():
                if name in state or not name.startswith("loss_scale"):
                    variable.assign(state[name])

    @contextmanager
    def _stored(self) -> Iterator[Any]:
        try:
            with np.load(self._state, allow_pickle=False) as state:
                yield state
        except Exception as error:  # NumPy, zipfile and Keras each have their own.
            raise CosaError(f"{self._state} is damaged ({error}). Choose another --out.") from error

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            raise CosaError(
                f"{self.path} holds a run with other settings or data: "
                f"{first_few(changes, separator='; ')}. Choose another --out, or undo the change."
            )


def _variables(model: CaptionModel) -> dict[str, keras.Variable]:
    """The loss scale stands apart, so that a run can resume under another precision."""
    inner: keras.Optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    shared = {id(variable) for variable in inner.variables}
    groups = {
        "model": model.weights,
        "optimizer": inner.variables,
        "loss_scale": [v for v in model.optimizer.variables if id(v) not in shared],
    }
    return {f"{name}_{n}": v for name, group in groups.items() for n, v in enumerate(group)}


def weights_digest(model: CaptionModel) -> str:
    return hashlib.sha256(b"".join(x.tobytes() for x in model.get_weights())).hexdigest()[:16]


def _fingerprint(features: FeatureSet) -> str:
    digest = hashlib.sha256()
    for example in features.data:
        digest.update(json.dumps([features.keys[example.path], example.captions]).encode())
    captions = len(features.data.captions)
    return f"{len(features)} photos with {captions} captions ({digest.hexdigest()[:16]})"

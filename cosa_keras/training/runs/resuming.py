"""What a run that has begun keeps, and which changes it refuses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cosa_keras.encoders.bridge import Bridge
from cosa_keras.errors import CosaError, first_few
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.loading import load_model
from cosa_keras.models.weights import weights_digest
from cosa_keras.training.recipes.loading import load_recipe, resolved
from cosa_keras.training.recipes.reading import Request, overlaid
from cosa_keras.training.recipes.schema import Recipe, Settings, flatten
from cosa_keras.training.runs import version_1
from cosa_keras.training.runs.fingerprint import fingerprint
from cosa_keras.training.runs.folder import RunFolder
from cosa_keras.training.runs.progress import Progress
from cosa_keras.training.runs.record import Record

# These may change when a run resumes. An encoder or a teacher may move; its weights are checked.
_FREE_KEYS = (
    *("epochs", "self_critical.epochs", "precision", "encoder", "teacher"),
    *("checkpoint_minutes", "trace_steps", "fine_tune"),
)


@dataclass(frozen=True)
class Begun:
    """A run with training to lose. One of version 1 has no `order`, and a `config` only once it
    has saved a model."""

    run: RunFolder
    record: Record
    recipe: Recipe
    progress: Progress
    config: dict[str, Any] | None
    order: np.ndarray | None
    bridge: Bridge | None

    @classmethod
    def found_in(cls, run: RunFolder) -> Self | None:
        summary, record = run.summary(), run.record()
        if record is None or not summary.progress.started:
            return None
        if record.recipe is None:
            recipe = load_recipe(str(run.recipe))
        else:
            recipe = resolved(flatten(record.recipe), f"of {run.path}")
        config = summary.config
        if config is None and run.model.exists():
            config = load_model(run.model).get_config()
        return cls(run, record, recipe, summary.progress, config, summary.order, summary.bridge)

    @property
    def is_tuned(self) -> bool:
        return "--from" in self.record.data

    def settings_for(self, request: Request) -> Settings:
        """The request's settings, with the run's own wherever the user has said nothing.

        So a bundled recipe, or a default, may change under a run. Another recipe is taken whole.
        """
        stored, asked = flatten(self.recipe.model_dump()), self.record.asked
        if asked is None:
            return version_1.settings_of(request)
        if request.bundled != asked.bundled:
            return request.settings
        said = {*request.own, *asked.keys}
        kept = {key: value for key, value in stored.items() if key not in said}
        return overlaid(kept, {key: x for key, x in request.settings.items() if key in said})

    def check_recipe(self, recipe: Recipe) -> None:
        old, new = (flatten(x.model_dump()) for x in (self.recipe, recipe))
        second_stage = self.progress.self_critical
        changed = [
            key
            for key in sorted(old.keys() | new.keys())
            if old.get(key) != new.get(key)
            and key not in _FREE_KEYS
            and (second_stage or not key.startswith("self_critical."))
        ]
        if second_stage and recipe.epochs > self.progress.self_critical_from:
            changed.append("epochs")
        self.refuse([f"{key} was {old.get(key)} and is now {new.get(key)}" for key in changed])

    def check_model(self, name: str, model: CaptionModel | None) -> None:
        """The model of `--from`, or the `teacher`, if it is needed."""
        if model is None:
            return
        # A run keeps the digest that it began with, also once its folder is of a later version.
        digests = weights_digest(model), version_1.weights_digest(model)
        if (old := self.record.data.get(name)) not in digests:
            self.refuse([f"`{name}` was {old} and is now {digests[0]}"])

    def check_flag(self, flag: str, given: bool) -> None:
        """`--from` or `--text`."""
        if (flag in self.record.data) != given:
            self.refuse([f"it began {'without' if given else 'with'} {flag}"])

    def check_data(self, features: FeatureSet, texts: FeatureSet | None) -> None:
        self.check_flag("--text", texts is not None)
        old, by_order = self.record.data, self.record.format == 1
        new = inputs_of(features, texts, version_1.fingerprint if by_order else fingerprint)
        changes = [f"`{k}` was {old.get(k)} and is now {x}" for k, x in new.items() if old[k] != x]
        if changes and by_order:
            changes.append("to a run of format version 1, the rows' order counts too")
        self.refuse(changes)

    def refuse(self, changes: list[str]) -> None:
        if changes:
            raise CosaError(
                f"{self.run.path} holds a run with other settings or data: "
                f"{first_few(changes, separator='; ')}. Choose another --out, or undo the change."
            )


def inputs_of(
    features: FeatureSet, texts: FeatureSet | None, of: Callable[[FeatureSet], str] = fingerprint
) -> dict[str, str]:
    splits = {split: of(features.split(split)) for split in ("train", "val")}
    more = {} if texts is None else {"--text": of(texts).replace(" photos ", " texts ")}
    return {"encoder": features.store.encoder.slug, **splits, **more}

"""From the arguments of `train` to one value that says what is to be done. Nothing is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cosa_keras.cells.catalogue import teacher_settings
from cosa_keras.encoders.bridge import Bridge
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.loading import load_model
from cosa_keras.models.provenance import Provenance
from cosa_keras.models.weights import weights_digest
from cosa_keras.presets import BUNDLED_MODEL, BUNDLED_NAME, model_file
from cosa_keras.text.tokenizer import Tokenizer
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.keeping import epochs_to_average, share_to_keep
from cosa_keras.training.origin import inherited, settings_of
from cosa_keras.training.recipes.loading import granted, not_for_teacher, teacher_recipe
from cosa_keras.training.recipes.reading import Request
from cosa_keras.training.recipes.schema import Recipe, Settings, flatten
from cosa_keras.training.runs import version_1
from cosa_keras.training.runs.folder import RunFolder
from cosa_keras.training.runs.progress import Progress
from cosa_keras.training.runs.record import Asked, Record, library_versions
from cosa_keras.training.runs.resuming import Begun, inputs_of


@dataclass(frozen=True)
class Plan:
    """A run, new or `begun`. The `origin` is the model of `--from`, if it is still needed."""

    run: RunFolder
    recipe: Recipe
    asked: Asked
    begun: Begun | None = None
    origin: CaptionModel | None = None
    float32: bool = False

    @property
    def encoder(self) -> EncoderIdentity | None:
        """The one that the run is bound to, if it is."""
        if config := self._config:
            return EncoderIdentity(**config["encoder"])
        return None if self.origin is None else self.origin.encoder

    @property
    def provenance(self) -> Provenance:
        if config := self._config:
            return Provenance.of(config)
        if self.origin is None:
            return Provenance().under(self.recipe.terms)
        digest = self.begun.record.data["--from"] if self.begun else weights_digest(self.origin)
        name = f"{self.asked.start} (weights {digest})"
        return self.origin.provenance.passed_on(name).under(self.recipe.terms)

    @property
    def is_tuned(self) -> bool:
        return self.begun.is_tuned if self.begun else self.origin is not None

    @property
    def bridge(self) -> Bridge | None:
        """The one that the run has, or takes over."""
        if self.begun:
            return self.begun.bridge
        return None if self.origin is None else self.origin.bridge

    @property
    def has_first_stage(self) -> bool:
        """Whether any cross-entropy training is left, which alone needs a teacher."""
        progress = self.begun.progress if self.begun else Progress()
        return not progress.self_critical and progress.epoch < self.recipe.epochs

    @property
    def stored_vocabulary(self) -> Vocabulary | None:
        return Vocabulary.from_config(self._config["vocabulary"]) if self._config else None

    def changing(self, **settings: Any) -> "Plan":
        return replace(self, recipe=self.recipe.model_copy(update=settings))

    def for_captions(self, groups: Sequence[Sequence[str]]) -> "Plan":
        """With a number for `average_epochs: auto`. `groups` are each training photo's captions."""
        if self.recipe.average_epochs != "auto":
            return self
        known = Vocabulary([]) if self.origin is None else self.origin.vocabulary
        share = share_to_keep(groups, known)
        return self.changing(average_epochs=epochs_to_average(share, self.recipe.epochs))

    def of_teacher(self) -> "Plan":
        run = RunFolder(self.run.teacher, self.run.writes)
        asked, begun = self.asked.model_copy(update={"start": None}), Begun.found_in(run)
        plan = Plan(run, teacher_recipe(self.recipe), asked, begun, float32=self.float32)
        if begun:
            if self.recipe.fine_tune:
                plan = plan.changing(average_epochs=begun.recipe.average_epochs)
            begun.check_recipe(plan.recipe)
        run.check(plan.recipe)
        return plan

    def vocabulary(self, captions: Sequence[str]) -> Vocabulary:
        """The run's own words, or those for these training captions."""
        if not captions:
            raise CosaError("The data has no training photos with captions.")
        if stored := self.stored_vocabulary:
            return stored
        # What is left of a begun run is of version 1, whose words must be found as it found them.
        tokenizer, recipe = Tokenizer(plain_i=self.begun is None), self.recipe
        if self.origin is None:
            return Vocabulary.from_captions(captions, recipe.min_count, tokenizer)
        known = self.origin.vocabulary
        known = Vocabulary(
            known.words, tokenizer if self.begun else known.tokenizer, known.more_small
        )
        # Only cross-entropy can teach a word.
        return known.grown(captions, recipe.min_count) if recipe.epochs else known

    def record(
        self, features: FeatureSet, texts: FeatureSet | None, teacher: CaptionModel | None
    ) -> Record:
        """What the folder is to say of the run. A begun one refuses another teacher."""
        begun = self.begun
        data = (begun.record.data if begun else {}) | inputs_of(features, texts)
        if begun:
            begun.check_model("teacher", teacher)
        else:
            others = {"teacher": teacher, "--from": self.origin}
            data |= {name: weights_digest(x) for name, x in others.items() if x is not None}
        # With no fewer epochs than are done, so that the recipe always reproduces the run.
        settings = self.recipe.model_dump()
        stages = (settings, settings["self_critical"])
        for stage, done in zip(
            stages, begun.progress.epochs_by_stage if begun else (0, 0), strict=True
        ):
            stage["epochs"] = max(stage["epochs"], done)
        return Record(
            seed=self.recipe.seed,
            data=data,
            versions=begun.record.versions if begun else library_versions(),
            recipe=settings,
            asked=self.asked,
            float32=self.float32,
        )

    @property
    def _config(self) -> dict[str, Any] | None:
        return self.begun.config if self.begun else None


def make_plan(
    request: Request, start: PathLike | None, run: RunFolder, float32: bool = False
) -> Plan:
    begun = Begun.found_in(run)
    file = None if start is None else model_file(start)
    if begun is None:
        origin = None if start is None else load_model(start)
        settings = _settings_to_begin(request, run)
        if origin is not None:
            settings = inherited(request, settings, settings_of(origin))
    else:
        origin, settings = _origin_to_resume(begun, file), begun.settings_for(request)
        if begun.is_tuned:
            settings = inherited(request, settings, flatten(begun.recipe.model_dump()))
    settled = granted(request, settings)
    if begun is not None:
        if settled.average_epochs == "auto":
            settled = settled.model_copy(update={"average_epochs": begun.recipe.average_epochs})
        begun.check_recipe(settled)
    elif settled.fine_tune and origin is None:
        raise CosaError(
            f"The recipe {request.name} teaches a trained model. Name one, as in --from bundled. "
            "To start from nothing, train `base`."
        )
    teacher = None if settled.teacher is None else model_file(settled.teacher)
    run.check(settled, filter(None, (file, teacher)))
    asked = (begun and begun.record.asked) or _asked(request, file)
    return Plan(run, settled, asked, begun, origin, float32 or bool(begun and begun.record.float32))


def _settings_to_begin(request: Request, run: RunFolder) -> Settings:
    """A run that has come no further than its teacher keeps the settings that the two share."""
    if (teacher := Begun.found_in(RunFolder(run.teacher, run.writes))) is None:
        return request.settings
    apart = not_for_teacher(request.get("fine_tune") is True)
    sizes = {f"cell.{name}" for name in teacher_settings(teacher.recipe.cell)} - {"cell.type"}

    def is_shared(key: str) -> bool:
        return key in sizes or key.split(".")[0] not in apart

    own = {key: x for key, x in request.settings.items() if not is_shared(key)}
    return own | {key: x for key, x in teacher.settings_for(request).items() if is_shared(key)}


def _origin_to_resume(begun: Begun, file: Path | None) -> CaptionModel | None:
    """The state holds all that came from that model, so it may be gone, or be a later `bundled`."""
    begun.check_flag("--from", file is not None)
    if file is None:
        return None
    asked = begun.record.asked
    was_bundled = file == BUNDLED_MODEL and (asked is None or asked.start == BUNDLED_NAME)
    if begun.config is not None and (was_bundled or not file.exists()):
        return None
    if was_bundled and (outline := version_1.bundled_model(begun.record.data["--from"])):
        return outline
    begun.check_model("--from", origin := load_model(file))
    return origin if begun.config is None else None


def _asked(request: Request, start: Path | None) -> Asked:
    """A model is noted by its last name alone, since exports pass that on."""
    name = None
    if start == BUNDLED_MODEL:
        name = BUNDLED_NAME
    elif start is not None:
        name = "/".join(start.resolve().parts[-2 if start.name == "model.keras" else -1 :])
    return Asked(bundled=request.bundled, keys=tuple(request.said), start=name)

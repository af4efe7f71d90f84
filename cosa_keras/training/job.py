"""A plan with its data and encoder: the model, its features, any teacher, and then the fitting."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.sentences import Group
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.encoders.text_tower import TextTower
from cosa_keras.errors import CosaError
from cosa_keras.features.extraction import completed
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.texts import Texts, embedded, fitted_bridge
from cosa_keras.files import PathLike
from cosa_keras.hardware import fast_precision
from cosa_keras.metrics.objects import ObjectWords
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.loading import load_model
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.bridging import given_bridge
from cosa_keras.training.building import build_model
from cosa_keras.training.distribution import Team
from cosa_keras.training.fitting import Fitting
from cosa_keras.training.origin import check_origin
from cosa_keras.training.plan import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """`keys` are what each photo of the `data` is stored under. `sentences` have no photos."""

    team: Team
    plan: Plan
    data: Dataset
    keys: Mapping[Path, str]
    encoder: Encoder
    sentences: Sequence[Group] = ()
    objects: ObjectWords | None = None

    def run(
        self, callbacks: Sequence[keras.callbacks.Callback], cache: PathLike | None, skip_bad: bool
    ) -> None:
        team, plan = self.team, self.plan
        if held_out := len(self.data.split("test")):
            log.info("%d photos are held out for `cosa evaluate`, as the test split.", held_out)
        data = Dataset(tuple(x for x in self.data.split("train", "val") if x.captions))
        groups = [*(x.captions for x in data.split("train")), *self.sentences]
        plan, captions = plan.for_captions(groups), [x for group in groups for x in group]
        with team.working():
            # Before extraction, so that a wrong setting is found before time is spent.
            model = self._model(plan, plan.vocabulary(captions))
            tower = TextTower(model.encoder, plan.float32) if self.sentences else None
            pairs = len(data.split("train"))
            model.bridge = given_bridge(plan, model.encoder, pairs) if tower else plan.bridge
            if plan.origin is not None:
                check_origin(plan.origin, model)
                if new := len(model.vocabulary) - len(plan.origin.vocabulary):
                    log.info("New words in these captions, which the model gains: %d.", new)
            moved = plan.begun and plan.begun.recipe.teacher != plan.recipe.teacher
            named = plan.recipe.teacher if plan.has_first_stage or moved else None
            with team.strategy.scope():
                teacher = None if named is None else load_model(named)
                model.compile(teacher=teacher)
            lacks_teacher = teacher is None and model.cell.needs_teacher and plan.has_first_stage
            # Once the student has begun, its teacher stays as it is.
            teaching = plan.of_teacher() if lacks_teacher and not plan.begun else None
            with plan.run.locked():
                now = plan.run.progress()
                if now != plan.begun.progress if plan.begun else now.started:
                    raise CosaError(f"Another process has just trained in {plan.run.path}.")
                features = completed(data, self.keys, self.encoder, cache, skip_bad, plan.float32)
                team.agree(str(len(features)), "their readable photos")
                texts = None
                if tower is not None:
                    bridge = model.bridge or fitted_bridge(features.split("train"), tower, cache)
                    model.bridge = bridge
                    texts = Texts(embedded(self.sentences, tower, cache), bridge)
                if lacks_teacher:
                    teacher = self._own_teacher(teaching, model.vocabulary, features, texts)
                inputs = features, texts, self.encoder
                Fitting(team, model, plan, *inputs, callbacks, self.objects).finish(teacher)

    def _own_teacher(
        self, plan: Plan | None, vocabulary: Vocabulary, features: FeatureSet, texts: Texts | None
    ) -> CaptionModel:
        team, folder = self.team, self.plan.run.teacher
        team.agree(str(plan is None), "what the run folder holds")
        if plan is not None:
            log.info("No `teacher` was given, so one is trained first, in %s.", folder)
            model = self._model(plan, plan.stored_vocabulary or vocabulary)
            with plan.run.locked():
                Fitting(team, model, plan, features, texts, self.encoder).finish()
            log.info("The teacher is ready. Training the student.")
        team.agree(str(folder.exists()), "what the run folder holds")
        with team.strategy.scope():
            return load_model(folder)

    def _model(self, plan: Plan, vocabulary: Vocabulary) -> CaptionModel:
        # Workers make their weights together, and would hang or abort on unequal shapes.
        team, recipe, identity = self.team, plan.recipe, self.encoder.identity
        precision = fast_precision() if recipe.precision == "auto" else recipe.precision
        team.agree(precision, "their precision, which --set precision=... settles")
        settings = recipe.model_dump_json(exclude={"encoder", "teacher", "precision"})
        team.agree(f"{settings} {identity} {vocabulary.words}", "their recipe or words")
        with team.strategy.scope():
            return build_model(recipe, vocabulary, identity, plan.provenance)

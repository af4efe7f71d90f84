"""From a plan and a data set to a trained model."""

import logging

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.encoders.encoder import Encoder
from cosa_keras.errors import CosaError
from cosa_keras.features.extraction import extract
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.files import PathLike
from cosa_keras.hardware import fast_precision
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.loading import load_model
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.building import build_model
from cosa_keras.training.distribution import Team
from cosa_keras.training.fitting import Fitting
from cosa_keras.training.origin import check_origin
from cosa_keras.training.plan import Plan
from cosa_keras.training.recipes.loading import teacher_recipe
from cosa_keras.training.runs.folder import RunFolder
from cosa_keras.training.runs.record import Asked
from cosa_keras.training.runs.resuming import Begun

log = logging.getLogger(__name__)


def train(
    team: Team,
    plan: Plan,
    data: Dataset,
    encoder: Encoder,
    *,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> None:
    """Extract what is missing, and train or resume."""
    if held_out := len(data.split("test")):
        log.info("%d photos are held out for `cosa evaluate`, as the test split.", held_out)
    data = Dataset(tuple(example for example in data.split("train", "val") if example.captions))
    recipe, origin = plan.recipe, plan.origin
    with team.working():
        # Before extraction, so that a wrong setting is found before time is spent.
        model = _model_for(team, plan, plan.vocabulary(data.split("train").captions), encoder)
        if origin is not None:
            check_origin(origin, model)
            if new := len(model.vocabulary) - len(origin.vocabulary):
                log.info("New words in these captions, which the model gains: %d.", new)
        with team.strategy.scope():
            teacher = None if recipe.teacher is None else load_model(recipe.teacher)
            model.compile(teacher=teacher)
        lacks_teacher = teacher is None and model.cell.needs_teacher and bool(recipe.epochs)
        teaching = _teacher_plan(plan) if lacks_teacher and not plan.begun else None
        with plan.run.locked():
            _check_unmoved(plan)
            features = extract(data, encoder, cache=cache, skip_bad=skip_bad)
            team.agree(str(len(features)), "their readable photos")
            team.agree(str(teaching is None), "what the run folder holds")
            if teaching is not None:
                _train_teacher(team, teaching, model.vocabulary, features, encoder)
            if lacks_teacher:
                team.agree(str(plan.run.teacher.exists()), "what the run folder holds")
                with team.strategy.scope():
                    teacher = load_model(plan.run.teacher)
            Fitting(team, model, plan, features, encoder).finish(teacher)


def _check_unmoved(plan: Plan) -> None:
    """The plan was made before the folder was locked."""
    now = plan.run.progress()
    if now != plan.begun.progress if plan.begun else now.started:
        raise CosaError(f"Another process has just trained in {plan.run.path}. Try again.")


def _teacher_plan(student: Plan) -> Plan:
    run = RunFolder(student.run.teacher, student.run.writes)
    plan = Plan(run, teacher_recipe(student.recipe), Asked(), Begun.found_in(run))
    if plan.begun:
        plan.begun.check_recipe(plan.recipe)
    run.check(plan.recipe)
    return plan


def _train_teacher(
    team: Team, plan: Plan, vocabulary: Vocabulary, features: FeatureSet, encoder: Encoder
) -> None:
    log.info("No `teacher` was given, so one is trained first, in %s.", plan.run.path)
    if plan.begun and plan.begun.config:
        vocabulary = plan.vocabulary(features.data.captions)
    with plan.run.locked():
        Fitting(team, _model_for(team, plan, vocabulary, encoder), plan, features, encoder).finish()
    log.info("The teacher is ready. Training the student.")


def _model_for(team: Team, plan: Plan, vocabulary: Vocabulary, encoder: Encoder) -> CaptionModel:
    # Workers make their weights together, and would hang or abort on unequal shapes.
    recipe = plan.recipe
    precision = fast_precision() if recipe.precision == "auto" else recipe.precision
    team.agree(precision, "their precision, which --set precision=... settles")
    settings = recipe.model_dump_json(exclude={"encoder", "teacher", "precision"})
    team.agree(f"{settings} {encoder.identity} {vocabulary.words}", "their recipe or words")
    with team.strategy.scope():
        return build_model(recipe, vocabulary, encoder.identity, plan.provenance)

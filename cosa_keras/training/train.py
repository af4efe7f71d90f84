"""From a recipe and a data set to a trained model."""

import logging
from pathlib import Path

from cosa_keras.data.dataset import Dataset
from cosa_keras.data.extraction import extract
from cosa_keras.data.features import FeatureSet
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.hardware import fast_precision
from cosa_keras.models.loading import load_model
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.building import build_model
from cosa_keras.training.distribution import Team
from cosa_keras.training.fitting import Fitting
from cosa_keras.training.origin import check_origin
from cosa_keras.training.recipe import Recipe
from cosa_keras.training.recipe_loading import teacher_recipe
from cosa_keras.training.run_folder import Progress, RunFolder
from cosa_keras.vision.encoder import Encoder
from cosa_keras.vision.pretrained import find_encoder

log = logging.getLogger(__name__)


def train(
    team: Team,
    recipe: Recipe,
    data: Dataset,
    out: PathLike,
    *,
    origin: CaptionModel | None = None,
    imported: Encoder | None = None,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> Progress:
    """Extract what is missing and train into the folder `out`, or resume the run that is there.

    A run with an `origin` starts from that model's weights, and adds new words to its own.
    `imported` stands in for the recipe's encoder.
    """
    if held_out := len(data.split("test")):
        log.info("%d photos are held out for `cosa evaluate`, as the test split.", held_out)
    data = Dataset(tuple(example for example in data.split("train", "val") if example.captions))
    run = RunFolder(Path(out), team.is_chief)
    with run.locked(), team.working():
        run.check_recipe(recipe)
        preferred = None if origin is None else origin.encoder.name
        encoder = imported or find_encoder(recipe.encoder, recipe.grid, preferred)
        # Before extraction, so that a wrong setting is found before time is spent.
        model = _model_for(team, recipe, _vocabulary(data, recipe, origin), encoder)
        if origin is not None:
            check_origin(origin, model)
            if new := len(model.vocabulary) - len(origin.vocabulary):
                log.info("New words in these captions, which the model gains: %d.", new)
        with team.strategy.scope():
            teacher = None if recipe.teacher is None else load_model(recipe.teacher)
            model.compile(teacher=teacher)
        features = extract(data, encoder, cache=cache, skip_bad=skip_bad)
        team.agree(str(len(features)), "their readable photos")
        if len(features) < len(data):  # The words of skipped photos must not count.
            model = _model_for(team, recipe, _vocabulary(features.data, recipe, origin), encoder)
        if teacher is None and model.cell.needs_teacher and recipe.epochs:
            teacher = _own_teacher(team, recipe, model.vocabulary, features, encoder, run)
        return Fitting(team, model, recipe, features, encoder, run).finish(teacher, origin)


def _own_teacher(
    team: Team,
    student: Recipe,
    vocabulary: Vocabulary,
    features: FeatureSet,
    encoder: Encoder,
    parent: RunFolder,
) -> CaptionModel:
    run = RunFolder(parent.teacher, team.is_chief)
    team.agree(str(parent.started), "what the run folder holds")
    if not parent.started:  # From then on the teacher must stay as it is.
        log.info("No `teacher` was given, so one is trained first, in %s.", run.path)
        recipe = teacher_recipe(student)
        with run.locked():
            run.check_recipe(recipe)
            model = _model_for(team, recipe, vocabulary, encoder)
            Fitting(team, model, recipe, features, encoder, run).finish()
        log.info("The teacher is ready. Training the student.")
    team.agree(str(run.model.exists()), "what the run folder holds")
    with team.strategy.scope():
        return load_model(run.path)


def _model_for(
    team: Team, recipe: Recipe, vocabulary: Vocabulary, encoder: Encoder
) -> CaptionModel:
    # Workers make their weights together, and would hang or abort on unequal shapes.
    precision = fast_precision() if recipe.precision == "auto" else recipe.precision
    team.agree(precision, "their precision, which --set precision=... settles")
    settings = recipe.model_dump_json(exclude={"encoder", "teacher", "precision"})
    team.agree(f"{settings} {encoder.identity} {vocabulary.words}", "their recipe or words")
    with team.strategy.scope():
        return build_model(recipe, vocabulary, encoder.identity)


def _vocabulary(data: Dataset, recipe: Recipe, origin: CaptionModel | None) -> Vocabulary:
    captions = data.split("train").captions
    if not captions:
        raise CosaError("The data has no training photos with captions.")
    if origin is not None:
        # Only cross-entropy can teach a word.
        grown = origin.vocabulary.grown(captions, recipe.min_count) if recipe.epochs else None
        return grown or origin.vocabulary
    return Vocabulary.from_captions(captions, recipe.min_count)

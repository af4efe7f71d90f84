"""From a recipe and a data set to a trained model."""

import logging
from pathlib import Path

import keras

from cosa_keras.captioner import Captioner
from cosa_keras.cells.catalogue import CELLS, teacher_settings
from cosa_keras.data.dataset import Dataset
from cosa_keras.data.extraction import extract
from cosa_keras.data.features import FeatureSet
from cosa_keras.data.pipeline import batches
from cosa_keras.decoding.search import Decoding
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.hardware import fast_precision, gpu_names
from cosa_keras.models.loading import load_model
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.callbacks import Checkpoint, EpochProgress, Validation
from cosa_keras.training.recipe import Recipe
from cosa_keras.training.recipe_loading import with_cell
from cosa_keras.training.run_folder import Progress, RunFolder
from cosa_keras.training.schedules import Staircase
from cosa_keras.vision.encoder import Encoder, load_encoder
from cosa_keras.vision.identity import EncoderIdentity

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    data: Dataset,
    out: PathLike,
    *,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> Progress:
    """Extract what is missing and train into the folder `out`, or resume the run that is there."""
    if held_out := len(data.split("test")):
        log.info("%d photos are held out for `cosa evaluate`, as the test split.", held_out)
    data = _captioned(data.split("train", "val"))
    run = RunFolder(Path(out))
    with run.locked():
        run.check_recipe(recipe)
        encoder = load_encoder(recipe.encoder, recipe.grid)
        vocabulary = Vocabulary.from_captions(_training_captions(data), recipe.min_count)
        # Before extraction, so that a wrong setting is found before time is spent.
        model = build_model(recipe, vocabulary, encoder.identity)
        teacher = None if recipe.teacher is None else load_model(recipe.teacher)
        model.compile(teacher=teacher)
        features = extract(data, encoder, cache=cache, skip_bad=skip_bad)
        if len(features) < len(data):  # The words of skipped photos must not count.
            vocabulary = Vocabulary.from_captions(
                _training_captions(features.data), recipe.min_count
            )
            model = build_model(recipe, vocabulary, encoder.identity)
        if teacher is None and model.cell.needs_teacher:
            if not run.started:  # From then on the teacher must stay as it is.
                _train_teacher(recipe, model.vocabulary, features, encoder, RunFolder(run.teacher))
            teacher = load_model(run.teacher)
        return _fit(model, recipe, features, encoder, run, teacher)


def _train_teacher(
    student: Recipe, vocabulary: Vocabulary, features: FeatureSet, encoder: Encoder, run: RunFolder
) -> None:
    log.info("No `teacher` was given, so one is trained first, in %s.", run.path)
    recipe = with_cell(student, teacher_settings(student.cell))
    with run.locked():
        run.check_recipe(recipe)
        _fit(build_model(recipe, vocabulary, encoder.identity), recipe, features, encoder, run)
    log.info("The teacher is ready. Training the student.")


def build_model(recipe: Recipe, vocabulary: Vocabulary, encoder: EncoderIdentity) -> CaptionModel:
    keras.utils.set_random_seed(recipe.seed)
    precision = fast_precision() if recipe.precision == "auto" else recipe.precision
    settings = dict(recipe.cell)
    cell = CELLS[settings.pop("type")](len(vocabulary), **settings, dtype=precision)
    decoding = Decoding(recipe.beam, recipe.max_length)
    return CaptionModel(cell, vocabulary, encoder, decoding, recipe.seed)


def _captioned(data: Dataset) -> Dataset:
    kept = Dataset(tuple(example for example in data if example.captions))
    if len(kept) < len(data):
        log.warning("Leaving out %d photos that have no caption.", len(data) - len(kept))
    return kept


def _training_captions(data: Dataset) -> list[str]:
    captions = data.split("train").captions
    if not captions:
        raise CosaError("The data has no training photos with captions.")
    return captions


def _compile(model: CaptionModel, recipe: Recipe, steps: int, teacher: CaptionModel | None) -> None:
    decay, sampling = recipe.lr_decay, recipe.scheduled_sampling
    rate = keras.optimizers.schedules.ExponentialDecay(
        recipe.lr, decay.epochs * steps, decay.factor, staircase=True
    )
    schedule = Staircase(sampling.increase, sampling.epochs * steps, sampling.limit)
    model.compile(
        keras.optimizers.Adam(rate, global_clipnorm=recipe.clip_norm),
        label_smoothing=recipe.label_smoothing,
        scheduled_sampling=schedule if sampling.increase else None,
        teacher=teacher,
    )
    model.optimizer.build(model.trainable_variables)


def _fit(
    model: CaptionModel,
    recipe: Recipe,
    features: FeatureSet,
    encoder: Encoder,
    run: RunFolder,
    teacher: CaptionModel | None = None,
) -> Progress:
    run.begin(recipe, features, teacher)
    training, validation = features.split("train"), features.split("val")
    steps = -(-len(training) // recipe.batch_size)
    _compile(model, recipe, steps, teacher)
    progress = run.restore(model)
    run.save_recipe(recipe, progress)
    log.info("Device: %s. Precision: %s.", (gpu_names() or ["CPU"])[0], model.dtype_policy.name)
    log.info(
        "%d training and %d validation photos, %d words, %s weights.",
        *(len(training), len(validation), len(model.vocabulary.words), f"{model.count_params():,}"),
    )
    if progress.epoch >= recipe.epochs:
        log.info("Nothing to train: %d epochs are done. --set epochs=N goes on.", progress.epoch)
        if not run.model.exists() and not progress.epoch:
            log.warning("The model that is saved is untrained.")
            run.save_model(model)
        return progress
    if progress.epoch:
        log.info("Resuming after epoch %d.", progress.epoch)
    callbacks: list[keras.callbacks.Callback] = [EpochProgress()]
    if len(validation) >= 2:
        callbacks.append(Validation(Captioner(model, encoder), validation))
    else:
        log.warning("Scoring needs two validation photos or more, so the last epoch is kept.")
    callbacks += [
        keras.callbacks.TensorBoard(run.logs, write_graph=False),
        Checkpoint(run, progress),
    ]
    model.fit(
        batches(training, model, recipe.batch_size, epochs=range(progress.epoch, recipe.epochs)),
        initial_epoch=progress.epoch,
        epochs=recipe.epochs,
        steps_per_epoch=steps,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )
    return progress

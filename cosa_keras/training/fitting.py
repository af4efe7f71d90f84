"""One model's `fit`, into a run folder."""

import logging

import keras

from cosa_keras.captioner import Captioner
from cosa_keras.data.features import FeatureSet
from cosa_keras.data.pipeline import batches
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.training.callbacks import Checkpoint, EpochProgress, Validation
from cosa_keras.training.distribution import Team
from cosa_keras.training.recipe import Recipe
from cosa_keras.training.run_folder import Progress, RunFolder
from cosa_keras.training.schedules import Staircase
from cosa_keras.vision.encoder import Encoder

log = logging.getLogger(__name__)


def fit_run(
    team: Team,
    model: CaptionModel,
    recipe: Recipe,
    features: FeatureSet,
    encoder: Encoder,
    run: RunFolder,
    teacher: CaptionModel | None = None,
) -> Progress:
    """Train what is left of the recipe's epochs. All workers leave together."""
    fingerprint = run.begin(recipe, features, teacher)
    training, validation = features.split("train"), features.split("val")
    steps = -(-len(training) // recipe.batch_size)
    with team.strategy.scope():
        _compile(model, recipe, steps, teacher)
    progress = run.restore(model)
    team.agree(f"{fingerprint} {progress.epoch}", "their data, or in what the run folder holds")
    if run.writes:
        run.save_recipe(recipe, progress)
    log.info("Device: %s. Precision: %s.", team, model.dtype_policy.name)
    log.info(
        "%d training and %d validation photos, %d words, %s weights.",
        *(len(training), len(validation), len(model.vocabulary.words), f"{model.count_params():,}"),
    )
    if progress.epoch >= recipe.epochs:
        log.info("Nothing to train: %d epochs are done. --set epochs=N goes on.", progress.epoch)
        if run.writes and not run.model.exists() and not progress.epoch:
            log.warning("The model that is saved is untrained.")
            run.save_model(model)
    else:
        if progress.epoch:
            log.info("Resuming after epoch %d.", progress.epoch)
        records = (
            _records(Captioner(model, encoder), validation, run, progress) if run.writes else []
        )
        model.fit(
            batches(
                training, model, recipe.batch_size, epochs=range(progress.epoch, recipe.epochs)
            ),
            initial_epoch=progress.epoch,
            epochs=recipe.epochs,
            steps_per_epoch=steps,
            callbacks=[EpochProgress(), *records],
            shuffle=False,
            verbose=0,
        )
    team.agree("finished", "how far they have come")
    return progress


def _records(
    captioner: Captioner, validation: FeatureSet, run: RunFolder, progress: Progress
) -> list[keras.callbacks.Callback]:
    writers = [keras.callbacks.TensorBoard(run.logs, write_graph=False), Checkpoint(run, progress)]
    if len(validation) < 2:
        log.warning("Scoring needs two validation photos or more, so the last epoch is kept.")
        return writers
    return [Validation(captioner, validation), *writers]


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

"""From a recipe to a model, and to its optimizer and objective in each stage."""

from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

from cosa_keras.cells.catalogue import cell_named
from cosa_keras.decoding.options import Decoding
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.hardware import fast_precision
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.provenance import Provenance
from cosa_keras.models.weights import named_weights
from cosa_keras.objectives.self_critical import Captioned, SelfCritical
from cosa_keras.text.vocabulary import Vocabulary
from cosa_keras.training.callbacks.averaging import optimizer_settings
from cosa_keras.training.recipes.schema import Recipe, SecondStage
from cosa_keras.training.schedules import Staircase, learning_rate


def build_model(
    recipe: Recipe,
    vocabulary: Vocabulary,
    encoder: EncoderIdentity,
    provenance: Provenance | None = None,
) -> CaptionModel:
    keras.utils.set_random_seed(recipe.seed)
    precision = fast_precision() if recipe.precision == "auto" else recipe.precision
    settings = dict(recipe.cell)
    kind = cell_named(settings.pop("type"))
    # A subclass may fix an argument of its parent's, and then can't be given it again.
    given = {key: x for key, x in settings.items() if x != kind.arguments()[key].default}
    cell = kind(len(vocabulary), **given, dtype=precision)
    decoding = Decoding(
        recipe.beam, recipe.max_length, recipe.length_penalty, recipe.repeat_penalty
    )
    return CaptionModel(
        cell, vocabulary, encoder, decoding, recipe.seed, provenance, recipe.veto.words
    )


def start_at_frequencies(model: CaptionModel, captions: list[str]) -> None:
    """Set the bias of any layer named `*classifier`, which spares the steps that would learn it."""
    size = len(model.vocabulary)
    counts = 1 + np.bincount(np.concatenate(model.vocabulary.encode(captions)), minlength=size)
    for name, weight in named_weights(model).items():
        if name.endswith("classifier/bias") and tuple(weight.shape) == (size,):
            weight.assign(np.log(counts / counts.sum()))


def compile_cross_entropy(
    model: CaptionModel, recipe: Recipe, steps: int, teacher: CaptionModel | None
) -> None:
    """An epoch has so many `steps`."""
    sampling = recipe.scheduled_sampling
    schedule = Staircase(sampling.increase, sampling.epochs * steps, sampling.limit)
    _compile(
        *(model, recipe, recipe, steps),
        label_smoothing=recipe.label_smoothing,
        head_loss=recipe.head_loss,
        scheduled_sampling=schedule if sampling.increase else None,
        teacher=teacher,
    )


def compile_self_critical(
    model: CaptionModel, recipe: Recipe, steps: int, training: Iterable[Captioned]
) -> None:
    stage = recipe.self_critical
    drawing = stage.model_dump(include={"samples", "baseline", "temperature"})
    _compile(model, stage, recipe, steps, self_critical=SelfCritical(training, **drawing))


def _compile(
    model: CaptionModel, stage: Recipe | SecondStage, recipe: Recipe, steps: int, **options: Any
) -> None:
    optimizer = keras.optimizers.Adam(
        learning_rate(stage.lr, stage.lr_decay, steps),
        global_clipnorm=recipe.clip_norm,
        weight_decay=(stage is recipe and recipe.weight_decay) or None,
        **optimizer_settings(float(stage.average_epochs) * steps),
    )
    biases = [x for x in model.trainable_variables if x.ndim < 2 or x.name.endswith("bias")]
    optimizer.exclude_from_weight_decay(biases)
    model.compile(optimizer, **options)
    if not model.optimizer.built:  # So that a checkpoint can fill it.
        model.optimizer.build(model.trainable_variables)

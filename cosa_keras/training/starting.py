"""The weights with which a run begins."""

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.features.course import Course
from cosa_keras.features.spread import evenly
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.training.building import start_at_frequencies
from cosa_keras.training.origin import take_weights
from cosa_keras.training.probing import fit_veto
from cosa_keras.training.recipes.schema import Recipe


def start_weights(
    model: CaptionModel, recipe: Recipe, origin: CaptionModel | None, course: Course
) -> None:
    if origin is None:
        _start_anew(model, recipe, course)
    else:
        take_weights(origin, model)
    if model.veto is None:
        return
    if origin and origin.veto and recipe.fine_tune:
        # What the old photos taught of a word may not hold for the new ones.
        model.veto.take_over(origin.veto)
        captions = model.vocabulary.encode(Dataset(course.examples).captions)
        model.veto.exempt({word for caption in captions for word in caption})
    else:
        fit_veto(model.veto, model.vocabulary, course, recipe.veto.price, recipe.veto.slack)


def _start_anew(model: CaptionModel, recipe: Recipe, course: Course) -> None:
    if recipe.feature_scale is not None and course.texts:
        model.cell.feature_mean.assign(course.texts.bridge.mean)  # So a text's own part is 0.
        model.cell.feature_scale.assign(recipe.feature_scale)
    elif recipe.feature_scale is not None:
        photos = course.photos
        model.adapt(*photos.read(evenly(photos.data.examples)), recipe.feature_scale)
    if recipe.frequency_bias:
        start_at_frequencies(model, Dataset(course.examples).captions)

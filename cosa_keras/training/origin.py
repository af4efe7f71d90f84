"""Starting a run from a trained model."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cosa_keras.errors import CosaError, first_few
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.training.recipe import Recipe

_INHERITED = ("units", "embedding_units", "attention_units", "k", "threshold")

log = logging.getLogger(__name__)


def sizes_of(origin: CaptionModel, recipe: Recipe) -> dict[str, Any]:
    """The settings that the recipe takes over from the model."""
    encoder, config = origin.encoder, origin.cell.get_config()
    return {
        "encoder": encoder.folder
        if encoder.folder and Path(encoder.folder).is_dir()
        else encoder.name,
        "grid": encoder.grid or recipe.grid,
        "cell": {
            name: config[name] for name in _INHERITED if name in config and name in recipe.cell
        },
    }


def check_origin(origin: CaptionModel, model: CaptionModel) -> None:
    origin.encoder.require(model.encoder, "The recipe's encoder")
    had, wanted = type(origin.cell), type(model.cell)
    if had is not wanted:
        raise CosaError(
            f"The model of --from has a {had.__name__}, and the recipe a {wanted.__name__}. "
            "Name the recipe that it was trained with."
        )
    old, new = _settings(origin), _settings(model)
    changed = first_few(
        [f"{k} is {old[k]}, not {new[k]}" for k in old if old[k] != new[k]], 9, "; "
    )
    grown = {(len(origin.vocabulary), len(model.vocabulary))}
    if len(origin.weights) != len(model.weights) or not all(
        a.ndim == b.ndim
        and all(x == y or (x, y) in grown for x, y in zip(a.shape, b.shape, strict=True))
        for a, b in zip(origin.weights, model.weights, strict=True)
    ):
        raise CosaError(f"The weights of --from don't fit the recipe: its {changed}.")
    if changed:
        log.warning("The recipe's settings apply, though in the model of --from %s.", changed)


def take_weights(origin: CaptionModel, model: CaptionModel) -> None:
    """A new word starts as the mean of the old ones, so that it changes few predictions."""
    for old, variable in zip(origin.get_weights(), model.weights, strict=True):
        margins = [(0, new - had) for had, new in zip(old.shape, variable.shape, strict=True)]
        variable.assign(np.pad(old, margins, "mean") if margins else old)
    model.steps_taken.assign(0)


def _settings(model: CaptionModel) -> dict[str, Any]:
    cell = {f"cell.{name}": getattr(model.cell, name) for name in model.cell.arguments()}
    del cell["cell.vocabulary_size"]
    return cell | asdict(model.decoding)

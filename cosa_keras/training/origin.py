"""Starting a run from a trained model."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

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
        "grid": encoder.grid,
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
    if [w.shape for w in origin.weights] != [w.shape for w in model.weights]:
        raise CosaError(f"The weights of --from don't fit the recipe: its {changed}.")
    if changed:
        log.warning("The recipe's settings apply, though in the model of --from %s.", changed)


def _settings(model: CaptionModel) -> dict[str, Any]:
    cell = {f"cell.{name}": getattr(model.cell, name) for name in model.cell.arguments()}
    return cell | asdict(model.decoding)

"""Starting a run from a trained model."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cosa_keras.cells.catalogue import type_of
from cosa_keras.errors import CosaError, first_few
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.weights import named_weights
from cosa_keras.training.recipes.loading import cell_keys, granted
from cosa_keras.training.recipes.reading import Request, overlaid
from cosa_keras.training.recipes.schema import Settings, flatten

_SIZES = (
    *("units", "embedding_units", "attention_units", "k", "threshold"),
    *("gated_hidden", "own_classifier"),
    *("depth", "heads", "window", "inner_units"),
)
_SEARCH = ("beam", "max_length", "length_penalty", "repeat_penalty", "veto.words")

log = logging.getLogger(__name__)


def settings_of(model: CaptionModel) -> Settings:
    """The keys of a recipe that would make a model like this one."""
    encoder, config = model.encoder, model.cell.get_config()
    here = encoder.folder and Path(encoder.folder).is_dir()
    # A user's cell keeps no argument that it was not given.
    cell = {name: config.get(name, x.default) for name, x in cell_keys(type(model.cell)).items()}
    return flatten(
        {
            "encoder": encoder.folder if here else encoder.name,
            **({"grid": encoder.grid} if encoder.grid else {}),
            "cell": {"type": type_of(type(model.cell)), **cell},
            **asdict(model.decoding),
            "veto": {"words": model.veto_words},
        }
    )


def inherited(request: Request, settings: Settings, of_model: Settings) -> Settings:
    """The `settings` of a request, with what they take over from the model of `--from`.

    That is its encoder and sizes. A `fine_tune` recipe also takes its cell and its search, but for
    the keys that the user has set.
    """
    if request.get("fine_tune") is True:
        others = {key: x for key, x in settings.items() if not key.startswith("cell.")}
        brought = {k: x for k, x in of_model.items() if k.startswith("cell.") or k in _SEARCH}
        settings = overlaid(others, brought, request.said)
    cell = granted(request, settings).cell
    fixed = ("encoder", "grid", *(f"cell.{name}" for name in _SIZES if name in cell))
    return overlaid(settings, {key: of_model[key] for key in fixed if key in of_model})


def check_origin(origin: CaptionModel, model: CaptionModel) -> None:
    origin.encoder.require(model.encoder, "The recipe's encoder")
    had, wanted = type(origin.cell), type(model.cell)
    if had is not wanted:
        raise CosaError(
            f"The model of --from has a {had.__name__}, and the recipe a {wanted.__name__}. "
            "Train `fine-tune`, which takes the model's own cell."
        )
    old, new = settings_of(origin), settings_of(model)
    changed = first_few(
        [
            f"{k} is {old[k]}, not {new.get(k)}"
            for k in old
            if k != "encoder" and old[k] != new.get(k)
        ],
        9,
        "; ",
    )
    grown = {(len(origin.vocabulary), len(model.vocabulary))}
    before, after = named_weights(origin.cell), named_weights(model.cell)
    if before.keys() != after.keys() or not all(
        x == y or (x, y) in grown
        for name, weight in before.items()
        for x, y in zip(weight.shape, after[name].shape, strict=True)
    ):
        raise CosaError(f"The weights of --from don't fit the recipe: its {changed}.")
    if changed:
        log.warning("The recipe's settings apply, though in the model of --from %s.", changed)


def take_weights(origin: CaptionModel, model: CaptionModel) -> None:
    """A new word is predicted as the mean of the old ones, so that it changes few predictions.

    Its embedding is drawn like theirs: the mean would make all new words one, to the state.
    """
    weights, chance = named_weights(origin.cell), np.random.default_rng(model.seed)
    for name, variable in named_weights(model.cell).items():
        old = np.asarray(weights[name])
        margins = [(0, new - had) for had, new in zip(old.shape, variable.shape, strict=True)]
        grown = np.pad(old, margins, "mean") if margins else old
        if name == "word_embedding/embeddings":
            new = grown[len(old) :]
            new += old.std(axis=0) * chance.standard_normal(new.shape)
        variable.assign(grown)

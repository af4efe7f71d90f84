"""The 15 recipes, at a tiny size."""

import keras

from cosa_keras.cells import SATCell
from cosa_keras.training.recipe_loading import load_recipe
from cosa_keras.training.train import build_model

from helpers import ENCODER, SIZES, VOCABULARY, model_of, scramble

RECIPES = (
    *("base", "base-sdm", "base-ham", "base-ham-refine", "cosa", "updown", "updown-cosa"),
    *("sat", "sat-hard", "sat-kv", "sat-kvsa"),
    *("anet", "anet-no-residual", "anet-no-residual-shortcut", "cosa-full"),
)


def tiny(name, *changes, encoder=ENCODER):
    """The recipe's model with random weights, not compiled."""
    sizes = [f"cell.{key}={size}" for key, size in SIZES.items() if key != "vocabulary_size"]
    fewer = ["cell.k=3"] if "k" in load_recipe(name).cell else []
    settings = [*sizes, *fewer, "precision=float32", "max_length=6", "beam=2", *changes]
    return scramble(build_model(load_recipe(name, settings), VOCABULARY, encoder))


def compiled(model, lr=0.02, **options):
    """The model, compiled with a teacher if it needs one."""
    if model.cell.needs_teacher:
        options["teacher"] = model_of(SATCell(**SIZES), encoder=model.encoder, seed=5)
    model.compile(keras.optimizers.Adam(lr), **options)
    return model

"""The 15 recipes, at a tiny size."""

from cosa_keras.training.building import build_model
from cosa_keras.training.recipes.loading import load_recipe

from helpers import ENCODER, SIZES, VOCABULARY, scramble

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

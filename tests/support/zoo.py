"""Each model's recipe, at a tiny size."""

from cosa_keras.training.building import build_model
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.recipes.reading import bundled_names

from helpers import ENCODER, SIZES, VOCABULARY, scramble

# Each model has a recipe of its name. These others are for one data set or task.
_OTHERS = ("demo", "everyday", "fine-tune", "flickr8k")
RECIPES = [x for x in bundled_names() if "/" not in x and x not in _OTHERS]


def tiny(name, *changes, encoder=ENCODER, vocabulary=VOCABULARY):
    """The recipe's model with random weights, not compiled."""
    sizes = [f"cell.{key}={size}" for key, size in SIZES.items() if key != "vocabulary_size"]
    fewer = ["cell.k=3"] if "k" in load_recipe(name).cell else []
    settings = [*sizes, *fewer, "precision=float32", "max_length=6", "beam=2", *changes]
    return scramble(build_model(load_recipe(name, settings), vocabulary, encoder))


def without_dropout(name, *changes, **options):
    inner = ["cell.inner_dropout=0"] if load_recipe(name).cell["type"] == "transformer" else []
    return tiny(name, "cell.dropout=0", *inner, *changes, **options)

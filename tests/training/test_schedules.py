import numpy as np
import pytest

from cosa_keras import CosaError
from cosa_keras.training.building import compile_cross_entropy
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.recipes.schema import Decay
from cosa_keras.training.schedules import learning_rate

from zoo import tiny


def test_a_cosine_warms_up_falls_to_its_factor_and_stays():
    rate = learning_rate(2.0, Decay(shape="cosine", factor=0.1, epochs=5, warmup=0.2), steps=10)
    found = [float(rate(step)) for step in (0, 10, 30, 50, 500)]
    assert found == pytest.approx([2 / 11, 2, 1.1, 0.2, 0.2])


def test_stairs_take_no_warm_up():
    with pytest.raises(CosaError, match="needs the `shape` cosine"):
        load_recipe("cosa", ["lr_decay.warmup=0.1"])


def test_weight_decay_shrinks_matrices_and_leaves_biases():
    model = tiny("base")
    compile_cross_entropy(model, load_recipe("base", ["lr=0.5", "weight_decay=0.2"]), 10, None)
    weights = model.trainable_variables
    before = [x.numpy() for x in weights]
    model.optimizer.apply([np.zeros_like(x) for x in before], weights)
    for old, new in zip(before, weights, strict=True):
        np.testing.assert_allclose(new.numpy(), old * (0.9 if old.ndim > 1 else 1), rtol=1e-5)

"""Layers, cells, search and `fit` on JAX, in an environment that has no TensorFlow."""

import json
import os
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from commands import shell
from on_jax import measure
from zoo import RECIPES, tiny

pytestmark = pytest.mark.full

TESTS = Path(__file__).parent


@pytest.fixture(scope="module")
def on_jax(tmp_path_factory):
    """Runs Python there."""
    folder = tmp_path_factory.mktemp("jax")
    shell(sys.executable, "-m", "venv", folder)
    shell(folder / "bin" / "pip", "install", f"keras=={version('keras')}", "jax", "pytest")
    paths = os.pathsep.join(map(str, (TESTS, TESTS.parent)))
    settings = {**os.environ, "KERAS_BACKEND": "jax", "PYTHONPATH": paths}
    return lambda *arguments: shell(folder / "bin" / "python", *arguments, env=settings)


def test_the_environment_has_no_tensorflow(on_jax):
    assert "tensorflow" not in on_jax("-m", "pip", "list")
    assert on_jax("-c", "import keras; print(keras.backend.backend())") == "jax\n"


def test_the_layers_pass_their_tests(on_jax):
    assert " passed" in on_jax("-m", "pytest", "-q", TESTS / "test_layers.py")


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_of_tensorflow_scores_searches_and_trains_alike(name, on_jax, tmp_path):
    tiny(name, "cell.dropout=0").save(tmp_path / "model.keras")
    found = json.loads(on_jax(TESTS / "on_jax.py", tmp_path / "model.keras"))
    expected = measure(tmp_path / "model.keras")
    assert found["words"] == expected["words"]
    for key in ("log_probs", "log_prob", "losses"):
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-3, atol=1e-5, err_msg=key)
    assert found["noisy_losses"][-1] < found["noisy_losses"][0]

"""Layers, cells, search and `fit` on JAX, in an environment that has no TensorFlow."""

import json
import os
import sys
from importlib.metadata import version

import numpy as np
import pytest

from cosa_keras import load_data, load_model, score
from cosa_keras.annotations.result_files import read_results
from study.__main__ import main as study
from study.records import Results
from study.rows import ROWS

from commands import TINY, cosa, invoke, sets, shell
from on_jax import measure
from places import ROOT, SUPPORT
from zoo import RECIPES, without_dropout

pytestmark = pytest.mark.full

FOR_THE_STUDY = ("click", "filelock", "pydantic", "pyyaml", "regex")


@pytest.fixture(scope="module")
def on_jax(tmp_path_factory):
    """Runs Python there."""
    folder = tmp_path_factory.mktemp("jax")
    shell(sys.executable, "-m", "venv", folder)
    packages = [f"keras=={version('keras')}", "jax", "pytest", *FOR_THE_STUDY]
    shell(folder / "bin" / "pip", "install", *packages)
    paths = os.pathsep.join(map(str, (SUPPORT, ROOT)))
    settings = {**os.environ, "KERAS_BACKEND": "jax", "PYTHONPATH": paths}
    return lambda *arguments: shell(folder / "bin" / "python", *arguments, env=settings)


def test_the_environment_has_no_tensorflow(on_jax):
    assert "tensorflow" not in on_jax("-m", "pip", "list")
    assert on_jax("-c", "import keras; print(keras.backend.backend())") == "jax\n"


def test_the_layers_pass_their_tests(on_jax):
    assert " passed" in on_jax("-m", "pytest", "-q", ROOT / "tests/layers/test_layers.py")


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_of_tensorflow_scores_searches_and_trains_alike(name, on_jax, tmp_path):
    without_dropout(name).save(tmp_path / "model.keras")
    found = json.loads(on_jax(SUPPORT / "on_jax.py", tmp_path / "model.keras"))
    expected = measure(tmp_path / "model.keras")
    assert found["words"] == expected["words"]
    for key in ("log_probs", "log_prob", "losses"):
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-3, atol=1e-5, err_msg=key)
    assert found["noisy_losses"][-1] < found["noisy_losses"][0]


def test_the_study_trains_models_that_caption_alike_on_tensorflow(on_jax, scenes, run, tmp_path):
    runs, results = tmp_path / "runs", Results(tmp_path / "results")
    changes = sets(*TINY, "encoder=patches", "epochs=4", "lr=0.03", "cell.dropout=0")
    invoke(study, "pack", scenes, tmp_path / "pack", *changes)
    rows = ("cosa", "cosa-self-critical", "ensemble-of-seeds", "sat-kvsa-summed")
    places = ("--runs", runs, "--results", results.folder)
    chosen = (f"--row={row}" for row in rows)
    on_jax("-m", "study", "run", tmp_path / "pack", "--jax", *places, *changes, *chosen)

    assert load_model(runs / "cosa").vocabulary.words == load_model(run).vocabulary.words
    dev = load_data(scenes).split("dev")
    for row in rows:
        members = ROWS[row].members if row == "ensemble-of-seeds" else [row]
        flags = ("--data", scenes, "--split", "dev", "--out", tmp_path / "dev.json", "--json")
        scores = json.loads(cosa("evaluate", *(runs / name for name in members), *flags).stdout)
        nats, words = np.sum([*results.losses(row).values()], axis=0)
        assert nats / words == pytest.approx(scores["loss"], abs=1e-3)
        said = read_results(tmp_path / "dev.json")
        assert read_results(results.predictions(row, "dev")) == said
        if epochs := results.record(row).dev:
            kept = score([said[str(x.id)] for x in dev], [x.captions for x in dev])["CIDEr-D"]
            assert kept == pytest.approx(epochs[-1], abs=0.01)
            assert kept > 0

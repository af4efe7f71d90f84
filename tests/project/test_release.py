"""What the release stored opens whole. `support/release/README.md` describes the files."""

import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import extract, load_data, load_encoder, load_model
from cosa_keras.models.weights import named_weights
from cosa_keras.presets import model_file
from cosa_keras.training.building import compile_cross_entropy
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.runs.state import restore
from study.pack import Pack

from commands import cosa, history, json_lines, mistake, sets, snapshot
from helpers import array, make_batch, scramble, tensors
from places import SUPPORT

ARCHIVE = SUPPORT / "release" / "version-1.tar.xz"
with tarfile.open(ARCHIVE) as _archive:
    KINDS = sorted(Path(x).parent.name for x in _archive.getnames() if re.match("cells/.*keras", x))


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """What the release itself got from its files, which are now in the current folder."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def check_captions(run, captions):
    lines = cosa(
        "caption", *(x["image"] for x in captions), "--model", run, "--json", "--float32"
    ).stdout
    released = [{key: line[key] for key in captions[0]} for line in json_lines(lines)]
    assert released == [pytest.approx(line, abs=2e-3) for line in captions]


def check_resumed(name, expected, *flags):
    run = expected["runs"][name]
    cosa(*run["command"], "--out", name, "--float32", *flags)
    losses = [epoch["loss"] for epoch in history(Path(name))["history"]]
    assert losses == pytest.approx(run["losses"], abs=1e-3)
    check_captions(name, run["captions"])
    records = tf.data.TFRecordDataset(list(map(str, Path(name, "logs").iterdir())))
    # Only the latest event file has the recipe, so the release's was known as the run's own.
    assert sum(b"_hparams_/session_start" in x for x in records.as_numpy_iterator()) == 1


@pytest.mark.parametrize("name", ["finished", "mid-epoch", "self-critical", "tuned"])
def test_a_run_resumes_to_the_releases_captions(expected, name):
    check_resumed(name, expected)


def test_a_run_resumes_after_its_recipe_and_the_order_of_its_weights_have_changed(
    expected, bundled_recipes, monkeypatch
):
    with (bundled_recipes / "demo.yaml").open("a") as file:
        file.write("label_smoothing: 0.3\ncell.threshold: 0.5\n")
    monkeypatch.setattr("cosa_keras.cells.CoSACell.create", _head_first)
    check_resumed("mid-epoch", expected)


def test_a_first_epoch_resumes_after_the_bundled_model_has_changed(expected, monkeypatch):
    command = expected["runs"]["tuned"]["command"]
    at = command.index("--from") + 1
    with zipfile.ZipFile(model_file(command[at])) as archive:
        config = json.loads(archive.read("config.json"))["config"]
    digest = json.loads(Path("tuned/run.json").read_text())["data"]["--from"]
    Path("then.json").write_text(json.dumps({digest: config}))
    monkeypatch.setattr("cosa_keras.training.runs.version_1.BUNDLED", Path("then.json"))
    command[at] = "bundled"
    check_resumed("tuned", expected)
    assert load_model("tuned").provenance.tuned_from == (f"bundled (weights {digest})",)


def _head_first(cell):
    from cosa_keras.layers.lstm_step import LSTMStep

    regions, hidden = (None, None, cell.units), (None, cell.units)
    cell._create_head(regions, hidden)
    cell._create_attention(regions, hidden)
    cell.lstm = LSTMStep(cell.units, **cell.part("lstm"))
    cell.mean_gates = cell.linear(4 * cell.units, "mean_gates", use_bias=False)
    cell.region_embedding = cell.linear(cell.units, "region_embedding", activation="relu")


def test_a_run_still_refuses_another_recipe_or_other_data(expected):
    command, before = expected["runs"]["finished"]["command"], snapshot(Path())
    other = [*command[:1], "cosa", *command[2:], *sets("encoder=patches")]
    assert "cell.dropout was 0.0 and is now 0.5" in mistake(*other, "--out", "finished")
    assert snapshot(Path()) == before
    annotations = Path("data/dataset.json")
    annotations.write_text(annotations.read_text().replace("red", "pink"))
    assert "`train` was 12 photos" in mistake(*command, "--out", "finished")


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_model_and_its_state_open(expected, name):
    folder = Path("cells", name)
    model = load_model(folder)
    found = array(model(tensors(make_batch()))["log_probs"])
    np.testing.assert_allclose(found, expected["cells"][name], atol=1e-4)
    weights = {key: array(weight) for key, weight in named_weights(model).items()}
    compile_cross_entropy(scramble(model, 1), load_recipe(name, ["average_epochs=1"]), 1, None)
    restore(folder / "state.npz", model)
    np.testing.assert_equal({key: array(x) for key, x in named_weights(model).items()}, weights)
    for multiple, kind in enumerate(("momentum", "velocity", "average"), 2):
        slots = [x for x in model.optimizer.variables if x.name.endswith(kind)]
        for slot, weight in zip(slots, model.trainable_variables, strict=True):
            np.testing.assert_allclose(array(slot), multiple * array(weight), rtol=1e-6)


def test_its_predictions_are_written_again_unless_they_were_edited(expected):
    predictions = Path("finished/predictions-test.json")
    copy = shutil.copytree("finished", "edited") + "/predictions-test.json"
    before = predictions.read_bytes()
    cosa("evaluate", "finished", "--data", "data")
    assert predictions.read_bytes() == before
    Path(copy).write_bytes(edited := before.replace(b"blue", b"navy"))
    assert copy in mistake("evaluate", "edited", "--data", "data")
    assert Path(copy).read_bytes() == edited


def test_the_export_serves_and_gets_a_next_version(expected):
    captions = expected["runs"]["finished"]["captions"]
    assert cosa("export", "finished", "export").stdout == "export/2\n"
    for version in ("export/1", "export/2"):
        served = tf.saved_model.load(version)
        photos = tf.constant([Path(x["image"]).read_bytes() for x in captions])
        said = served.signatures["serving_default"](photos)["caption"].numpy()
        assert [x.decode() for x in said] == [x["caption"] for x in captions]


def test_the_store_the_pack_and_the_recipe_open(expected):
    before, data = snapshot(Path("features")), load_data("data")
    stored = extract(data, load_encoder("patches", 2), cache="features").split("val")
    assert snapshot(Path("features")) == before
    fresh = extract(data.split("val"), load_encoder("patches", 2), cache="fresh")
    photos, packed = Pack(Path("pack")).split("val")
    assert photos.captions == stored.data.captions
    for features in (stored.read(stored.data.examples)[0], packed):
        np.testing.assert_allclose(features, fresh.read(fresh.data.examples)[0], atol=0.005)
    recipe = load_recipe("recipe.yaml")
    assert (recipe.grid, recipe.cell["units"], recipe.lr, recipe.cell["k"]) == (2, 12, 0.03, 3)

"""A run goes on with what it began with, whatever has changed around it."""

import json
import random
import shutil
import signal

import numpy as np
import pytest

from cosa_keras import load_model
from cosa_keras.training.recipes.loading import load_recipe

from commands import cosa, history, state, stop_at, train


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


@pytest.fixture(scope="module")
def third_epoch(run, scenes, tmp_path_factory):
    """The state of `run` after one more epoch."""
    folder = shutil.copytree(run, tmp_path_factory.mktemp("third") / "run")
    train(scenes, folder, "epochs=3")
    return state(folder)


def test_the_order_of_a_caption_files_rows_does_not_count(copy, scenes, third_epoch, tmp_path):
    images, chance = json.loads((scenes / "dataset.json").read_text())["images"], random.Random(0)
    for items in (images, *(image["sentences"] for image in images)):
        chance.shuffle(items)
    (shuffled := tmp_path / "shuffled.json").write_text(json.dumps({"images": images}))
    train(shuffled, copy, "epochs=3", flags=["--images", scenes / "images"])
    np.testing.assert_equal(state(copy), third_epoch)


def test_a_changed_bundled_recipe_does_not_count(copy, scenes, third_epoch, bundled_recipes):
    (bundled_recipes / "demo.yaml").write_text("extends: sat\nlr: 0.5\n")
    train(scenes, copy, "epochs=3")
    np.testing.assert_equal(state(copy), third_epoch)


def test_another_recipe_or_a_dropped_setting_is_refused(copy, scenes):
    assert "cell.hybrid was True" in train(scenes, copy, recipe="base", status=2).stderr
    dropped = cosa("train", "demo", "--data", scenes, "--out", copy, status=2)
    assert "batch_size was 8 and is now 16" in dropped.stderr


@pytest.mark.full
def test_a_run_that_was_copied_without_hidden_files_goes_on(copy, scenes, third_epoch):
    shutil.rmtree(copy / ".cosa", ignore_errors=True)
    train(scenes, copy, "epochs=3")
    np.testing.assert_equal(state(copy), third_epoch)


@pytest.mark.full
def test_the_runs_own_recipe_file_may_be_edited_to_go_on_but_not_to_change_it(copy, scenes):
    recipe = copy / "recipe.yaml"
    command, text = ("train", recipe, "--data", scenes, "--out", copy), recipe.read_text()
    recipe.write_text(text.replace("\nlr: 0.005", "\nlr: 0.1"))
    assert "lr was 0.005 and is now 0.1" in cosa(*command, status=2).stderr
    recipe.write_text(edited := text.replace("\nepochs: 2", "\nepochs: 3  # One more."))
    cosa(*command)
    assert (len(history(copy)["history"]), recipe.read_text()) == (3, edited)


@pytest.mark.full
def test_a_changed_bundled_model_does_not_count(run, scenes, tmp_path, monkeypatch):
    shutil.copy(run / "model.keras", bundled := tmp_path / "bundled.keras")
    for module in ("presets", "training.plan"):
        monkeypatch.setattr(f"cosa_keras.{module}.BUNDLED_MODEL", bundled)
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    tuning = {"recipe": "fine-tune", "flags": ["--from", "bundled"]}
    train(scenes, whole, "epochs=1", **tuning)
    with stop_at(0, 2):
        train(scenes, parts, "epochs=1", **tuning, status=128 + signal.SIGTERM)
    bundled.write_text("Another model.")
    train(scenes, parts, "epochs=1", **tuning)
    np.testing.assert_equal(state(parts), state(whole))


def test_the_model_that_train_names_exists(copy, scenes, tmp_path):
    (copy / "model.keras").unlink()
    said = train(scenes, copy, "epochs=2")
    assert "is gone" in said.stderr
    assert int(load_model(said.stdout.strip()).steps_taken.numpy()) == 2 * 40 // 8
    with stop_at(0, 2):
        train(scenes, tmp_path / "early", "epochs=1", status=128 + signal.SIGTERM)
    named = train(scenes, tmp_path / "early", "epochs=0").stdout.strip()
    assert int(load_model(named).steps_taken.numpy()) == 2


@pytest.mark.full
def test_the_second_stage_needs_no_teacher(scenes, tmp_path):
    train(scenes, tmp_path, "cell.type=sat-kvsa", "epochs=1")
    shutil.rmtree(tmp_path / "teacher")
    train(scenes, tmp_path, "cell.type=sat-kvsa", "epochs=1", "self_critical.epochs=1")
    assert history(tmp_path)["stage"] == "self_critical"


@pytest.mark.full
def test_a_run_stopped_in_its_teacher_keeps_its_settings(scenes, tmp_path, bundled_recipes):
    supported = "cell.type=sat-kvsa", "epochs=1"
    with stop_at(0, 1):
        train(scenes, tmp_path / "run", *supported, status=128 + signal.SIGTERM)
    assert not (tmp_path / "run" / "run.json").exists()
    (bundled_recipes / "demo.yaml").write_text("extends: sat\nlr: 0.5\nlabel_smoothing: 0.3\n")
    assert "lr was" in train(scenes, tmp_path / "run", *supported, "lr=0.1", status=2).stderr
    train(scenes, tmp_path / "run", *supported)
    assert load_recipe(str(tmp_path / "run" / "recipe.yaml")).lr == 5e-3

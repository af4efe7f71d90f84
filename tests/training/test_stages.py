"""Runs of two stages, and runs that start from a model."""

import shutil

import numpy as np
import pytest

from cosa_keras import load_model

from commands import history, state, train

ALONE = ("epochs=0", "self_critical.epochs=1")


@pytest.fixture(scope="module")
def two_stages(run, scenes, tmp_path_factory):
    folder = shutil.copytree(run, tmp_path_factory.mktemp("stages") / "run")
    train(scenes, folder, "epochs=2", "self_critical.epochs=1")
    return folder


def test_the_second_stage_goes_on_from_the_best_model_and_logs_its_own(two_stages, run):
    first = load_model(two_stages / "cross-entropy.keras")
    np.testing.assert_equal(first.get_weights(), load_model(run).get_weights())
    epochs = history(two_stages)["history"]
    assert ["reward" in epoch for epoch in epochs] == [False, False, True]
    assert {"reward", "baseline", "length", "bad_endings", "val_CIDEr-D"} < epochs[2].keys()
    assert history(two_stages)["best_score"] == max(epoch["val_CIDEr-D"] for epoch in epochs)


def test_once_it_has_begun_the_first_stage_and_its_settings_stay(two_stages, scenes):
    for change, message in (("epochs=3", "epochs was 2"), ("self_critical.lr=0.1", "lr was")):
        assert message in train(scenes, two_stages, "epochs=2", change, status=2).stderr


@pytest.mark.full
def test_it_resumes_exactly_in_either_stage(two_stages, scenes, tmp_path):
    both = ("epochs=2", "self_critical.epochs=2")
    train(scenes, tmp_path / "whole", *both)
    train(scenes, tmp_path / "early", "epochs=1")
    for parts in (tmp_path / "early", shutil.copytree(two_stages, tmp_path / "late")):
        assert "Resuming" in train(scenes, parts, *both).stderr
        np.testing.assert_equal(state(parts), state(tmp_path / "whole"))


@pytest.mark.full
def test_the_second_stage_runs_alone_from_a_model(run, scenes, tmp_path):
    settings = {"recipe": "cosa", "flags": ["--from", run]}
    messages = train(scenes, tmp_path, *ALONE, "self_critical.lr=0.5", **settings).stderr
    assert "cell.dropout is 0.0, not 0.25" in messages
    origin, start = load_model(run), load_model(tmp_path / "cross-entropy.keras")
    assert (start.vocabulary.words, start.cell.k) == (origin.vocabulary.words, 3)
    np.testing.assert_equal(start.get_weights()[1:], origin.get_weights()[1:])
    assert ["reward" in epoch for epoch in history(tmp_path)["history"]] == [True]
    assert history(tmp_path)["best_score"] >= history(run)["best_score"]
    origin.cell.ham.classifier.bias.assign_add(np.ones(len(origin.vocabulary)))
    origin.save(other := tmp_path / "other.keras")
    settings["flags"] = ["--from", other]
    refused = train(scenes, tmp_path, *ALONE, "self_critical.lr=0.5", **settings, status=2)
    assert "`--from` was" in refused.stderr


@pytest.mark.full
def test_a_supported_model_needs_no_teacher_for_the_second_stage(scenes, tmp_path):
    messages = train(scenes, tmp_path, *ALONE, "encoder=patches", recipe="sat-kvsa").stderr
    assert "starts from random weights" in messages
    assert not (tmp_path / "teacher").exists()
    assert (tmp_path / "model.keras").exists()


@pytest.mark.parametrize(
    ("recipe", "changes", "message"),
    [
        ("sat", [], "has a CoSACell, and the recipe a SATCell"),
        ("base", [], "cell.memory is True, not False"),
        ("demo", ["grid=2"], "Features of different encoders"),
        ("demo", ["self_critical.samples=1"], "needs 2 or more `samples`"),
    ],
)
def test_a_recipe_that_does_not_fit_the_model_is_refused(
    run, scenes, tmp_path, recipe, changes, message
):
    refused = train(scenes, tmp_path, *changes, recipe=recipe, flags=["--from", run], status=2)
    assert message in refused.stderr

"""`cosa train` and its run folder."""

import json
import shutil

import keras
import numpy as np
import pytest

import cosa_keras
from cosa_keras import load_data, load_model
from cosa_keras.hardware import precision_for
from cosa_keras.training.runs.folder import RunFolder

from commands import cosa, history, state, train


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(scenes, tmp_path):
    noise = ("cell.dropout=0.3", "scheduled_sampling={increase: 0.2, epochs: 1}")
    first = train(scenes, tmp_path / "whole", *noise, "epochs=3")
    assert first.stdout == f"{tmp_path / 'whole' / 'model.keras'}\n"
    assert "Precision: float32" in first.stderr
    assert "Device: " in first.stderr
    train(scenes, tmp_path / "parts", *noise, "epochs=1")
    assert "Resuming after epoch 1" in train(scenes, tmp_path / "parts", *noise, "epochs=3").stderr
    np.testing.assert_equal(state(tmp_path / "parts"), state(tmp_path / "whole"))


def test_the_best_epoch_is_kept_and_not_the_last(scenes, tmp_path, monkeypatch):
    scores = iter([10.0, 30.0, 20.0])
    monkeypatch.setattr(
        "cosa_keras.training.callbacks.epochs.score",
        lambda *_: dict.fromkeys(("CIDEr-D", "BLEU-4", "ROUGE-L"), next(scores)),
    )
    said = train(scenes, tmp_path, "epochs=3").stderr
    assert said.endswith("The best model is that of epoch 2, at CIDEr-D 30.0.\n")
    assert history(tmp_path)["best_epoch"] == 2
    assert int(load_model(tmp_path).steps_taken.numpy()) == 2 * 40 // 8


def test_evaluate_gives_the_score_that_validation_saw(run, scenes, tmp_path):
    results = tmp_path / "results.json"
    shown = cosa("evaluate", run, "--data", scenes, "--split", "dev", "--json", "--out", results)
    assert json.loads(shown.stdout)["CIDEr-D"] == pytest.approx(history(run)["best_score"])
    scores, best = json.loads(shown.stdout), history(run)["history"][history(run)["best_epoch"] - 1]
    assert scores.pop("loss") == pytest.approx(best["val_loss"], abs=1e-5)
    assert json.loads(cosa("score", results, scenes, "--json").stdout) == scores


def test_python_trains_as_the_command_does_and_takes_callbacks(run, scenes, tmp_path):
    seen = []

    class Watcher(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            seen.append(logs["val_loss"])
            self.model.stop_training = epoch == 1

        def on_train_batch_end(self, batch, logs):
            self.model.stop_training = int(self.model.steps_taken.numpy()) == 7

    settings = {"cell": {"units": 16}, "min_count": 1, "batch_size": 8, "precision": "float32"}
    settings |= {"epochs": 2, "self_critical.epochs": 1}
    file = cosa_keras.train("demo", scenes, tmp_path, settings=settings, callbacks=[Watcher()])
    assert (file, len(seen), history(tmp_path)["step"]) == (tmp_path / "model.keras", 1, 2)
    cosa_keras.train("demo", load_data(scenes), tmp_path, settings=settings, callbacks=[Watcher()])
    np.testing.assert_equal(state(tmp_path), state(run))
    assert seen == [epoch["val_loss"] for epoch in history(run)["history"]]


def test_a_finished_run_is_left_alone(run, scenes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert "Nothing to train" in train(scenes, copy, "epochs=1").stderr
    for name in ("model.keras", "recipe.yaml"):
        assert (copy / name).read_bytes() == (run / name).read_bytes()


def test_it_says_what_it_leaves_out_and_when_the_model_is_untrained(scenes, tmp_path):
    messages = train(scenes, tmp_path, "epochs=0", "min_count=60").stderr
    assert "6 photos are held out" in messages
    assert "--set min_count=1" in messages
    assert "untrained" in messages


@pytest.mark.full
def test_a_run_resumes_under_another_precision(run, scenes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    train(scenes, copy, "epochs=3", "precision=mixed_float16")
    losses = [epoch["loss"] for epoch in history(copy)["history"]]
    assert losses[2] < losses[1]


def test_other_settings_or_data_are_refused_and_overwrite_nothing(run, scenes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert "lr was 0.005 and is now 0.1" in train(scenes, copy, "lr=0.1", status=2).stderr
    annotations = shutil.copytree(scenes, tmp_path / "data") / "dataset.json"
    annotations.write_text(annotations.read_text().replace("red", "pink"))
    assert "`train` was 40 photos" in train(annotations, copy, status=2).stderr
    for name in ("model.keras", "state.npz", "recipe.yaml", "run.json"):
        assert (copy / name).read_bytes() == (run / name).read_bytes()


def test_a_folder_that_is_in_use_is_refused(scenes, tmp_path):
    with RunFolder(tmp_path).locked():
        assert "Another process" in train(scenes, tmp_path, status=2).stderr


def test_the_vocabulary_comes_from_usable_training_photos_alone(scenes, tmp_path):
    annotations = shutil.copytree(scenes, tmp_path / "data") / "dataset.json"
    content = json.loads(annotations.read_text())
    images = content["images"]
    for number, word in {0: "validated", 6: "tested", -2: "trained", -1: "broken"}.items():
        images[number]["sentences"].append({"raw": word})
    annotations.write_text(json.dumps(content))
    (tmp_path / "data" / "images" / images[-1]["filename"]).write_bytes(b"")
    assert images[-1]["filename"] in train(annotations, tmp_path / "run", status=2).stderr
    train(annotations, tmp_path / "run", "epochs=0", flags=["--skip-bad"])
    words = set(load_model(tmp_path / "run").vocabulary.words)
    assert words & {"validated", "tested", "trained", "broken"} == {"trained"}


@pytest.mark.parametrize(
    ("gpus", "flags", "precision"),
    [
        ([], {"avx2"}, "float32"),
        ([], {"amx_bf16"}, "mixed_bfloat16"),
        ([], {"avx512f", "avx512_bf16"}, "mixed_bfloat16"),
        ([(6, 1)], {"amx_bf16"}, "float32"),
        ([(7, 5), (9, 0)], set(), "mixed_float16"),
        ([(8, 0)], set(), "mixed_bfloat16"),
    ],
)
def test_auto_precision_goes_by_the_hardware(gpus, flags, precision):
    assert precision_for(gpus, flags) == precision

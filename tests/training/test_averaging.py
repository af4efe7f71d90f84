"""Runs that keep a moving average of their weights."""

import json

import numpy as np
import pytest

from cosa_keras import load_model
from cosa_keras.training.callbacks.epochs import EpochProgress

from commands import cosa, history, state, train


@pytest.mark.full
def test_the_average_is_saved_and_scored_and_does_not_change_training(
    run, scenes, tmp_path, monkeypatch
):
    steps, original = [], EpochProgress.on_train_batch_end

    def watch(self, batch, logs=None):
        original(self, batch, logs)
        steps.append([weight.numpy() for weight in self.model.trainable_weights])

    monkeypatch.setattr(EpochProgress, "on_train_batch_end", watch)
    train(scenes, tmp_path, "epochs=2", "average_epochs=0.4")  # An epoch is five steps.
    for name, plain in state(run).items():
        if name.startswith("model"):
            np.testing.assert_equal(state(tmp_path)[name], plain)

    count, kept = 5 * history(tmp_path)["best_epoch"], np.exp(-1 / 2)
    shares = kept ** np.arange(count)[::-1] * np.array([1] + [1 - kept] * (count - 1))
    for saved, *path in zip(load_model(tmp_path).trainable_weights, *steps[:count], strict=True):
        np.testing.assert_allclose(saved.numpy(), np.tensordot(shares, path, 1), atol=1e-5)
    scores = cosa("evaluate", tmp_path, "--data", scenes, "--split", "val", "--json").stdout
    assert json.loads(scores)["CIDEr-D"] == pytest.approx(history(tmp_path)["best_score"], abs=0.01)

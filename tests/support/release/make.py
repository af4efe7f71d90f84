"""Write a tiny file of each stored format, with a checkout of the release that they stand for.

cd RELEASE && PYTHONPATH=. python THIS_FILE FOLDER
"""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from click.testing import CliRunner

from cosa_keras.cli.main import main
from cosa_keras.data.scenes import write_scenes
from cosa_keras.training.callbacks import EpochProgress
from study.__main__ import main as study

TINY = ("cell.units=12", "min_count=1", "batch_size=4", "precision=float32", "grid=2")
TINY += ("lr=0.04", "lr_decay.factor=0.95")
NOISE = ("cell.dropout=0.2", "average_epochs=1")
PICTURES = "cosa_keras.training.watching._PHOTOS_SHOWN"  # They would take megabytes.
# Each run's settings and flags, and the (finished epochs, step) at which it is stopped.
RUNS = {
    "finished": (("epochs=24",), (), None),
    "mid-epoch": (("epochs=20", *NOISE), (), (18, 1)),
    "self-critical": (("epochs=16", "self_critical.epochs=2", *NOISE), (), (16, 2)),
    "tuned": (("epochs=2",), ("--from", "finished"), (0, 2)),
}


def cosa(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def stopping_at(place):
    original = EpochProgress.on_train_batch_end

    def patched(self, batch, logs=None):
        original(self, batch, logs)
        if (self.progress.epoch, self.progress.step) == place:
            signal.raise_signal(signal.SIGTERM)

    return mock.patch.object(EpochProgress, "on_train_batch_end", patched)


def captions(run):
    lines = cosa("caption", *sorted(Path("data/images").glob("test-*")), "--model", run, "--json")
    return [json.loads(line) for line in lines.splitlines()]


def write_runs():
    expected = {}
    for name, (changes, flags, place) in RUNS.items():
        sets = [part for change in (*TINY, *changes) for part in ("--set", change)]
        command = ["train", "demo", "--data", "data", "--cache", "features", *sets, *flags]
        with stopping_at(place), mock.patch(PICTURES, 0):
            cosa(*command, "--out", name, status=128 + signal.SIGTERM if place else 0)
        with tempfile.TemporaryDirectory() as folder:
            resumed = shutil.copytree(name, Path(folder, name))
            cosa(*command, "--out", resumed)
            epochs = json.loads((resumed / "history.json").read_text())["history"]
            losses = [epoch["loss"] for epoch in epochs]
            expected[name] = {"command": command, "captions": captions(resumed), "losses": losses}
    return expected


def write_cells():
    """For each kind of model: its file, and where its state had each of that file's weights."""
    from cosa_keras import Vocabulary
    from cosa_keras.training.building import build_model, compile_cross_entropy
    from cosa_keras.training.recipe_loading import load_recipe
    from cosa_keras.training.run_folder import Progress, RunFolder
    from cosa_keras.vision.identity import EncoderIdentity

    sys.path.append("tests")
    from helpers import make_batch, scramble, tensors
    from zoo import RECIPES

    sizes = ["cell.units=6", "cell.embedding_units=4", "cell.attention_units=5"]
    words, found = Vocabulary(["a", "dog", "runs", "on", "grass"]), {}
    for name in RECIPES:
        recipe = load_recipe(name, [*sizes, "precision=float32", "average_epochs=1"])
        model = scramble(build_model(recipe, words, EncoderIdentity("test", "none", "none", 2, 7)))
        compile_cross_entropy(model, recipe, 1, None)
        # Each slot is a known multiple of its weight, so that one in another's place shows.
        optimizer = model.optimizer
        slots = (optimizer._momentums, optimizer._velocities)
        for n, group in enumerate((*slots, optimizer._model_variables_moving_average), 2):
            for slot, weight in zip(group, model.trainable_variables, strict=True):
                slot.assign(n * weight)
        run = RunFolder(Path(OUT, "cells", name))
        run.save_model(model)
        run.save_state(model, Progress())
        (run.path / "history.json").unlink()
        found[name] = np.array(model(tensors(make_batch()))["log_probs"]).round(5).tolist()
    return found


OUT = Path(sys.argv[1]).resolve()
cells = write_cells()
os.chdir(OUT)
os.environ["COSA_CACHE"] = "features"
write_scenes(Path("data"), train=12, held_out=3)
runs = write_runs()
cosa("evaluate", "finished", "--data", "data")
cosa("export", "finished", "export")
study(["pack", "data", "pack", "--set=encoder=patches", "--set=grid=2"], standalone_mode=False)
Path("recipe.yaml").write_text("extends: demo\ngrid: 2\ncell: {units: 12}\nlr: 3e-2\n")
Path("expected.json").write_text(json.dumps({"runs": runs, "cells": cells}))

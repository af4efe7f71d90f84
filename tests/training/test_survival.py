"""Runs that are interrupted, killed, short of disk, or that diverge."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from cosa_keras import load_model
from cosa_keras.annotations.scenes import write_scenes
from cosa_keras.training.runs.folder import RunFolder

from commands import TINY, at_step, cosa, history, sets, state, stop_at, train

STAGES = ("epochs=1", "self_critical.epochs=1", "cell.dropout=0.3", "average_epochs=1")


@pytest.fixture
def ctrl_c():
    """A shell's background jobs ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.full
@pytest.mark.usefixtures("ctrl_c")
def test_a_signal_saves_the_step_and_the_run_ends_as_an_unbroken_one(scenes, tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    train(scenes, whole, *STAGES)
    for place, number, saved in (
        ((0, 2), signal.SIGINT, "step 2 of epoch 1"),
        ((0, 5), signal.SIGTERM, "epoch 1"),
        ((1, 4), signal.SIGTERM, "step 4 of epoch 2"),
    ):
        with stop_at(*place, number):
            messages = train(scenes, parts, *STAGES, status=128 + number).stderr
        assert f"Saved after {saved}." in messages
        assert "The same command resumes" in messages
    assert "Resuming after step 4 of epoch 2" in train(scenes, parts, *STAGES).stderr
    np.testing.assert_equal(state(parts), state(whole))
    losses = ([epoch["loss"] for epoch in history(run)["history"]] for run in (parts, whole))
    assert next(losses) == pytest.approx(next(losses), abs=1e-4)


@pytest.mark.full
@pytest.mark.parametrize("step", [3, 5])
def test_weights_that_are_lost_stop_the_run_and_replace_nothing(run, scenes, tmp_path, step):
    def spoil(model):
        weight = model.trainable_weights[-1]
        weight.assign(weight * np.nan)

    copy = shutil.copytree(run, tmp_path / "run")
    with at_step(2, step, spoil):
        message = train(scenes, copy, "epochs=3", "checkpoint_minutes=0", status=2).stderr
    assert f"at step {step} of epoch 3. The last good model" in message
    assert (copy / "model.keras").read_bytes() == (run / "model.keras").read_bytes()
    assert history(copy)["step"] == step - 1
    assert all(np.isfinite(array).all() for array in state(copy).values())


def test_a_loss_that_is_not_finite_stops_the_run_at_that_step(scenes, tmp_path):
    message = train(scenes, tmp_path, "lr=1e30", "epochs=1", status=2).stderr
    assert "The loss became nan at step 2 of epoch 1" in message
    assert "lower `lr`" in message
    assert not (tmp_path / "model.keras").exists()
    assert "untrained" in train(scenes, tmp_path, "epochs=0").stderr  # The folder is still free.


def command(data, folder, *changes):
    flags = ["--data", data, "--out", folder / "run", "--cache", folder / "cache", *sets(*changes)]
    return [sys.executable, "-m", "cosa_keras", "train", "demo", *map(str, flags)]


@pytest.mark.full
def test_a_full_disk_is_named_and_the_same_command_finishes_later(scenes, tmp_path):
    arguments, stopped = command(scenes, tmp_path, *TINY, "epochs=2"), []
    for most in (20_000, 60_000):  # Files past this size fail as they would on a full disk.
        done = subprocess.run(
            arguments,
            capture_output=True,
            text=True,
            env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda most=most: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
        )
        stopped.append((done.returncode, "Make room" in done.stderr, "Traceback" in done.stderr))
        cosa("extract", scenes, "--encoder=patches", "--grid=3", "--cache", tmp_path / "cache")
    assert stopped == [(2, True, False)] * 2
    assert not list(tmp_path.rglob(".partial-*"))
    subprocess.run(arguments, check=True)
    train(scenes, tmp_path / "whole", "epochs=2")
    np.testing.assert_equal(state(tmp_path / "run"), state(tmp_path / "whole"))


@pytest.mark.full
def test_twenty_kills_at_random_moments_change_no_weight(tmp_path):
    data = write_scenes(tmp_path / "data", train=2000, held_out=20)
    changes = ("epochs=2", "self_critical.epochs=1", "batch_size=32", "checkpoint_minutes=0.002")
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    subprocess.run(command(data, whole, *changes), check=True)
    chance, run, steps = random.Random(0), RunFolder(broken / "run"), 63

    def place():
        """Shards written, and steps taken."""
        progress = run.progress()
        return len(list(broken.glob("cache/*/shard-*"))), progress.epoch * steps + progress.step

    # Each kill comes a random delay after the run has got so far.
    targets = [(n, 0) for n in sorted(chance.sample(range(1, 7), 4))]
    for stage in (range(1, 2 * steps), range(2 * steps, 3 * steps - 20)):
        targets += [(8, n) for n in sorted(chance.sample(stage, 8))]
    killed = []
    for target in targets:
        before = place()
        with subprocess.Popen(command(data, broken, *changes)) as process:
            while (place() < target or place() == before) and process.poll() is None:
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        killed.append(run.progress().stage if place()[0] == 8 else "extraction")
    assert set(killed) == {"extraction", "cross_entropy", "self_critical"}
    subprocess.run(command(data, broken, *changes), check=True)
    np.testing.assert_equal(state(broken / "run"), state(whole / "run"))
    np.testing.assert_equal(*(load_model(x / "run").get_weights() for x in (broken, whole)))

"""Running `cosa` as a user does."""

import json
import logging
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import numpy as np
from click.testing import CliRunner

from cosa_keras.cli.main import main

TINY = ("cell.units=16", "min_count=1", "batch_size=8", "precision=float32")


def invoke(program, *arguments, status=0):
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


cosa = partial(invoke, main)


def mistake(*arguments):
    """The message of a command that must be refused."""
    return cosa(*arguments, status=2).stderr


@contextmanager
def logged():
    """A list of what the package says within it, whatever an earlier command did to its log."""
    lines, log, handler = [], logging.getLogger("cosa_keras"), logging.Handler()
    handler.emit, level = lambda record: lines.append(record.getMessage()), log.level
    log.setLevel(logging.INFO)
    try:
        with mock.patch.object(log, "handlers", [handler]):
            yield lines
    finally:
        log.setLevel(level)


def sets(*changes):
    return [part for change in changes for part in ("--set", change)]


def train(data, out, *changes, recipe="demo", flags=(), status=0):
    options = sets(*TINY, *changes)
    return cosa("train", recipe, "--data", data, "--out", out, *options, *flags, status=status)


def at_step(epoch, step, action):
    """Within it, `action(model)` is called after that step, with epochs counted from 0."""
    from cosa_keras.training.callbacks.epochs import EpochProgress

    original = EpochProgress.on_train_batch_end

    def patched(self, batch, logs=None):
        original(self, batch, logs)
        if (self.progress.epoch, self.progress.step) == (epoch, step):
            action(self.model)

    return mock.patch.object(EpochProgress, "on_train_batch_end", patched)


def stop_at(epoch, step, number=signal.SIGTERM):
    return at_step(epoch, step, lambda _: signal.raise_signal(number))


def history(run):
    return json.loads((run / "history.json").read_text())


def state(run):
    with np.load(run / "state.npz") as arrays:
        return {name: arrays[name] for name in arrays if name not in ("progress", "config")}


def score_files(folder, results, first="a dog"):
    """`cosa score` of these (image, caption), against a dog and a cat."""
    references = {
        "images": [{"id": 1}, {"id": 2}],
        "annotations": [{"image_id": 1, "caption": first}, {"image_id": 2, "caption": "a cat"}],
    }
    (folder / "references.json").write_text(json.dumps(references))
    entries = [{"image_id": image, "caption": caption} for image, caption in results]
    (folder / "results.json").write_text(json.dumps(entries))
    return "score", folder / "results.json", folder / "references.json", "--json"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def shell(*command, **options):
    """The stdout of another process, which must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def python(code, *arguments, **options):
    return shell(sys.executable, "-c", code, *arguments, **options)


def free_ports(count):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in taken]


def snapshot(folder):
    """Each file's bytes, and each link's target."""
    files = (x for x in folder.rglob("*") if x.is_symlink() or x.is_file())
    return {x: x.readlink() if x.is_symlink() else x.read_bytes() for x in files}

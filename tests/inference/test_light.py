"""Captioning on LiteRT says what TensorFlow does, in a process that never loads it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from cosa_keras import Captioner, Decoding, Ensemble, load_model
from cosa_keras.decoding.steering import Steering
from cosa_keras.inference.conversion import converted_model
from cosa_keras.inference.graphs import TensorFlowRuntime
from cosa_keras.inference.runtime import LightRuntime
from cosa_keras.litert.program import Program
from cosa_keras.models.snapshot import Snapshot

from commands import cosa, json_lines, python, shell
from helpers import array, make_batch, scramble
from zoo import RECIPES, tiny

WITHOUT_TENSORFLOW = """
import json, sys
from cosa_keras.cli.main import main
for command in json.loads(sys.argv[1]):
    main(command, standalone_mode=False)
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
OPTIONS = [
    [],
    ["--beam", "1", "--max-length", "4"],
    ["--n-best", "5", "--length-penalty", "1.5", "--repeat-penalty", "3"],
    ["--samples", "2", "--seed", "3", "--temperature", "0.7"],
]


def lightly(*commands):
    return python(WITHOUT_TENSORFLOW, json.dumps(commands, default=str))


def alike(lines):
    return [pytest.approx(line, abs=0.02) for line in lines]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("COSA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "litert"


def test_every_option_and_explain_run_on_one_preparation(run, photos, programs, tmp_path):
    commands = [["caption", *photos, "--model", run, "--json", *flags] for flags in OPTIONS]
    explaining = ["explain", photos[0], "--model", run, "--out", tmp_path / "maps.png"]
    typed = [*explaining, "--caption", "A zebra"]
    *lines, echoed, explained = lightly(*commands, typed, explaining).splitlines()
    assert echoed == "A zebra"
    expected = json_lines("".join(cosa(*command, "--float32").stdout for command in commands))
    assert list(map(json.loads, lines)) == alike(expected)
    assert explained == expected[0]["caption"]
    assert sorted(x.name.split("-")[0] for x in programs.glob("[!.]*")) == ["encoder", "model"]

    captioner = Captioner(Snapshot.of([run]))
    (steered,) = captioner.caption(photos[0], prefix="blue", include="red")
    assert steered.caption.startswith("blue ")
    assert "red" in steered.caption.split()
    assert len(list(programs.glob("model-*"))) == 1
    shutil.rmtree(programs)
    assert [x.caption for x in captioner.caption(photos)] == [x["caption"] for x in expected[:6]]
    changed = Captioner(scramble(captioner.model)).caption(photos)
    assert [x.caption for x in captioner.caption(photos)] == [x.caption for x in changed]
    assert changed[0].caption != explained


def test_a_snapshot_keeps_its_weights_when_the_run_goes_on(run, tmp_path):
    file = shutil.copy(run / "model.keras", tmp_path)
    before, weights = Snapshot.of([tmp_path]), load_model(file).get_weights()
    scramble(load_model(file)).save(file)
    assert Snapshot.of([tmp_path]).contents != before.contents
    np.testing.assert_equal(before.load().get_weights(), weights)


def test_files_that_keras_would_refuse_make_no_snapshot(run, tmp_path):
    content = (run / "model.keras").read_bytes()
    (damaged := tmp_path / "damaged.keras").write_bytes(content.replace(b"\x89HDF", b"\x89PDF"))
    tiny("sat").save(unlike := tmp_path / "unlike.keras")
    assert Snapshot.of([run, run]).contents == (content, content)
    for paths in ([damaged], [run, unlike], [tmp_path], []):
        assert Snapshot.of(paths) is None


def test_results_stream_in_order_before_the_photos_end(run, photos, captioned):
    def endless():
        while True:
            yield from [*photos, "gone.jpg"]

    stream = Captioner(run).stream(endless())
    expected = [(x["image"], x["caption"]) for x in captioned] + [("gone.jpg", "")]
    for wanted, (found,) in zip(expected * 10, stream, strict=False):
        assert (found.image, found.caption) == wanted


@pytest.mark.full
@pytest.mark.parametrize("names", [*RECIPES, "cosa+sat"])
def test_each_model_searches_samples_and_attends_as_on_tensorflow(names):
    members = [tiny(name) for name in names.split("+")]
    model = Ensemble(members) if members[1:] else members[0]
    light, exact = LightRuntime(Program(converted_model(model))), TensorFlowRuntime(model)
    wishes = {"prefix": "a", "exclude": "a a", "min_length": 4}

    def rules(**wishes):
        return Steering.of(model.vocabulary, 5, **wishes).rules

    for regions, decoding, count in (
        ((5, 2, 4), Decoding(3, 6, 0.7), 2),
        ((1,), Decoding(1, 9), 1),
        ((7, 7), Decoding(40, 2, 2.0), 40),
    ):
        batch = make_batch(regions, lengths=[1 + n for n in regions])
        inputs = batch["features"].astype("float16"), batch["mask"]
        draws = np.random.default_rng(0).random((len(regions), count, 5), "float32")
        costs = np.random.default_rng(1).random((len(regions), len(model.vocabulary)))
        long = replace(decoding, max_length=7)
        for method, *more in (
            ("search", decoding, count),
            ("search", long, count, rules(include=["on grass", "dog"], **wishes), costs),
            ("sample", draws, 0.8, rules(**wishes)),
            ("sample", draws, 0.8),
            ("observe", batch["words"]),
        ):
            found, expected = (getattr(x, method)(*inputs, *more) for x in (light, exact))
            assert found.keys() == expected.keys()
            real = expected["log_prob"] > -1e20 if "log_prob" in expected else ...
            assert method == "observe" or (real == (found["log_prob"] > -1e20)).all()
            for name, values in expected.items():
                np.testing.assert_allclose(found[name][real], array(values)[real], atol=1e-3)


@pytest.mark.full
def test_a_retrained_model_and_a_cut_program_are_prepared_again(run, photos, programs, tmp_path):
    file = shutil.copy(run / "model.keras", tmp_path)
    command = ["caption", *photos, "--model", file, "--json"]
    before = json_lines(lightly(command))
    scramble(load_model(file)).save(file)
    (encoder,) = programs.glob("encoder-*")
    encoder.write_bytes(encoder.read_bytes()[:100])
    after = json_lines(lightly(command))
    assert after == alike(json_lines(cosa(*command, "--float32").stdout))
    assert after != alike(before)


@pytest.mark.full
def test_a_kill_and_two_processes_at_once_leave_the_cache_sound(run, photos, captioned, programs):
    command = [sys.executable, "-m", "cosa_keras", "caption", *photos, "--model", run, "--json"]
    killed = subprocess.Popen(command, start_new_session=True)
    while killed.poll() is None and not any(programs.glob(".partial-*/*/saved_model.pb")):
        time.sleep(0.02)
    os.killpg(killed.pid, signal.SIGKILL)
    assert killed.wait() == -signal.SIGKILL
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [json_lines(x.communicate()[0]) for x in both] == [alike(captioned)] * 2
    assert len(list(programs.glob("*.tflite"))) == 2
    assert not list(programs.glob(".partial-*"))


@pytest.mark.full
def test_an_ensemble_runs_lightly_and_a_damaged_model_is_named(run, photos, programs, tmp_path):
    scramble(load_model(run), scale=0.1).save(other := tmp_path / "other.keras")
    command = ["caption", *photos, "--model", run, "--model", other, "--json"]
    assert json_lines(lightly(command)) == alike(json_lines(cosa(*command).stdout))
    content = other.read_bytes()
    other.write_bytes(content.replace(b"\x89HDF", b"\x89PDF"))
    with pytest.raises(AssertionError, match=r"Error: \S*other.keras can't be loaded"):
        shell(sys.executable, "-m", "cosa_keras", *command)

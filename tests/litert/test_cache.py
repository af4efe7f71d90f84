"""The cache of converted programs. A stand-in converts: the real one is tested with its models."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from cosa_keras.litert import cache
from cosa_keras.litert.cache import Preparation

THING = Preparation("model", [b"weights"], ("cells",), "job", lambda: {"input": b"graph"})


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    """The folders that were worked in. `jobs.outcome` is (the file to leave, the exit status)."""

    class Jobs(list):
        outcome = (cache.PROGRAM, 0)

    def convert(job, folder):
        done.append(folder)
        (folder / done.outcome[0]).write_bytes((folder / "input").read_bytes().upper())
        return subprocess.CompletedProcess([], done.outcome[1], "", "Traceback\nOSError: no room\n")

    done = Jobs()
    monkeypatch.setenv("COSA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_apart", convert)
    return done


def test_a_thing_is_converted_once_and_other_content_anew(jobs):
    assert THING.file().read_bytes() == b"GRAPH"
    assert replace(THING, inputs=None).file() == THING.file()
    assert len(jobs) == 1
    retrained = replace(THING, content=[b"weighty"], inputs=lambda: {"input": b"new"})
    assert retrained.file().read_bytes() == b"NEW"


def test_an_edit_of_the_code_in_its_graph_converts_it_anew(jobs, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    for folder, conversions in (("cells", 1), ("cli", 1), ("cells", 2), ("litert", 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        with (tmp_path / folder / "a.py").open("a") as file:
            file.write("x = 1\n")
        THING.file()
        assert len(jobs) == conversions


def test_of_several_at_once_one_converts(jobs):
    together = Barrier(3)
    racing = replace(THING, inputs=lambda: (together.wait(), THING.inputs())[1])
    with ThreadPoolExecutor(3) as threads:
        files = set(threads.map(lambda _: racing.file(), range(3)))
    assert [file.read_bytes() for file in files] == [b"GRAPH"]
    assert len(jobs) == 1


@pytest.mark.parametrize(("status", "cause"), [(-9, "signal 9"), (1, "OSError: no room")])
def test_a_failure_is_told_keeps_nothing_and_is_tried_again(jobs, status, cause, monkeypatch):
    warnings, jobs.outcome = [], (cache.PROGRAM, status)
    monkeypatch.setattr(cache.log, "warning", lambda text, *parts: warnings.append(text % parts))
    assert THING.file() is None
    assert cause in warnings[0]
    assert not list(jobs[0].parent.rglob("*.tflite"))
    jobs.outcome = (cache.PROGRAM, 0)
    assert THING.file().read_bytes() == b"GRAPH"


def test_what_litert_refuses_is_not_tried_again(jobs):
    jobs.outcome = (cache.REFUSAL, 0)
    assert (THING.file(), THING.file(), len(jobs)) == (None, None, 1)


def test_a_cache_that_cannot_be_written_leaves_it_to_tensorflow(jobs, tmp_path):
    (tmp_path / "cache").touch()
    assert (THING.file(), jobs) == (None, [])


def test_the_programs_that_were_used_last_are_kept(jobs, monkeypatch):
    monkeypatch.setattr(cache, "KEPT", 2)
    first, second, third = (replace(THING, content=[bytes([n])]) for n in range(3))
    os.utime(first.file(), (1, 1))
    os.utime(second.file(), (2, 2))
    kept = {first.file(), third.file()}
    assert set(third.file().parent.glob("*.tflite")) == kept

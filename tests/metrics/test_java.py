"""METEOR and SPICE, with the real Java and with ones that fail."""

import json
import os
import sys

import pytest

from commands import cosa, score_files
from official import needs_java


@pytest.fixture
def command(tmp_path):
    return score_files(tmp_path, [(1, "a dog"), (2, "a\r||| dog")])


def fake_java(folder, monkeypatch, code):
    (folder / "java").write_text(f"#!{sys.executable}\nimport os, sys, time\n{code}")
    (folder / "java").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def complaint(*arguments):
    """What is said of a scorer that gave nothing, while the others did."""
    result = cosa(*arguments)
    scores = json.loads(result.stdout)
    assert "CIDEr-D" in scores
    assert not {"METEOR", "SPICE"} & scores.keys()
    return result.stderr


def test_without_java_the_other_scores_come(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert complaint(*command, "--meteor", "--spice").count("needs Java") == 2


def test_a_java_that_dies_is_quoted(command, tmp_path, monkeypatch):
    fake_java(tmp_path, monkeypatch, "sys.exit('Could not reserve the heap')")
    assert "Could not reserve the heap" in complaint(*command, "--meteor")


def test_a_java_that_hangs_is_quoted_and_stopped(command, tmp_path, monkeypatch):
    os.mkfifo(pipe := tmp_path / "pipe")
    ours = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    hang = f"held = open({str(pipe)!r}, 'w'); print('thinking', file=sys.stderr); time.sleep(600)"
    fake_java(tmp_path, monkeypatch, hang)
    said = complaint(*command, "--meteor", "--timeout=5")
    assert "did not finish in 5 s" in said
    assert "thinking" in said
    os.set_blocking(ours, True)
    assert os.read(ours, 1) == b""  # The pipe closes once no process holds it.
    os.close(ours)


def test_spices_answer_is_passed_on(command, tmp_path, monkeypatch):
    """The real one needs a download, so this stands in for its wrapper."""
    package = tmp_path / "pycocoevalcap" / "spice"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "spice.py").write_text(
        "class Spice:\n def compute_score(self, references, captions):\n"
        "  return .4, [{'All': {'f': len(c[0]) / 10}} for c in captions.values()]"
    )
    fake_java(tmp_path, monkeypatch, "")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    cosa(*command, "--spice", "--per-image", tmp_path / "each.json")
    assert json.loads((tmp_path / "each.json").read_text())[0]["SPICE"] == 50


@pytest.mark.full
@needs_java
def test_meteor_is_what_magics_authors_published(real_data):
    files = [real_data / "coco" / f"magic_{part}.json" for part in ("predictions", "references")]
    scores = json.loads(cosa("score", *files, "--meteor", "--json").stdout)
    print(scores)
    assert scores["METEOR"] == pytest.approx(17.4, abs=0.05)


@pytest.mark.full
@needs_java
def test_meteors_separator_in_a_caption_shifts_nothing(tmp_path):
    command = score_files(tmp_path, [(1, "|||\r"), (2, "a cat")], first="a ||| dog")
    cosa(*command, "--meteor", "--per-image", tmp_path / "each.json")
    first, second = (x["METEOR"] for x in json.loads((tmp_path / "each.json").read_text()))
    assert first < 50
    assert second == pytest.approx(100)

"""Escape codes in users' text are shown, and never sent to the terminal."""

import json
import shutil

import pytest
from click.testing import CliRunner

from cosa_keras.cli.main import main

TITLE = "\x1b]0;owned\x07\x9b2J\u202e"
SHOWN = r"\x1b]0;owned\x07\x9b2J\u202e"


def printed(*arguments):
    output = CliRunner().invoke(main, list(map(str, arguments)), color=True).output
    assert not set(output) & set("\x1b\x07\x9b\u202e")
    return output


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / TITLE).mkdir()
    return folder


def test_a_captioned_photos_name_stays_one_cell_of_one_line(run, photos, folder):
    shutil.copy(photos[0], folder / "a\tb\nc.png")
    (line,) = printed("caption", folder, "--model", run).splitlines()
    assert line.split("\t")[0].endswith(SHOWN + r"/a\tb\nc.png")


def test_check_shows_them_in_captions_names_and_problems(photos, folder):
    shutil.copy(photos[0], folder / "a.png")
    (folder / "captions.csv").write_text(f"image,caption\na.png,A {TITLE}\n{TITLE}.png,A cat\n")
    assert f"a.png\tA {SHOWN}" in printed("check", folder, "--list")
    assert f"{SHOWN}.png" in printed("check", folder)
    assert f"{SHOWN}.png" in printed("train", "demo", "--data", folder, "--out", folder / "run")


def test_errors_tables_and_paths_show_them(scenes, folder):
    results = folder / "results.json"
    results.write_text(json.dumps([{"image_id": n, "caption": "a"} for n in (0, 1)]))
    assert SHOWN in printed("compare", results, "--references", scenes)
    assert SHOWN in printed("score", folder / "missing.json", scenes)
    assert SHOWN in printed("score", results, scenes, folder)
    assert SHOWN in printed("extract", scenes, "--encoder=patches", "--cache", folder)

"""`cosa caption` and `cosa extract`, and what all commands share."""

import json
import shutil
import zipfile

import pytest
from PIL import Image

from cosa_keras import Captioner, CosaError, load_encoder

from commands import cosa, json_lines, mistake, python


def test_importing_help_and_scoring_do_not_load_tensorflow(scenes, tmp_path):
    results = tmp_path / "results.json"
    results.write_text(json.dumps([{"image_id": n, "caption": "a circle"} for n in (0, 1)]))
    code = """
import sys, cosa_keras
from cosa_keras.cli.main import main
main(["--help"], standalone_mode=False)
main(["score", *sys.argv[1:]], standalone_mode=False)
print(sorted({"tensorflow", "keras"} & set(sys.modules)))
"""
    output = python(code, results, scenes)
    assert "CIDEr-D" in output
    assert output.endswith("[]\n")


def test_a_bad_photo_gets_an_error_line_and_the_others_their_captions(
    run, photos, captioned, tmp_path
):
    Image.open(photos[0]).save(tmp_path / "a.TIF")
    (tmp_path / "b.jpg").touch()
    shutil.copy(photos[1], tmp_path / "png named.jpg")
    lines = json_lines(cosa("caption", tmp_path, "--model", run, "--json", status=2).stdout)
    assert lines[1] == {"image": str(tmp_path / "b.jpg"), "error": f"{tmp_path}/b.jpg: empty file"}
    for line, expected in zip(lines[::2], captioned[:2], strict=True):
        assert line["caption"] == expected["caption"]
        assert line["log_prob"] == pytest.approx(expected["log_prob"], abs=1e-4)


def test_extract_prints_a_store_that_another_encoder_is_refused(run, scenes, tmp_path):
    options = ("--encoder", "patches", "--grid", "2", "--cache", tmp_path)
    store = cosa("extract", scenes, *options).stdout.strip()
    message = mistake("evaluate", run, "--data", scenes, "--cache", store)
    assert "has features of patches (grid 2" in message
    with pytest.raises(CosaError, match="grid 2"):
        Captioner(run, load_encoder("patches", 2))


def test_missing_things_get_one_message(run, scenes, photos, tmp_path):
    gone = tmp_path / "gone"
    assert "no model at" in mistake("caption", photos[0], "--model", gone)
    assert "No such file" in mistake("caption", gone, "--model", run)
    assert "No such file" in mistake("train", "cosa", "--data", gone, "--out", tmp_path)
    assert "neither a file" in mistake("train", gone, "--data", scenes, "--out", tmp_path)
    assert "neither a folder" in mistake("extract", scenes, "--encoder", gone)
    assert "--images" in mistake("evaluate", run, "--data", scenes, "--images", tmp_path)


def test_a_cut_model_and_one_of_a_later_format_are_refused(run, tmp_path):
    cut, later = tmp_path / "cut.keras", tmp_path / "later.keras"
    cut.write_bytes((run / "model.keras").read_bytes()[:5000])
    assert "not a whole .keras file" in mistake("export", cut, tmp_path)
    with zipfile.ZipFile(run / "model.keras") as old, zipfile.ZipFile(later, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"format": 2', b'"format": 9'))
    assert "format version 9" in mistake("export", later, tmp_path)

"""`cosa caption`, `cosa extract` and `cosa export`, and what all commands share."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from cosa_keras import Captioner, CosaError, extract, load_data, load_encoder

from commands import cosa, json_lines, mistake, python


@pytest.fixture(scope="module")
def photos(scenes):
    return sorted((scenes / "images").glob("test-*"))


@pytest.fixture(scope="module")
def captioned(run, photos):
    return json_lines(cosa("caption", *photos, "--model", run, "--json").stdout)


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert cosa("export", run / "model.keras", folder).stdout == f"{folder / '1'}\n"
    return folder / "1"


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
            new.writestr(name, old.read(name).replace(b'"format": 1', b'"format": 9'))
    assert "format version 9" in mistake("export", later, tmp_path)


def test_the_export_gives_the_same_captions_in_plain_tensorflow(exported, photos, captioned):
    code = """
import json, sys
sys.modules["cosa_keras"] = sys.modules["tensorflow_text"] = sys.modules["keras_hub"] = None
import tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
files = [b"broken", *(open(name, "rb").read() for name in sys.argv[2:])]
found = model.signatures["serving_default"](image_bytes=tf.constant(files))
print(json.dumps({name: x.numpy().tolist() for name, x in found.items()}, default=bytes.decode))
"""
    found = json.loads(python(code, exported, *photos))
    assert found["ok"] == [False, *[True] * len(photos)]
    assert found["caption"] == ["", *(line["caption"] for line in captioned)]
    assert found["log_prob"][1:] == pytest.approx([x["log_prob"] for x in captioned], abs=1e-4)


def test_the_features_signature_takes_regions_with_padding(exported, scenes, captioned):
    features = extract(load_data(scenes).split("test"), load_encoder("patches", 3))
    regions, mask = features.read(features.data.examples)
    model = tf.saved_model.load(str(exported))
    found = model.signatures["features"](
        features=np.pad(regions, ((0, 0), (0, 2), (0, 0)), constant_values=9).astype("float32"),
        mask=np.pad(mask, ((0, 0), (0, 2))),
    )
    assert found["log_prob"].numpy() == pytest.approx([x["log_prob"] for x in captioned], abs=1e-4)


def test_the_export_has_no_python_text_or_xla_op(exported):
    graph = SavedModel.FromString((exported / "saved_model.pb").read_bytes()).meta_graphs[0]
    names = {node.op for f in graph.graph_def.library.function for node in f.node_def}
    assert "DecodeJpeg" in names
    assert not [name for name in names if "PyFunc" in name or "Xla" in name or ">" in name]


def test_each_export_is_the_next_version(run, tmp_path):
    (tmp_path / "9").mkdir()
    (tmp_path / "notes").mkdir()
    cosa("export", run, tmp_path, "--beam", "1")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "9", "notes"]
    assert "holds exports" in mistake("export", tmp_path, tmp_path)

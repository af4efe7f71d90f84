"""What `cosa export` writes."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from cosa_keras import Captioner, export, extract, load_data, load_encoder, load_model

from commands import cosa, history, mistake, python
from photo_files import enormous_png, saved, turned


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


def test_the_features_signature_takes_regions_with_padding(served, scenes, captioned):
    features = extract(load_data(scenes).split("test"), load_encoder("patches", 3))
    regions, mask = features.read(features.data.examples)
    found = served["features"](
        features=np.pad(regions, ((0, 0), (0, 2), (0, 0)), constant_values=9).astype("float32"),
        mask=np.pad(mask, ((0, 0), (0, 2))),
    )
    assert found["log_prob"].numpy() == pytest.approx([x["log_prob"] for x in captioned], abs=1e-4)


def test_each_export_is_the_next_version(run, tmp_path):
    (tmp_path / "9").mkdir()
    (tmp_path / "notes").mkdir()
    cosa("export", run, tmp_path, "--beam", "1")
    assert sorted(path.name for path in tmp_path.glob("[!.]*/")) == ["10", "9", "notes"]
    assert "holds exports" in mistake("export", tmp_path, tmp_path)


def test_a_version_appears_whole_and_gives_way_to_one_that_came_first(run, tmp_path, monkeypatch):
    rename, seen = Path.rename, []

    def racing(source, target):
        seen.append(({path.name for path in source.rglob("*")}, list(tmp_path.glob("[0-9]"))))
        (tmp_path / "1" / "theirs").mkdir(parents=True, exist_ok=True)
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", racing)
    assert export(Captioner(run, beam=1), tmp_path) == tmp_path / "2"
    files, versions = seen[0]
    assert {"saved_model.pb", "variables.index", "card.json", "tf_serving_warmup_requests"} < files
    assert not versions
    assert sorted(path.name for path in tmp_path.glob("*/")) == [".cosa", "1", "2"]
    card = json.loads((tmp_path / "2" / "assets.extra" / "card.json").read_text())
    assert card["decoding"]["beam"] == 1


@pytest.mark.parametrize("signature", ["serving_default", "attention"])
def test_in_a_mixed_batch_each_row_gets_its_own_answer(served, signature, photos, captioned):
    pixels = np.asarray(Image.open(photos[1]))
    good, jpeg = photos[0].read_bytes(), saved(pixels, "JPEG")
    rows = [good, jpeg[:-200], turned(pixels, "PNG", 6), b"", enormous_png(), good[:-200], good]
    rows += [saved(pixels, "TIFF"), saved(np.rot90(pixels), "PNG")]
    found = {name: x.numpy() for name, x in served[signature](tf.constant(rows)).items()}
    assert {len(x) for x in found.values()} == {len(rows)}
    assert np.flatnonzero(found["ok"]).tolist() == [0, 2, 6, 8]
    expected = [captioned[0], captioned[1], captioned[0]]
    assert [x.decode() for x in found["caption"][[0, 2, 6]]] == [x["caption"] for x in expected]
    assert found["log_prob"][[0, 2, 6]] == pytest.approx(
        [x["log_prob"] for x in expected], abs=1e-4
    )
    assert abs(found["log_prob"][8] - found["log_prob"][2]) > 1e-3  # The turn does matter.
    assert not any(x[~found["ok"]].astype(bool).any() for x in found.values())


def test_a_batch_may_have_no_good_photo(served):
    for signature in ("serving_default", "attention"):
        assert served[signature](tf.constant([b"", b"?"]))["ok"].numpy().tolist() == [False] * 2


def test_the_attention_signature_gives_what_explain_draws(served, run, photos):
    found = served["attention"](tf.constant([photo.read_bytes() for photo in photos[:2]]))
    expected = Captioner(run).explain(photos[1])
    count = len(expected.words)
    assert [x.decode() for x in found["words"][1].numpy() if x] == list(expected.words)
    for name in ("attention", "refined"):
        np.testing.assert_allclose(found[name][1, :count], getattr(expected, name), atol=1e-4)
        assert not found[name][1, count:].numpy().any()
    np.testing.assert_allclose(found["boxes"][1, 5], [2 / 3, 1 / 3, 1, 2 / 3], atol=1e-6)


def test_the_export_has_no_python_text_or_xla_op(exported):
    graph = SavedModel.FromString((exported / "saved_model.pb").read_bytes()).meta_graphs[0]
    functions = graph.graph_def.library.function
    names = {node.op for f in functions for node in f.node_def}
    assert "DecodeJpeg" in names
    assert names <= set(dir(tf.raw_ops))
    assert not [name for name in names if "PyFunc" in name or "Xla" in name or ">" in name]
    assert not any("_XlaMustCompile" in f.attr and f.attr["_XlaMustCompile"].b for f in functions)


def test_each_weight_is_stored_once(exported, run):
    stored = tf.train.list_variables(str(exported / "variables" / "variables"))
    count = sum(np.prod(shape) for name, shape in stored if name.endswith("VARIABLE_VALUE"))
    assert count == load_model(run).count_params()


def test_each_signature_has_a_warm_up_request_that_runs(exported, served):
    file = exported / "assets.extra" / "tf_serving_warmup_requests"
    warmed = set()
    for record in tf.data.TFRecordDataset(str(file)).as_numpy_iterator():
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {name: tf.constant(tf.make_ndarray(x)) for name, x in request.inputs.items()}
        found = served[request.model_spec.signature_name](**inputs)
        assert all(found["caption"].numpy())
        warmed.add(request.model_spec.signature_name)
    assert warmed == {"serving_default", "attention", "features", "features_attention"}


def test_the_card_describes_the_model_and_its_signatures(exported, served, run):
    card = json.loads((exported / "assets.extra" / "card.json").read_text())
    (model,) = card["models"]
    assert (model["cell"], model["settings"]["units"]) == ("CoSACell", 16)
    assert model["training_steps"] == 5 * history(run)["best_epoch"]
    assert (card["format"], card["encoder"]["name"], card["decoding"]["beam"]) == (1, "patches", 3)
    for name, graph in served.items():
        described = card["signatures"][name]
        assert described["inputs"].keys() == graph.structured_input_signature[1].keys()
        assert described["outputs"].keys() == graph.structured_outputs.keys()
        assert {x["shape"][0] for side in described.values() for x in side.values()} == {None}


def assert_threads_agree(signature, photos, calls):
    files = [*(photo.read_bytes() for photo in photos), b"broken"]

    def call(number):
        found = signature(tf.constant(files[number % len(files) :][:2]))
        return {name: x.numpy().tolist() for name, x in found.items()}

    alone = [call(number) for number in range(len(files))]
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(call, range(calls)))
    assert together == [alone[number % len(files)] for number in range(calls)]


def test_eight_threads_get_the_answers_of_one(served, photos):
    assert_threads_agree(served["serving_default"], photos, 48)


@pytest.mark.full
def test_they_do_over_a_thousand_calls_to_the_demos_model(demo, photos):
    model = tf.saved_model.load(str(demo / "export" / "1"))
    assert_threads_agree(model.signatures["serving_default"], photos, 1000)

"""`cosa serve` answers as the export does under TF Serving."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import requests
import tensorflow as tf
from google.protobuf import json_format
from PIL import Image
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse, ModelVersionStatus

from cosa_keras import Captioner, EncoderIdentity
from cosa_keras.inference.stages import Stages

from photo_files import enormous_png, saved, turned
from servers import MODEL, SECONDS, b64, predict, serving
from zoo import tiny


def assert_same(outputs, tensors):
    assert outputs.keys() == tensors.keys()
    for name, tensor in tensors.items():
        if tensor.dtype == tf.float32:
            assert np.shape(outputs[name]) == tensor.shape
            np.testing.assert_allclose(outputs[name], tensor, atol=1e-4, err_msg=name)
        else:
            expected = json.dumps(tensor.numpy().tolist(), default=bytes.decode)
            assert json.dumps(outputs[name]) == expected


def in_columns(reply):
    rows = reply.json()["predictions"]
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.fixture(scope="module")
def files(photos):
    sideways = turned(np.asarray(Image.open(photos[1])), "PNG", 6)
    return [photos[0].read_bytes(), b"", sideways, enormous_png(), sideways[:-200]]


def test_photos_get_the_exports_outputs_in_every_form(cosa_serve, served, files):
    expected, sent = served["serving_default"](tf.constant(files)), list(map(b64, files))
    for rows in (sent, [{"image_bytes": x} for x in sent]):
        assert_same(in_columns(predict(cosa_serve, instances=rows)), expected)
    for columns in (sent, {"image_bytes": sent}):
        assert_same(predict(cosa_serve, inputs=columns).json()["outputs"], expected)


def test_attention_is_the_exports_also_if_no_photo_is_good(cosa_serve, served, files):
    for sent in (files, [b"?"]):
        reply = predict(cosa_serve, *sent, signature_name="attention")
        assert_same(in_columns(reply), served["attention"](tf.constant(sent)))


@pytest.mark.parametrize(
    "name", ["features", pytest.param("features_attention", marks=pytest.mark.full)]
)
def test_features_get_the_exports_outputs_wherever_the_padding_is(cosa_serve, served, name):
    width = served[name].structured_input_signature[1]["features"].shape[-1]
    features = np.random.default_rng(0).random((3, 11, width)).astype("float16").astype("float32")
    mask = np.array([[True] * 11, [True] * 4 + [False] * 7, [False, True] * 5 + [True]])
    expected = served[name](features=features, mask=mask)
    columns = {"features": features.tolist(), "mask": mask.tolist()}
    reply = predict(cosa_serve, signature_name=name, inputs=columns)
    assert_same(reply.json()["outputs"], expected)
    rows = [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True)]
    assert_same(in_columns(predict(cosa_serve, signature_name=name, instances=rows)), expected)


def test_clients_at_once_each_get_their_own_answer(cosa_serve, photos, captioned):
    files = [*(photo.read_bytes() for photo in photos), b"broken"] * 6
    expected = [*(line["log_prob"] for line in captioned), 0] * 6
    with ThreadPoolExecutor(16) as clients:
        replies = clients.map(lambda file: in_columns(predict(cosa_serve, file)), files)
        assert [x["log_prob"][0] for x in replies] == pytest.approx(expected, abs=1e-4)


def test_base64_may_have_line_breaks_and_no_padding(cosa_serve, photos, captioned):
    file = saved(np.asarray(Image.open(photos[0])), "TIFF")
    text = b64(file + bytes(1 - len(file) % 3 + 3))["b64"]
    assert text.endswith("==")
    reply = predict(cosa_serve, instances=[{"b64": f"{text[:76]}\r\n{text[76:-2]}\n"}])
    assert in_columns(reply)["log_prob"] == pytest.approx([captioned[0]["log_prob"]], abs=1e-4)


def test_a_path_or_an_address_is_only_a_bad_photo(cosa_serve, photos):
    names = [str(photos[0]), photos[0].as_uri(), f"{cosa_serve}/style.css", "\ud800"]
    reply = predict(cosa_serve, instances=[*names, b64(bytes(photos[0]))])
    assert in_columns(reply)["ok"] == [False] * 5
    assert requests.get(f"{cosa_serve}/%2e%2e/app.py", timeout=SECONDS).status_code == 400


@pytest.mark.parametrize("version", ["", "/versions/1"])
def test_status_and_metadata_are_tf_servings_messages(cosa_serve, served, version):
    def get(rest):
        return requests.get(f"{cosa_serve}{MODEL}{version}{rest}", timeout=SECONDS).json()

    (status,) = json_format.ParseDict(get(""), GetModelStatusResponse()).model_version_status
    assert (status.version, status.state) == (1, ModelVersionStatus.AVAILABLE)
    metadata = get("/metadata")
    assert metadata["model_spec"] == {"name": "captioner", "signature_name": "", "version": "1"}
    found = json_format.ParseDict(metadata["metadata"]["signature_def"], SignatureDefMap())
    assert set(found.signature_def) == set(served)
    for name, ours in found.signature_def.items():
        inputs, outputs = (
            served[name].structured_input_signature[1],
            served[name].structured_outputs,
        )
        for described, tensors in ((ours.inputs, inputs), (ours.outputs, outputs)):
            assert set(described) == set(tensors)
            for key, tensor in tensors.items():
                assert described[key].dtype == tensor.dtype.as_datatype_enum
                assert tf.TensorShape(described[key].tensor_shape).is_compatible_with(tensor.shape)


@pytest.mark.parametrize(
    ("method", "path", "status", "message"),
    [
        ("POST", "/v1/models/other:predict", 404, "Servable not found for request: Latest(other)"),
        ("POST", f"{MODEL}/versions/2:predict", 404, "request: Specific(captioner, 2)"),
        ("GET", "/v1/models/other", 404, "Could not find any versions of model other"),
        ("GET", f"{MODEL}/versions/7", 404, "Could not find version 7 of model captioner"),
        ("GET", f"{MODEL}/labels/stable", 400, "Unrecognized servable version label: stable"),
        ("GET", f"{MODEL}:predict", 400, "Malformed request: GET"),
        ("POST", MODEL, 400, "Malformed request: POST"),
        ("POST", f"{MODEL}/versions/{'9' * 5000}:predict", 400, "Malformed request"),
    ],
    ids=lambda x: str(x)[:40],
)
def test_a_wrong_address_gets_tf_servings_error(cosa_serve, method, path, status, message):
    reply = requests.request(method, cosa_serve + path, timeout=SECONDS)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert message in reply.json()["error"]


def features_of(features, mask):
    return {"signature_name": "features", "instances": [{"features": features, "mask": mask}]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "JSON Parse error"),
        (b"\xff\xd8\xff\xe0", "JSON Parse error"),
        (b"[" * 50_000, "JSON Parse error"),
        ([], "must be a JSON object"),
        ({}, "Missing 'inputs' or 'instances' key"),
        ({"instances": [""], "inputs": [""]}, "only one of"),
        ({"instances": []}, "one or more rows"),
        ({"inputs": {"b64": ""}}, "one or more rows"),
        ({"instances": [""] * 33}, "Task size 33 is larger than maximum input batch size 32"),
        ({"instances": [{"url": "a.jpg"}]}, "exactly the inputs image_bytes"),
        ({"instances": [[1, 2]]}, "b64"),
        ({"instances": [{"b64": "data:image/png;base64,AAAA"}]}, "Unable to base64 decode"),
        ({"instances": [{"b64": "é"}]}, "Unable to base64 decode"),
        ({"instances": [""], "signature_name": "\ud800"}, "not found in signature def"),
        ({"instances": [""], "signature_name": []}, "must be a string"),
        ({"instances": [""], "signature_name": "features"}, "inputs features, mask"),
        (
            {"inputs": {"features": [1], "mask": [1, 2]}, "signature_name": "features"},
            "same number",
        ),
        (features_of([[0] * 198], [False]), "at least one true"),
        (features_of([[0] * 197], [True]), "198 numbers"),
        (features_of([["0"] * 198], [True]), "198 numbers"),
        (features_of([[0] * 198], [True, True]), "each entry of its mask"),
        *((features_of([[x] * 198], [True]), "finite") for x in (float("nan"), 1e9, 10**400)),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_wrong_body_is_refused_with_its_cause(cosa_serve, body, message):
    data = body if isinstance(body, bytes) else json.dumps(body)
    reply = requests.post(f"{cosa_serve}{MODEL}:predict", data=data, timeout=SECONDS)
    assert reply.status_code == 400
    assert message in reply.json()["error"]


@pytest.mark.full
def test_a_model_of_imported_features_serves_those_alone():
    model = tiny("sat", encoder=EncoderIdentity.imported("imported:mine", 3))
    with serving(Stages(Captioner(model))) as url:
        assert "has features, features_attention" in predict(url, b"").json()["error"]
        assert "imported features" in requests.post(f"{url}/explain", timeout=SECONDS).text
        body = features_of([[1, 2, 3]], [True]) | {"signature_name": "features_attention"}
        (row,) = predict(url, **body).json()["predictions"]
    assert row["attention"][0] == pytest.approx([1])
    assert "refined" not in row

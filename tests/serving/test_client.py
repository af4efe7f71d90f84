"""The client, the docs' request and the server's settings."""

import inspect
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import requests
import yaml
from google.protobuf import text_format
from PIL import Image
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from cosa_keras import CaptionClient, CosaError
from cosa_keras.photos.reading import decode_photo

from commands import cosa, free_ports, json_lines, mistake, python, shell
from odd_photos import ODD
from photo_files import saved
from places import ROOT
from servers import FakeStages, caption_of, serving
from serving_stub import HANG_UP, STALL, stub_of

SETTINGS = ROOT / "savedmodels"
(SERVICE,) = yaml.safe_load((SETTINGS / "compose.yaml").read_text())["services"].values()
NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="uint8")
BUSY = (503, {"error": "The batch scheduling queue is full"})


@pytest.fixture
def stub(served):
    with stub_of(served) as server:
        yield server


@pytest.fixture(scope="module")
def tf_serving(exported, tmp_path_factory):
    """With the compose file's flags, and a folder in place of /models."""
    if not (program := shutil.which("tensorflow_model_server")):
        pytest.skip("tensorflow_model_server is not on the PATH")
    folder, (grpc, rest) = tmp_path_factory.mktemp("models"), free_ports(2)
    shutil.copytree(exported, folder / "captioner" / "1")
    for file in SETTINGS.glob("*.config"):
        (folder / file.name).write_text(file.read_text().replace("/models/", f"{folder}/"))
    flags = [flag.replace("/models/", f"{folder}/") for flag in SERVICE["command"]]
    url = f"http://127.0.0.1:{rest}"
    with subprocess.Popen([program, f"--port={grpc}", f"--rest_api_port={rest}", *flags]) as server:
        try:
            for _ in range(240):
                assert server.poll() is None
                with suppress(requests.ConnectionError):
                    if "AVAILABLE" in requests.get(f"{url}/v1/models/captioner", timeout=5).text:
                        break
                time.sleep(0.5)
            yield url
        finally:
            server.kill()


@pytest.fixture(params=["cosa_serve", "tf_serving"])
def url(request):
    return request.getfixturevalue(request.param)


def test_a_server_gives_the_captions_of_the_local_model(url, photos, captioned, tmp_path):
    Image.open(photos[0]).save(tiff := tmp_path / "a.tiff")
    (empty := tmp_path / "b.jpg").touch()
    shown = cosa("caption", *photos, empty, tiff, "--server", url, "--json", status=2)
    *lines, bad, converted = json_lines(shown.stdout)
    assert bad == {"image": str(empty), "error": f"{empty}: empty file"}
    expected = [*captioned, {**captioned[0], "image": str(tiff)}]
    assert [*lines, converted] == [pytest.approx(line, abs=1e-4) for line in expected]


def test_the_docs_curl_example_works(url, photos, captioned, tmp_path):
    (example,) = re.findall(r"```sh\n([^`]*curl[^`]*)```", (ROOT / "docs/serving.md").read_text())
    shutil.copy(photos[0], tmp_path / "photo.jpg")
    answer = shell("sh", "-c", example.replace("http://localhost:8501", url), cwd=tmp_path)
    assert json.loads(answer)["predictions"][0]["caption"] == captioned[0]["caption"]


def test_a_wrong_model_name_gets_the_servers_own_words(url, photos):
    message = mistake("caption", photos[0], "--server", f"{url}/v1/models/other")
    assert "404: Servable not found for request: Latest(other)" in message


@pytest.mark.parametrize(
    "form", ["{}/", "{}/v1/models/captioner", "{}/v1/models/captioner/versions/1:predict"]
)
def test_a_url_may_be_typed_in_any_usual_way(url, form, photos, captioned):
    for address in (url, url.removeprefix("http://")):
        (result,) = CaptionClient(form.format(address)).caption(photos[0])
        assert result.caption == captioned[0]["caption"]


def test_requests_are_bounded_in_photos_and_in_bytes(cosa_serve, photos, monkeypatch):
    with mock.patch.object(requests.Session, "post", autospec=True) as post:
        post.side_effect = lambda session, url, **more: session.request("POST", url, **more)
        assert len(CaptionClient(cosa_serve, batch_size=4).caption(photos)) == 6
        monkeypatch.setattr("cosa_keras.serving.client._BYTES_A_REQUEST", 10)
        CaptionClient(cosa_serve).caption(photos[:2])
        assert CaptionClient(cosa_serve).caption([]) == []
    assert [len(call.kwargs["json"]["instances"]) for call in post.mock_calls] == [4, 2, 1, 1]


def test_the_client_takes_photos_in_memory(url, photos, captioned):
    given = [photos[0].read_bytes(), Image.open(photos[1]), np.asarray(Image.open(photos[2])), b""]
    *found, bad = CaptionClient(url).caption(given)
    assert [x.log_prob for x in found] == [
        pytest.approx(x["log_prob"], abs=1e-4) for x in captioned[:3]
    ]
    assert (bad.image, bad.error) == ("<photo 3>", "<photo 3>: empty file")


def test_a_photo_that_is_too_large_for_the_server_fails_alone():
    small, large = (saved(NOISE[:side, :side], "PNG") for side in (4, 64))
    with serving(FakeStages(), body_bytes=5000) as url:
        first, refused, last = CaptionClient(url).caption([small, large, small])
    assert first.caption == last.caption == caption_of(small)
    assert "<photo 1>: too large for the server" in refused.error


def test_a_busy_or_dropped_request_is_tried_again(stub, photos, captioned):
    stub.troubles += [BUSY, HANG_UP]
    assert CaptionClient(stub.url).caption(photos[0])[0].caption == captioned[0]["caption"]
    assert len(stub.batches) == 3


@pytest.mark.parametrize(
    ("trouble", "tries", "message"),
    [
        (BUSY, 2, "503: The batch scheduling queue is full"),
        (STALL, 1, "gave no answer .*timed out"),
        ((504, "Gateway Timeout"), 1, "504: Gateway Timeout"),
        ((400, {"error": "Task size 40 is\nlarger"}), 1, "400: Task size 40 is larger"),
        ((502, "<html>Bad Gateway"), 2, "502: <html>Bad Gateway"),
        ((200, "Welcome"), 1, "does not serve a cosa-keras export.*Welcome"),
        ((200, {"predictions": [3.5]}), 1, "does not serve"),
        ((200, {"predictions": []}), 1, "does not serve"),
    ],
)
def test_tries_are_bounded_and_the_cause_is_told(stub, photos, trouble, tries, message):
    stub.troubles += [trouble] * 9
    url = stub.url.replace("//", "//me:secret@")
    with pytest.raises(CosaError, match=message) as caught:
        CaptionClient(url, timeout=2 if trouble == STALL else 60, retries=1).caption(photos[0])
    assert len(stub.batches) == tries
    assert "secret" not in str(caught.value)


def test_by_default_the_client_waits_longer_than_the_server_works():
    (limit,) = re.findall(r"--rest_api_timeout_in_ms=(\d+)", " ".join(SERVICE["command"]))
    assert inspect.signature(CaptionClient).parameters["timeout"].default > int(limit) / 1000


@pytest.mark.parametrize(
    ("name", "requests_made"),
    [
        ("Display P3 PNG", 1),
        ("CMYK JPEG", 1),
        ("RGB by a table", 1),
        ("grey-12-bits-in-16.png", 1),
        ("colour-turned-6.heic", 1),
        ("raw EXIF that is no hex", 2),
    ],
)
def test_an_odd_photo_gets_the_caption_of_its_picture(stub, tmp_path, name, requests_made):
    (odd := tmp_path / "odd").write_bytes(ODD[name].data)
    (plain := tmp_path / "plain").write_bytes(saved(decode_photo(ODD[name].data, name), "PNG"))
    found, expected = CaptionClient(stub.url).caption([odd, plain])
    assert (found.error, found.caption) == (None, expected.caption)
    assert found.log_prob == pytest.approx(expected.log_prob, abs=0.02)
    assert len(stub.batches) == requests_made


def test_a_photo_that_the_server_refuses_fails_alone(stub, photos):
    row = {"caption": "a dog", "log_prob": -1, "finished": True}
    stub.troubles.append((200, {"predictions": [{**row, "ok": False}, {**row, "ok": True}]}))
    stub.troubles.append((200, {"predictions": [{**row, "ok": False}]}))
    bad, good = CaptionClient(stub.url).caption(photos[:2])
    assert (bad.caption, good.caption, good.error) == ("", "a dog", None)
    assert "could not decode" in bad.error


def test_a_failure_loses_nothing_that_had_come(stub, photos, tmp_path):
    row = {"caption": "a dog", "log_prob": -1, "finished": True, "ok": True}
    stub.troubles += [(200, {"predictions": [row] * 7}), (400, {"error": "Out of luck"})]
    (empty := tmp_path / "empty.jpg").touch()
    shown = cosa("caption", empty, *photos, *photos, "--server", stub.url, status=2)
    assert shown.stdout.count("\ta dog\n") == 7
    assert "Out of luck" in shown.stderr
    assert f"{empty}: empty file" in shown.stderr


def test_mistakes_get_one_message(cosa_serve, photos, run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        assert "refused" in mistake("caption", photos[0], "--server", down, "--retries", 0)
    for flags, message in [
        (["--server", "ftp://127.0.0.1"], "is not a server's URL"),
        (["--server", "127.0..1:8501"], "is not a server's URL"),
        (["--server", "127.0.0.1:port"], "is not a server's URL"),
        (
            ["--server", cosa_serve, "--beam", 2, "--model", run],
            "fixed by `cosa serve` or `cosa export`",
        ),
        (["--server", cosa_serve, "--timeout", "nan"], "must be above 0"),
        (["--model", run, "--retries", 1], "are for --server"),
    ]:
        assert message in mistake("caption", photos[0], *flags)


def test_the_client_does_not_load_tensorflow(cosa_serve, photos, captioned):
    code = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from cosa_keras.cli.main import main
main(["caption", *sys.argv[1:]])
"""
    assert captioned[0]["caption"] in python(code, photos[0], "--server", cosa_serve)


def test_the_settings_fit_together_and_keep_to_loopback():
    assert all(port.startswith("127.0.0.1:") for port in SERVICE["ports"])
    assert SERVICE["volumes"] == [".:/models:ro"]
    named = re.findall(r"=/models/(\S+)", " ".join(SERVICE["command"]))
    assert sorted(named) == sorted(file.name for file in SETTINGS.glob("*.config"))
    config = text_format.Parse((SETTINGS / "models.config").read_text(), ModelServerConfig())
    (model,) = config.model_config_list.config
    assert (model.name, model.base_path) == ("captioner", "/models/captioner")


def test_an_export_comes_with_settings_that_serve_its_folder(run, exported, tmp_path):
    folder = exported.parent
    (service,) = yaml.safe_load((folder / "compose.yaml").read_text())["services"].values()
    assert service["ports"] == SERVICE["ports"]
    ((here, inside, _),) = (volume.split(":") for volume in service["volumes"])

    def mounted(path):
        return folder / here / Path(path).relative_to(inside)

    flags = dict(flag.split("=") for flag in service["command"])
    assert mounted(flags["--batching_parameters_file"]).is_file()
    text = mounted(flags["--model_config_file"]).read_text()
    (model,) = text_format.Parse(text, ModelServerConfig()).model_config_list.config
    assert model.name == "captioner"
    assert (mounted(model.base_path) / "1" / "saved_model.pb").is_file()

    copy = shutil.copytree(folder, tmp_path / "served")
    (copy / "compose.yaml").write_text("# Mine.")
    assert cosa("export", run, copy).stdout == f"{copy / '2'}\n"
    assert (copy / "compose.yaml").read_text() == "# Mine."


@pytest.mark.parametrize("model", ["a dog", "a cat"])
def test_a_stopped_job_goes_on_only_with_the_same_servers_model(stub, photos, tmp_path, model):
    def answer(caption):
        return 200, {
            "predictions": [{"caption": caption, "log_prob": -1, "finished": True, "ok": True}]
        }

    command = "caption", *photos[:2], "--server", stub.url, "--batch-size=1"
    flags = "--out", (out := tmp_path / "captions.jsonl")
    stub.troubles += [answer("a dog"), answer("a dog"), (400, {"error": "Out of luck"})]
    cosa(*command, *flags, status=2)
    stub.troubles += [answer(model)] * 3
    cosa(*command, *flags)
    assert [x["caption"] for x in json_lines(out.read_text())] == [model] * 2
    assert len(stub.troubles) == (model == "a dog")

"""What the server refuses, and that it goes on afterwards."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests

from commands import logged, mistake
from photo_files import saved
from servers import MODEL, SECONDS, FakeStages, b64, caption_of, predict, running, serving

PHOTO = saved(np.zeros((4, 4, 3), "uint8"), "PNG")
BODY = json.dumps({"instances": [b64(PHOTO)]}).encode()


@pytest.fixture(scope="module")
def url():
    with serving(FakeStages(), ["Captions.test"], body_bytes=400_000) as address:
        yield address


def begun(url, headers, first=b"", path=f"{MODEL}:predict"):
    """A request whose body has yet to end."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=SECONDS)
    connection.putrequest("POST", path)
    for header in headers.items():
        connection.putheader(*header)
    connection.endheaders(first)
    return closing(connection)


def assert_works(url):
    assert predict(url, PHOTO).json()["predictions"][0]["caption"] == caption_of(PHOTO)


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost:1", None, 200),
        ("[::1]:1", None, 200),
        ("localhost:1", "http://localhost:1", 200),
        ("captions.test", "https://captions.test", 200),
        ("other.test:1", None, 403),
        ("other.test:1", "http://other.test:1", 403),
        ("localhost.other.test", None, 403),
        ("[", None, 403),
        ("localhost:1", "http://other.test", 403),
        ("localhost:1", "http://localhost:2", 403),
        ("localhost:1", "null", 403),
    ],
)
def test_only_its_own_names_and_its_own_page_are_answered(url, host, origin, status):
    headers = {"Host": host, "Origin": origin}
    replies = [
        predict(url, PHOTO, headers=headers),
        requests.post(f"{url}/explain", PHOTO, headers=headers, timeout=SECONDS),
        requests.get(url, headers=headers, timeout=SECONDS),
    ]
    assert [reply.status_code for reply in replies] == [status] * 3
    assert not any("Access-Control-Allow-Origin" in reply.headers for reply in replies)


@pytest.mark.parametrize("path", [f"{MODEL}:predict", "/explain"])
@pytest.mark.parametrize(
    ("headers", "first"),
    [
        ({"Content-Length": 400_001}, b""),
        ({"Transfer-Encoding": "chunked"}, b"%x\r\n%b\r\n" % (1000, bytes(1000)) * 401),
    ],
    ids=["declared", "chunked"],
)
def test_an_oversized_body_is_refused_before_it_has_come(url, headers, first, path):
    with begun(url, headers, first, path) as connection:
        reply = connection.getresponse()
        assert reply.status == 413
        assert "over the limit" in json.load(reply)["error"]
    assert_works(url)


def test_a_chunked_body_within_the_limit_is_read(url):
    reply = requests.post(f"{url}{MODEL}:predict", iter([BODY[:9], BODY[9:]]), timeout=SECONDS)
    assert reply.json()["predictions"][0]["caption"] == caption_of(PHOTO)


def test_a_small_body_that_would_parse_into_much_is_refused(url):
    reply = predict(url, instances=[[[]] * 99_999])
    assert reply.status_code == 413


@pytest.mark.parametrize("limits", [{"held_rows": 1}, {"held_bytes": 2 * len(BODY) - 1}], ids=str)
def test_a_full_queue_answers_503_until_there_is_room(limits):
    with serving(stages := FakeStages(), **limits) as url, ThreadPoolExecutor(1) as client:
        stages.hold()
        first = client.submit(assert_works, url)
        assert stages.begun.wait(SECONDS)
        refused = predict(url, PHOTO)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        chunked = requests.post(f"{url}{MODEL}:predict", iter([BODY]), timeout=SECONDS)
        assert chunked.status_code == 503
        assert requests.get(url + MODEL, timeout=SECONDS).ok
        stages.gate.set()
        first.result()
        assert predict(url, instances=[{"b64": "?" * 100}]).status_code == 400
        assert_works(url)


def test_a_client_that_hangs_up_gives_up_its_place():
    with serving(stages := FakeStages(), held_rows=1) as url:
        stages.hold()
        with begun(url, {"Content-Length": len(BODY)}, BODY):
            assert stages.begun.wait(SECONDS)
            assert predict(url).status_code == 503
        assert any(predict(url).status_code == 400 for _ in range(200))


def test_a_stalled_upload_is_ended_and_its_bytes_are_freed():
    with serving(FakeStages(), held_bytes=len(BODY), upload_seconds=0.5) as url:
        with begun(url, {"Content-Length": len(BODY)}, BODY[:-1]) as connection:
            assert connection.getresponse().status == 408
        assert_works(url)


def test_a_failure_of_the_model_is_logged_and_fails_one_request():
    with serving(stages := FakeStages()) as url, logged() as lines:
        stages.words = [None]
        reply = predict(url, PHOTO, PHOTO)
        stages.words = None
        assert (reply.status_code, list(reply.json())) == (500, ["error"])
        assert_works(url)
    assert len(lines) == 1
    assert "TypeError" in lines[0]


def test_stopping_answers_the_requests_that_wait():
    with running(stages := FakeStages()) as server, ThreadPoolExecutor(1) as client:
        stages.hold()
        waiting = client.submit(predict, server.url, PHOTO, PHOTO)
        assert stages.begun.wait(SECONDS)
        server.should_exit = True
        assert waiting.result().status_code == 503


def test_a_busy_port_is_told_before_the_model_is_loaded(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = mistake("serve", "--port", port, "--model", tmp_path / "none")
    assert f"port {port}" in message
    assert "--port" in message

"""A Hugging Face hub on loopback, with an empty cache."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants, hf_api


class Hub(ThreadingHTTPServer):
    """Serves the `folders` of commits, under any repository's name. The last one is `main`.

    `sent` counts the bytes of weights. An answer with weights breaks off after `limit` bytes, once
    `go_on` is set. Without `ranges`, a Range header is ignored.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folders, self.asked, self.status = {}, [], None
        self.sent, self.limit, self.ranges, self.go_on = 0, None, True, threading.Event()
        self.go_on.set()

    def stop(self):
        self.go_on.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.asked.append(self.path)
        found = re.search(r"/(resolve|revision|tree)/(\w+)/?([^?]*)", self.path)
        kind, revision, name = found.groups() if found else ("revision", "main", "")
        commit = [None, *hub.folders][-1] if revision == "main" else revision
        folder = hub.folders.get(commit)
        if hub.status or not folder or not (folder / name).exists():
            return self._answer(hub.status or 404, b"", commit)
        if kind == "resolve":
            body, part = (folder / name).read_bytes(), self.headers["Range"]
            if not (part and hub.ranges):
                return self._answer(200, body, commit)
            first, last = part.removeprefix("bytes=").split("-")
            return self._answer(206, body[int(first) : int(last or len(body)) + 1], commit)
        tree = [{"type": "file", "path": x.name, "size": 1, "oid": "0"} for x in folder.iterdir()]
        facts = tree if kind == "tree" else {"id": "any/name", "sha": commit}
        return self._answer(200, json.dumps(facts).encode(), commit)

    do_HEAD = do_GET  # noqa: N815

    def _answer(self, status, body, commit):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", commit or "0" * 40)
        self.end_headers()
        hub = self.server
        if self.command == "GET" and self.path.endswith(".safetensors"):
            hub.sent += len(part := body[: hub.limit])
            with suppress(ConnectionError):  # The client has what it wanted.
                self.wfile.write(part)
            if part != body:
                hub.go_on.wait()
        elif self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving_hub(cache, monkeypatch):
    hub = Hub()
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    endpoint = f"http://127.0.0.1:{hub.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("COSA_CACHE", str(cache / "cosa"))
    monkeypatch.setenv("HF_HUB_CACHE", str(cache))  # These three are for other processes.
    monkeypatch.setenv("HF_ENDPOINT", endpoint)
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda _: None)  # Between the client's tries.
    try:
        yield hub
    finally:
        hub.stop()

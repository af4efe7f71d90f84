"""What `cosa serve` can't stand in for: a network's troubles, and an export's stricter decoders."""

import base64
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import tensorflow as tf

STALL, HANG_UP = "stall", "hang up"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.batches.append(len(request["instances"]))
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        if trouble == STALL:
            self.server.done.wait()
        elif trouble != HANG_UP:
            self._reply(*(trouble or self._predict(request)))

    def _predict(self, request):
        files = [base64.b64decode(x["b64"], validate=True) for x in request["instances"]]
        signature = self.server.signatures["serving_default"]
        found = {key: x.numpy().tolist() for key, x in signature(tf.constant(files)).items()}
        rows = zip(*found.values(), strict=True)
        return 200, {"predictions": [dict(zip(found, row, strict=True)) for row in rows]}

    def _reply(self, status, content):
        text = content if isinstance(content, str) else json.dumps(content, default=bytes.decode)
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def stub_of(signatures):
    """It notes the sizes of its `batches`, and answers with any `troubles` first."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.signatures, server.batches, server.troubles = signatures, [], []
        server.url, server.done = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.done.set()
            server.shutdown()

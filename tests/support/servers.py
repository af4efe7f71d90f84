"""The server of `cosa serve` on a free port of this machine, and a model that is only a fake."""

import base64
import threading
import zlib
from contextlib import contextmanager

import numpy as np
import requests

from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.regions import Regions, grid_boxes
from cosa_keras.inference.results import Caption
from cosa_keras.inference.stages import Answer
from cosa_keras.photos.reading import PhotoError, read_photo
from cosa_keras.serving.server.admission import Limits
from cosa_keras.serving.server.listening import Server, listen

MODEL = "/v1/models/captioner"
SECONDS = 30  # Only a test that fails waits so long.


@contextmanager
def running(stages, names=(), **limits):
    with listen("127.0.0.1", 0) as listener:
        server = Server(stages, listener, names, Limits(**limits))
        (thread := threading.Thread(target=server.serve_until_stopped, daemon=True)).start()
        try:
            yield server
        finally:
            server.should_exit = True
            getattr(stages, "gate", threading.Event()).set()
            thread.join(SECONDS)
            assert not thread.is_alive()


@contextmanager
def serving(*arguments, **limits):
    with running(*arguments, **limits) as server:
        yield server.url


def b64(file):
    return {"b64": base64.b64encode(file).decode()}


def predict(url, *files, headers=None, **body):
    body = body | ({"instances": list(map(b64, files))} if files else {})
    return requests.post(f"{url}{MODEL}:predict", json=body, headers=headers, timeout=SECONDS)


def caption_of(file):
    return f"photo {zlib.crc32(file) % 2000}"


class FakeStages:
    """It says `caption_of` a file, or its `words`. Word n looks at region n of 2 x 2.

    Encoding tells that it has `begun`, and waits at the `gate` while that is cleared.
    """

    identity = EncoderIdentity("fake", "none", "none", 2, 3)
    max_length, encoding_batch, encoding_threads, search_batch = 4, 1, 1, 4

    def __init__(self, words=None):
        self.words, self.gate, self.begun = words, threading.Event(), threading.Event()
        self.gate.set()

    def hold(self):
        self.gate.clear()
        self.begun.clear()

    def encode(self, sources):
        self.begun.set()
        assert self.gate.wait(SECONDS)
        for source in sources:
            try:
                read_photo(source)
                yield Regions(np.full((4, 3), zlib.crc32(source.data) % 2000), grid_boxes(2, 2))
            except PhotoError as error:
                yield error

    def search(self, queries):
        each = (self.words or ["photo", str(int(x.features[0, 0]))] for x in queries)
        return [
            Answer(Caption("", " ".join(x), -1.0, True), x, {"attention": np.eye(4)[: len(x)]})
            for x in each
        ]

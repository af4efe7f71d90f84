"""Where pretrained weights come from, and why they sometimes don't."""

import errno
import hashlib
import logging
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

import huggingface_hub
import keras

from cosa_keras.errors import CosaError
from cosa_keras.files import read_json

_CUT_OFF = (ConnectionError, TimeoutError, socket.gaierror)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)

log = logging.getLogger(__name__)


class Source(ABC):
    """Some `files` at a `url`. The last of them holds the weights."""

    url: str
    files: tuple[str, ...]

    @abstractmethod
    def download(self) -> Path:
        """The folder of the files in a cache. The network is used only if they are not there."""

    def weights_in(self, folder: Path) -> Path:
        return folder / self.files[-1]

    def is_in(self, folder: Path) -> bool:
        return all((folder / name).is_file() for name in self.files)


class HubSource(Source):
    """A Hugging Face repository at a `commit`, whose weights have the SHA-256 `digest`.

    A local copy is known by the `marks` in its config.
    """

    files = ("config.json", "model.safetensors")

    def __init__(self, repository: str, commit: str, digest: str, marks: dict[str, Any]) -> None:
        self.repository, self.commit, self.digest, self.marks = repository, commit, digest, marks
        self.url = f"https://huggingface.co/{repository}/tree/{commit}"

    def download(self) -> Path:
        if folder := self.cached(self.commit):
            return folder
        # A commit that changes only a model's card leaves its weights as they were.
        if (folder := self.cached("main")) and sha256_of(self.weights_in(folder)) == self.digest:
            return folder
        log.info("Downloading the encoder from %s. Later commands reuse it.", self.url)
        with _downloading(self.url, " and ".join(self.files)):
            for name in self.files:
                path = huggingface_hub.hf_hub_download(self.repository, name, revision=self.commit)
        return Path(path).parent

    def cached(self, revision: str) -> Path | None:
        path = huggingface_hub.try_to_load_from_cache(
            self.repository, self.files[0], None, revision
        )
        whole = isinstance(path, str) and Source.is_in(self, Path(path).parent)
        return Path(str(path)).parent if whole else None

    def is_in(self, folder: Path) -> bool:
        config = read_json(folder / "config.json") if super().is_in(folder) else None
        return isinstance(config, dict) and self.marks.items() <= config.items()


class KerasSource(Source):
    """A file of `keras.applications`, pinned by its hash and cached where Keras keeps it."""

    def __init__(self, model: str, file: str, md5: str) -> None:
        self.url = f"https://storage.googleapis.com/tensorflow/keras-applications/{model}/{file}"
        self.files, self.md5 = (file,), md5

    def download(self) -> Path:
        with _downloading(self.url, self.files[0]), redirect_stdout(sys.stderr):  # For progress.
            path = keras.utils.get_file(origin=self.url, cache_subdir="models", file_hash=self.md5)
        return Path(path).parent


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _downloading(url: str, files: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors of the hub, its client and Keras share no base.
        raise CosaError(
            f"The encoder is not cached, and could not be downloaded: {_cause(error)}. "
            f"Or copy {files} from {url} to a folder, and pass --encoder FOLDER."
        ) from error


def _cause(error: BaseException) -> str:
    """Clients wrap the error that tells, and call most failures a bad connection."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    move = "or move the cache with HF_HOME (KERAS_HOME for vgg19)"
    for link in chain:
        number, response = getattr(link, "errno", None), getattr(link, "response", None)
        status = link.code if isinstance(link, HTTPError) else getattr(response, "status_code", 0)
        # Hugging Face's Xet client passes on only the text of a system error.
        if number in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(link):
            return f"there is no room on the disk. Free some, {move}"
        if isinstance(link, OSError) and link.filename and number in (errno.EACCES, errno.EROFS):
            return f"{link.filename} can't be written. Allow that, {move}"
        if status in (401, 403, 404):
            return (
                f"the server refused it (HTTP {status}). Check the name, and set HF_TOKEN if "
                "the model is private or gated"
            )
        if status >= 400:
            return f"the server refused it (HTTP {status}). Try again later"
    if huggingface_hub.constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE forbids the network. Unset it"
    said = str(chain[-1]).partition("\n")[0].rstrip(".") or type(chain[-1]).__name__
    if any(isinstance(x, _CUT_OFF) or getattr(x, "errno", None) in _NO_ROUTE for x in chain):
        return f"there is no network connection to the server ({said}). Connect and try again"
    return f"{said}. Try again"

"""Where pretrained weights come from, and why they sometimes don't.

Keras and the hub's client are slow to import, so only the functions that use them do.
"""

import errno
import logging
import re
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError

from cosa_keras.encoders.checkpoint import CONFIG, INDEX, PREPROCESSOR, WEIGHTS, Checkpoint
from cosa_keras.encoders.configs import config_of
from cosa_keras.errors import CosaError
from cosa_keras.outputs import file_hash

HUB = "hf://"

_CUT_OFF = (ConnectionError, TimeoutError, socket.gaierror)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)

log = logging.getLogger(__name__)


class Source(ABC):
    """The published weights of a named encoder."""

    @abstractmethod
    def download(self) -> Path:
        """The folder of the files in a cache. The network is used only if they are not there."""

    @abstractmethod
    def digest_in(self, folder: Path) -> str | None:
        """SHA-256 of the weights in a folder, if it has such files."""

    def places(self, digest: str) -> Iterator[Path]:
        """Folders that may hold the weights with that digest, the nearest first."""
        yield self.download()


class HubSource(Source):
    """A Hugging Face repository at a `commit`, whose weights have the SHA-256 `digest`."""

    def __init__(self, repository: str, commit: str, digest: str) -> None:
        self.repository, self.commit, self.digest = repository, commit, digest

    def download(self) -> Path:
        if folder := cached(self.repository, self.commit):
            return folder
        # A commit that changes only a model's card leaves its weights as they were.
        if (folder := cached(self.repository, "main")) and self.digest_in(folder) == self.digest:
            return folder
        import huggingface_hub

        url = _announced(self.repository, self.commit)
        with _downloading(url, f"{CONFIG} and {WEIGHTS}"):
            for name in (CONFIG, WEIGHTS):
                path = huggingface_hub.hf_hub_download(self.repository, name, revision=self.commit)
        return Path(path).parent

    def digest_in(self, folder: Path) -> str | None:
        checkpoint = Checkpoint(folder)
        return None if checkpoint.missing else checkpoint.digest()

    def places(self, digest: str) -> Iterator[Path]:
        yield from filter(None, (cached(self.repository, at) for at in (self.commit, "main")))
        if digest == self.digest:
            yield self.download()


class KerasSource(Source):
    """A file of `keras.applications`, pinned by its hash and cached where Keras keeps it."""

    def __init__(self, model: str, file: str, md5: str) -> None:
        self.url = f"https://storage.googleapis.com/tensorflow/keras-applications/{model}/{file}"
        self.file, self.md5 = file, md5

    def download(self) -> Path:
        import keras

        with _downloading(self.url, self.file), redirect_stdout(sys.stderr):  # For progress.
            path = keras.utils.get_file(origin=self.url, cache_subdir="models", file_hash=self.md5)
        return Path(path).parent

    def digest_in(self, folder: Path) -> str | None:
        return file_hash(folder / self.file) if (folder / self.file).is_file() else None


class Repository(NamedTuple):
    """Any repository of the hub, written `hf://OWNER/NAME` or `hf://OWNER/NAME@REVISION`."""

    name: str
    revision: str | None

    @classmethod
    def at(cls, address: object) -> "Repository | None":
        if not str(address).startswith(HUB):
            return None
        if not (
            parts := re.fullmatch(rf"{HUB}(\w[\w.-]*/\w[\w.-]*)/?(?:@(\w[\w.-]*))?", str(address))
        ):
            raise CosaError(f"Write {HUB}OWNER/NAME or {HUB}OWNER/NAME@COMMIT, not '{address}'.")
        return cls(parts[1], parts[2])

    def __str__(self) -> str:
        return HUB + "@".join(filter(None, self))

    def holding(self, folder: Path) -> "Repository":
        """At the commit of a folder in the cache."""
        return Repository(self.name, folder.name)

    def cached(self) -> Path | None:
        return cached(self.name, self.revision or "main")

    def download(self) -> Path:
        """Its folder in the cache. The weights are fetched only if the config is one we can run."""
        # Another program may have cached the weights without the pixel statistics.
        if (folder := self.cached()) and (folder / PREPROCESSOR).is_file():
            return folder
        checkpoint = Checkpoint(self._fetched([CONFIG, PREPROCESSOR, INDEX]))
        config_of(checkpoint, self).check(self)
        if checkpoint.missing:
            _announced(self.name, checkpoint.folder.name)
            self.holding(checkpoint.folder)._fetched(checkpoint.missing)
        return checkpoint.folder

    def _fetched(self, names: list[str]) -> Path:
        import huggingface_hub

        with _downloading(_url(self.name, self.revision or "main"), "its configs and weights"):
            folder = huggingface_hub.snapshot_download(
                self.name, revision=self.revision, allow_patterns=names
            )
        return Path(folder)


def cached(repository: str, revision: str) -> Path | None:
    """The folder in Hugging Face's cache, if it has the config and all the weights."""
    import huggingface_hub

    config = huggingface_hub.try_to_load_from_cache(repository, CONFIG, revision=revision)
    if not isinstance(config, str) or Checkpoint(folder := Path(config).parent).missing:
        return None
    return folder


def _url(repository: str, revision: str) -> str:
    return f"https://huggingface.co/{repository}/tree/{revision}"


def _announced(repository: str, commit: str) -> str:
    url = _url(repository, commit)
    log.info("Downloading the encoder from %s. Later commands reuse it.", url)
    return url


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
    from huggingface_hub import constants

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
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE forbids the network. Unset it"
    said = str(chain[-1]).partition("\n")[0].rstrip(".") or type(chain[-1]).__name__
    if any(isinstance(x, _CUT_OFF) or getattr(x, "errno", None) in _NO_ROUTE for x in chain):
        return f"there is no network connection to the server ({said}). Connect and try again"
    return f"{said}. Try again"

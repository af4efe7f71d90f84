"""Where pretrained weights come from.

Keras and the hub's client are slow to import, so only the functions that use them do.
"""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from cosa_keras.backend import start_tensorflow
from cosa_keras.encoders.checkpoint import CONFIG, INDEX, PREPROCESSOR, WEIGHTS, Checkpoint
from cosa_keras.encoders.configs import config_of
from cosa_keras.encoders.towers import published_digest, vision_tower
from cosa_keras.encoders.transfer import announced, downloading, page_of
from cosa_keras.errors import CosaError
from cosa_keras.outputs import file_hash

HUB = "hf://"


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
        if tower := vision_tower(self.repository, self.commit):
            return tower.download()
        import huggingface_hub

        url = announced(self.repository, self.commit)
        with downloading(url, f"{CONFIG} and {WEIGHTS}", "HF_HOME"):
            for name in (CONFIG, WEIGHTS):
                path = huggingface_hub.hf_hub_download(self.repository, name, revision=self.commit)
        return Path(path).parent

    def digest_in(self, folder: Path) -> str | None:
        checkpoint = Checkpoint(folder)
        return None if checkpoint.missing else published_digest(checkpoint.digest())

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
        start_tensorflow()
        import keras

        # Keras prints its progress.
        with downloading(self.url, self.file, "KERAS_HOME"), redirect_stdout(sys.stderr):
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
            if tower := vision_tower(self.name, checkpoint.folder.name):
                return tower.download()
            announced(self.name, checkpoint.folder.name)
            self.holding(checkpoint.folder)._fetched(checkpoint.missing)
        return checkpoint.folder

    def _fetched(self, names: list[str]) -> Path:
        import huggingface_hub

        page = page_of(self.name, self.revision or "main")
        with downloading(page, "its configs and weights", "HF_HOME"):
            folder = huggingface_hub.snapshot_download(
                self.name, revision=self.revision, allow_patterns=names
            )
        return Path(folder)


def cached(repository: str, revision: str) -> Path | None:
    """A folder with the config and all the weights that an encoder reads, if a cache has one."""
    if folder := _cached_tower(repository, revision):
        return folder
    if folder := _snapshot(repository, revision):
        return _cached_tower(repository, folder.name) if Checkpoint(folder).missing else folder
    return None


def cached_whole(repository: str, commit: str) -> Path | None:
    """The folder in Hugging Face's cache, if it has all the weights."""
    folder = _snapshot(repository, commit)
    return folder if folder and not Checkpoint(folder).missing else None


def _snapshot(repository: str, revision: str) -> Path | None:
    import huggingface_hub

    config = huggingface_hub.try_to_load_from_cache(repository, CONFIG, revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def _cached_tower(repository: str, commit: str) -> Path | None:
    tower = vision_tower(repository, commit)
    return tower.cached() if tower else None

"""Where pretrained weights come from."""

import logging
import sys
from abc import ABC, abstractmethod
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import huggingface_hub
import keras

from cosa_keras.files import read_json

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
    """A Hugging Face repository. A local copy is known by the `marks` in its config."""

    files = ("config.json", "model.safetensors")

    def __init__(self, repository: str, marks: dict[str, Any]) -> None:
        self.repository, self.marks = repository, marks
        self.url = f"https://huggingface.co/{repository}"

    def download(self) -> Path:
        paths = [huggingface_hub.try_to_load_from_cache(self.repository, n) for n in self.files]
        if not all(isinstance(path, str) for path in paths):
            log.info("Downloading the encoder from %s. Later commands reuse it.", self.url)
            paths = [huggingface_hub.hf_hub_download(self.repository, n) for n in self.files]
        return Path(str(paths[0])).parent

    def is_in(self, folder: Path) -> bool:
        config = read_json(folder / "config.json") if super().is_in(folder) else None
        return isinstance(config, dict) and self.marks.items() <= config.items()


class KerasSource(Source):
    """A file of `keras.applications`, cached where Keras itself keeps it."""

    def __init__(self, model: str, file: str, md5: str) -> None:
        self.url = f"https://storage.googleapis.com/tensorflow/keras-applications/{model}/{file}"
        self.files, self.md5 = (file,), md5

    def download(self) -> Path:
        with redirect_stdout(sys.stderr):  # Where progress belongs.
            path = keras.utils.get_file(origin=self.url, cache_subdir="models", file_hash=self.md5)
        return Path(path).parent

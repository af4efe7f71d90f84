"""Saved models as they are at one moment, read without Keras."""

import json
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cosa_keras import limits
from cosa_keras.backend import start_tensorflow
from cosa_keras.decoding.options import Decoding
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import PathLike
from cosa_keras.presets import model_file
from cosa_keras.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from cosa_keras.models.caption_model import CaptionModel
    from cosa_keras.models.ensemble import Ensemble

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Snapshot:
    """One model, or an ensemble's. It holds their bytes, since a run may write over its file."""

    paths: tuple[PathLike, ...]
    contents: tuple[bytes, ...]
    vocabulary: Vocabulary
    encoder: EncoderIdentity
    decoding: Decoding

    @classmethod
    def of(cls, paths: Sequence[PathLike]) -> Self | None:
        """None if only Keras can open them, or say what is wrong with them."""
        try:
            configs, contents = zip(*(_read(model_file(path)) for path in paths), strict=True)
            (encoder,) = {EncoderIdentity(**x["encoder"]) for x in configs}
            (_,) = {tuple(x["vocabulary"]["words"]) for x in configs}
            vocabulary = Vocabulary.from_config(configs[0]["vocabulary"])
            decoding = Decoding.from_config(configs[0]["decoding"])
            ours = all(x["cell"]["registered_name"].startswith("cosa_keras>") for x in configs)
        except Exception:  # Damaged archives, odd configs and unlike members raise many types.
            return None
        return cls(tuple(paths), contents, vocabulary, encoder, decoding) if ours else None

    def files(self) -> dict[str, bytes]:
        return {f"{number:04}.keras": content for number, content in enumerate(self.contents)}

    def load(self) -> "CaptionModel | Ensemble":
        files = map(model_file, self.paths)
        if tuple(file.is_file() and file.read_bytes() for file in files) == self.contents:
            return load_models(self.paths)  # Errors then name the user's files.
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files().items():
                Path(folder, name).write_bytes(content)
            return load_models(sorted(Path(folder).iterdir()))


def load_models(paths: Sequence[PathLike]) -> "CaptionModel | Ensemble":
    """Several are an ensemble."""
    start_tensorflow()
    from cosa_keras.models.ensemble import Ensemble
    from cosa_keras.models.loading import load_model

    return load_model(paths[0]) if len(paths) == 1 else Ensemble(paths)


def config_in(archive: zipfile.ZipFile) -> Any:
    if archive.getinfo("config.json").file_size > limits.MODEL_CONFIG_BYTES:
        raise CosaError(f"its config is over {limits.MODEL_CONFIG_BYTES >> 20} MiB.")
    config = json.loads(archive.read("config.json"))
    if config.get("class_name") != "CaptionModel":
        raise CosaError(f"it holds a {config.get('class_name')}, not a cosa-keras captioner.")
    return config


def _read(file: Path) -> tuple[dict[str, Any], bytes]:
    if file.suffix != ".keras" or not file.is_file():
        raise FileNotFoundError(file)
    with file.open("rb") as content:
        config = config_in(archive := zipfile.ZipFile(content))["config"]
        check_format(file, config["format"], FORMAT_VERSION)
        # Keras compresses nothing, and what is compressed could take long to test.
        if any(x.compress_type for x in archive.infolist()) or archive.testzip():
            raise zipfile.BadZipFile(file)
        content.seek(0)
        return config, content.read()

"""Opening a saved model."""

import zipfile
from pathlib import Path
from typing import Any

import keras

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.hardware import gpu_names
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.snapshot import config_in
from cosa_keras.presets import model_file

_HARMLESS = 2**24  # So many weights can be made without a look at the file's size.


def load_model(path: PathLike) -> CaptionModel:
    """Load a `.keras` file, a run folder's, or `"bundled"`: uncompiled, and float32 on a CPU."""
    file = model_file(path)
    if not file.is_file() and any(Path(path).glob("[0-9]*/saved_model.pb")):
        raise CosaError(f"{path} holds exports, which are for serving. Give the run folder.")
    if not file.is_file():
        raise CosaError(f"There is no model at {file}. `cosa train` writes RUN/model.keras.")
    if file.suffix != ".keras" or not zipfile.is_zipfile(file):
        raise CosaError(f"{file} is not a whole .keras file.")
    try:
        _check_claims(file)
        model: CaptionModel = keras.saving.load_model(file, compile=False, safe_mode=True)
    except MemoryError:
        raise
    except Exception as error:  # Keras wraps what we raise, and zip and HDF5 add their own.
        cause = str(error).rpartition("Exception encountered: ")[2].split("Full object config")[0]
        raise CosaError(f"{file} can't be loaded: {cause[:400]}") from error
    if model.dtype_policy.name.startswith("mixed") and not gpu_names():
        return model.copy("float32")
    return model


def _check_claims(file: Path) -> None:
    """Keras makes all the weights that a config claims before it reads any, so count them first."""
    with zipfile.ZipFile(file) as archive:
        config = config_in(archive)
    settings = {**config["config"]["cell"]["config"], **config["config"]["encoder"]}
    words = settings.pop("vocabulary_size")
    widest = max(x for x in settings.values() if isinstance(x, int | float))
    if widest * (8 * widest * settings.get("depth", 1) + words) < _HARMLESS:
        return
    claimed, size = _count_weights(config), file.stat().st_size
    if claimed > max(size, _HARMLESS):
        raise CosaError(f"it claims {claimed:,} weights, and has only {size:,} bytes.")


def _count_weights(config: dict[str, Any]) -> int:
    """By tracing the model's making, which allocates nothing."""
    counts = []

    def count() -> None:
        counts.append(keras.saving.deserialize_keras_object(config).count_params())

    if keras.backend.backend() == "jax":
        import jax

        jax.eval_shape(count)
    else:
        import tensorflow as tf

        with tf.Graph().as_default():
            count()
    return int(counts[0])

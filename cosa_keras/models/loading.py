"""Opening a saved model."""

import zipfile
from pathlib import Path

import keras

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.hardware import gpu_names
from cosa_keras.presets import BUNDLED_MODEL, BUNDLED_NAME


def model_file(path: PathLike) -> Path:
    """`path` itself, the model of that run folder, or the one that is named `bundled`."""
    of_run = Path(path) / "model.keras"
    if str(path) == BUNDLED_NAME and not of_run.is_file():
        return BUNDLED_MODEL
    return of_run if Path(path).is_dir() else Path(path)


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
        model = keras.saving.load_model(file, compile=False, safe_mode=True)
    except Exception as error:  # Keras wraps what we raise, and zip and HDF5 add their own.
        cause = str(error).rpartition("Exception encountered: ")[2].split("Full object config")[0]
        raise CosaError(f"{file} can't be loaded: {cause[:400]}") from error
    if not isinstance(model, CaptionModel):
        raise CosaError(f"{file} holds a {type(model).__name__}, not a cosa-keras captioner.")
    if model.dtype_policy.name.startswith("mixed") and not gpu_names():
        return model.copy("float32")
    return model

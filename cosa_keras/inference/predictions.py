"""The result file that a model keeps for a split, and whether it still holds. It needs no Keras."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.result_files import read_results
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output, file_hash
from cosa_keras.presets import BUNDLED_MODEL, model_file


def photos_to_caption(data: Dataset, split: str) -> Dataset:
    """A file with no captions, such as COCO's test set, has nothing to hold out."""
    if split != "all" and (data.captions or split != "test"):
        data = data.split(split)
    if not data:
        raise CosaError(f"The data has no photos in the split '{split}'. Choose another --split.")
    return data


def usual_predictions(models: Sequence[Path], split: str, photos: Dataset) -> Output:
    """Beside the model, with a note of the models and photos that it is of."""
    files = [model_file(model) for model in models]
    whose = "ensemble-" if len(files) > 1 else f"{files[0].stem}-".removeprefix("model-")
    folder = Path() if files[0] == BUNDLED_MODEL else files[0].parent  # Never into the package.
    rows = sorted((str(x.id), x.name, _size(x.path)) for x in photos)
    sources = json.dumps([[file_hash(file) for file in files if file.is_file()], rows])
    note = hashlib.sha256(sources.encode()).hexdigest()
    return Output(folder / f"{whose}predictions-{split}.json", "cosa evaluate --out", note)


def still_holds(predictions: Output, model: Path, photos: Dataset) -> bool:
    """Without a receipt, a file does if it is no older than the model and has these photos."""
    if predictions.has_receipt:
        return predictions.is_current
    with suppress(OSError):
        if predictions.path.stat().st_mtime >= model_file(model).stat().st_mtime:
            return read_results(predictions.path).keys() == {str(x.id) for x in photos}
    return False


def _size(photo: Path) -> int:
    return os.path.getsize(photo) if os.path.isfile(photo) else 0

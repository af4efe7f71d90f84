"""The result file that a model keeps for a split. It needs no Keras."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from cosa_keras.annotations.dataset import Dataset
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


def usual_predictions(
    models: Sequence[Path], split: str, photos: Dataset, float32: bool, **search: float | None
) -> Output:
    """Beside the model, with a note of the models, photos and changes to the search behind it."""
    files = [model_file(model) for model in models]
    whose = "ensemble-" if len(files) > 1 else f"{files[0].stem}-".removeprefix("model-")
    folder = Path() if files[0] == BUNDLED_MODEL else files[0].parent  # Never into the package.
    rows = sorted((str(x.id), x.name, _size(x.path)) for x in photos)
    sources = json.dumps([[file_hash(file) for file in files if file.is_file()], rows])
    note = hashlib.sha256(sources.encode()).hexdigest()
    note += "".join(f" {key}={x}" for key, x in search.items() if x is not None)
    note += " float32" * float32
    return Output(folder / f"{whose}predictions-{split}.json", "cosa evaluate --out", note)


def is_free_or_stale(predictions: Output, inputs: Iterable[Path]) -> bool:
    """Whether writing them would lose nothing that the same model could give again."""
    try:
        predictions.check(inputs)
    except CosaError:
        return False
    return not (predictions.kept_note() or "").startswith(predictions.note)


def _size(photo: Path) -> int:
    return os.path.getsize(photo) if os.path.isfile(photo) else 0

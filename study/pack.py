"""A data set's features and captions as plain files, for a machine that has no TensorFlow."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from cosa_keras.annotations.dataset import SPLITS, Dataset, Example, split_named
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import read_json
from cosa_keras.outputs import Output, check_outputs
from cosa_keras.training.recipes.schema import Recipe
from study.records import WRITER

FORMAT_VERSION = 1
_INDEX = "pack.json"


def write_pack(folder: Path, data: Dataset, recipe: Recipe) -> None:
    """Extract what is missing, with the recipe's encoder. The index comes last."""
    from cosa_keras import extract, load_encoder

    index = Output(folder / _INDEX, WRITER)
    arrays = {split: Output(folder / f"{split}.npy", WRITER) for split in SPLITS}
    check_outputs([index, *arrays.values()])
    encoder = load_encoder(recipe.encoder, recipe.grid)
    features = extract(Dataset(tuple(x for x in data if x.captions)), encoder)
    photos = {}
    for split in SPLITS:
        examples = features.data.split(split).examples
        with arrays[split].writing() as partial:
            np.save(partial, features.read(examples)[0])
        photos[split] = [{"id": x.id, "name": x.name, "captions": x.captions} for x in examples]
    identity = asdict(encoder.identity) | {"folder": None}
    index.write_json({"format": FORMAT_VERSION, "encoder": identity, "photos": photos})


class _Photo(BaseModel):
    id: int | str
    name: str
    captions: tuple[str, ...]


class _Index(BaseModel):
    encoder: EncoderIdentity
    photos: dict[str, list[_Photo]]


class Pack:
    """All its files are checked when it is opened, and so before a row trains."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _INDEX).is_file():
            raise CosaError(f"{folder} has no {_INDEX}. `python -m study pack` writes one.")
        fields = read_json(folder / _INDEX)
        version = fields.get("format") if isinstance(fields, dict) else None
        check_format(str(folder), version, FORMAT_VERSION)
        try:
            index = _Index.model_validate(fields)
        except ValidationError as error:
            raise CosaError(f"{folder / _INDEX} is not a pack's index: {error}") from None
        self.encoder = index.encoder
        self._splits = {x: _opened(folder, x, index) for x in SPLITS}

    def split(self, name: str) -> tuple[Dataset, np.ndarray]:
        """Its photos, and their features [photos, regions, width]."""
        return self._splits[split_named(name)]


def _opened(folder: Path, split: str, index: _Index) -> tuple[Dataset, np.ndarray]:
    path, photos = folder / f"{split}.npy", index.photos.get(split, [])
    try:
        features = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise CosaError(f"{path} is missing or damaged ({error}). Copy the pack again.") from None
    if features.shape[::2] != (len(photos), index.encoder.width):
        raise CosaError(
            f"{path} has the shape {features.shape}, but {_INDEX} lists {len(photos)} photos "
            f"of width {index.encoder.width}. They are not of one pack."
        )
    examples = tuple(Example(x.id, x.name, Path(x.name), x.captions, split) for x in photos)
    return Dataset(examples), features

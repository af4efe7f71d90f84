"""A data set's features and captions as plain files, for a machine that has no TensorFlow."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from cosa_keras.data.dataset import SPLITS, Dataset, Example, split_named
from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import read_json, write_json
from cosa_keras.training.recipe import Recipe
from cosa_keras.vision.identity import EncoderIdentity

FORMAT_VERSION = 1
_INDEX = "pack.json"


def write_pack(folder: Path, data: Dataset, recipe: Recipe) -> None:
    """Extract what is missing, with the recipe's encoder. The index comes last."""
    from cosa_keras import extract, load_encoder

    encoder = load_encoder(recipe.encoder, recipe.grid)
    features = extract(Dataset(tuple(x for x in data if x.captions)), encoder)
    folder.mkdir(parents=True, exist_ok=True)
    photos = {}
    for split in SPLITS:
        examples = features.data.split(split).examples
        np.save(folder / f"{split}.npy", features.read(examples)[0])
        photos[split] = [{"id": x.id, "name": x.name, "captions": x.captions} for x in examples]
    identity = asdict(encoder.identity) | {"folder": None}
    write_json(folder / _INDEX, {"format": FORMAT_VERSION, "encoder": identity, "photos": photos})


class Pack:
    def __init__(self, folder: Path) -> None:
        if not (folder / _INDEX).is_file():
            raise CosaError(f"{folder} has no {_INDEX}. `python -m study pack` writes one.")
        self.folder, self._index = folder, read_json(folder / _INDEX)
        check_format(str(folder), self._index.get("format"), FORMAT_VERSION)
        self.encoder = EncoderIdentity(**self._index["encoder"])

    def split(self, name: str) -> tuple[Dataset, np.ndarray]:
        """Its photos, and their features [photos, regions, width]."""
        split = split_named(name)
        examples = tuple(
            Example(x["id"], x["name"], Path(x["name"]), tuple(x["captions"]), split)
            for x in self._index["photos"][split]
        )
        return Dataset(examples), np.load(self.folder / f"{split}.npy", mmap_mode="r")

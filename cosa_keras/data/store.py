"""Features on disk: immutable shards, keyed by the photo's content, read by offset.

A store is a folder with `store.json` and any number of safetensors files. Each of those holds
`<key>/features` [regions, width] and `<key>/boxes` [regions, 4] in float16 for some photos, and
its header is its index. Shards get unique names and appear by rename, so writers never race.
"""

import json
import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import PathLike, read_json, replacing, write_json
from cosa_keras.vision.identity import EncoderIdentity

FORMAT_VERSION = 1
_DTYPE = np.dtype("<f2")
_LENGTH_BYTES = 8


class Regions(NamedTuple):
    features: np.ndarray
    boxes: np.ndarray


class _Entry(NamedTuple):
    shard: Path
    regions: int
    features_at: int
    boxes_at: int


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("COSA_CACHE") or Path(home) / "cosa-keras")


class FeatureStore:
    """The features of one encoder. `cache` holds a store for each encoder, or is one itself."""

    def __init__(self, cache: PathLike | None, encoder: EncoderIdentity) -> None:
        root = default_cache() if cache is None else Path(cache)
        self.folder = root if (root / "store.json").exists() else root / encoder.slug
        self.encoder = encoder
        self._index: dict[str, _Entry] = {}
        self._open_manifest()
        for shard in sorted(self.folder.glob("shard-*.safetensors")):
            self._read_index(shard)

    def __contains__(self, key: str) -> bool:
        return key in self._index

    def __len__(self) -> int:
        return len(self._index)

    def region_count(self, key: str) -> int:
        return self._index[key].regions

    def features(self, key: str) -> np.ndarray:
        entry = self._index[key]
        return _read(entry, entry.features_at, self.encoder.width)

    def boxes(self, key: str) -> np.ndarray:
        entry = self._index[key]
        return _read(entry, entry.boxes_at, 4)

    def add(self, photos: Mapping[str, Regions]) -> None:
        """Write one shard."""
        tensors = {
            f"{key}/{part}": np.ascontiguousarray(values, _DTYPE)
            for key, regions in photos.items()
            for part, values in regions._asdict().items()
        }
        shard = self.folder / f"shard-{uuid.uuid4().hex}.safetensors"
        with replacing(shard) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors))
        self._read_index(shard)

    def _open_manifest(self) -> None:
        path = self.folder / "store.json"
        if not path.exists():
            write_json(path, {"format": FORMAT_VERSION, "encoder": asdict(self.encoder)})
        manifest = read_json(path)
        check_format(self.folder, manifest.get("format"), FORMAT_VERSION)
        self.encoder.require(EncoderIdentity(**manifest["encoder"]), self.folder)

    def _read_index(self, shard: Path) -> None:
        # Not `safe_open`: it maps the file, and an epoch would make the whole store resident.
        damaged = CosaError(f"{shard} is damaged. Delete it, and run the same command again.")
        size = shard.stat().st_size
        with shard.open("rb") as file:
            start = _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")
            if start > size:
                raise damaged
            try:
                header = json.loads(file.read(start - _LENGTH_BYTES))
            except ValueError:
                raise damaged from None
        if start + max(tensor["data_offsets"][1] for tensor in header.values()) != size:
            raise damaged
        for key in {name.rpartition("/")[0] for name in header}:
            features, boxes = header[f"{key}/features"], header[f"{key}/boxes"]
            offsets = (start + tensor["data_offsets"][0] for tensor in (features, boxes))
            self._index[key] = _Entry(shard, features["shape"][0], *offsets)


def _read(entry: _Entry, offset: int, width: int) -> np.ndarray:
    values = np.fromfile(entry.shard, _DTYPE, entry.regions * width, offset=offset)
    return values.reshape(entry.regions, width)

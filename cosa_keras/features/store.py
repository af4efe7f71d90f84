"""Features on disk: immutable shards, keyed by the photo's content, read by offset.

A store is a folder with `store.json` and any number of safetensors files. Each of those holds
`<key>/features` [regions, width] and `<key>/boxes` [regions, 4] in float16 for some photos, and
its header is its index. Shards get unique names and appear by rename, so writers never race.
A shard's name also says how its features were made: `int8-` on LiteRT, or `shard-` in float32.
"""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.regions import Regions
from cosa_keras.errors import CosaError, check_format
from cosa_keras.files import PathLike, cache_root, read_json
from cosa_keras.outputs import json_text, replacing

FORMAT_VERSION = 1
PHOTOS_A_SHARD = 256
_BYTES_A_SHARD = 64 * 2**20
_DTYPE = np.dtype("<f2")
_LENGTH_BYTES = 8
_FLOAT32, _INT8 = "shard", "int8"


class _Entry(NamedTuple):
    shard: Path
    regions: int
    features_at: int
    boxes_at: int


def stored_identity(cache: PathLike | None, encoder: EncoderIdentity) -> EncoderIdentity | None:
    """What the store in that encoder's place says of itself, if there is one."""
    folder = _folder(cache, encoder)
    return _identity(folder) if (folder / "store.json").exists() else None


def stored_keys(cache: PathLike | None) -> set[str]:
    """The photos that any encoder has read."""
    keys: set[str] = set()
    for shard in (*_shards(cache_root(cache)), *_shards(cache_root(cache), within="*/")):
        with suppress(CosaError, OSError):  # For that store's own user to hear of.
            keys.update(key for key, _ in _index(shard))
    return keys


class FeatureStore:
    """The features of one encoder. `cache` holds a store for each encoder, or is one itself.

    With `float32`, features that were made in int8 are not seen. Otherwise they come first, so that
    a run that began on them keeps them once the exact ones are there too.
    """

    def __init__(
        self, cache: PathLike | None, encoder: EncoderIdentity, float32: bool = False
    ) -> None:
        self.folder, self.encoder = _folder(cache, encoder), encoder
        if not (manifest := self.folder / "store.json").exists():
            self.note(manifest.name, {"format": FORMAT_VERSION, "encoder": asdict(encoder)})
        encoder.require(_identity(self.folder), self.folder)
        self._index: dict[str, _Entry] = {}
        for shard in _shards(self.folder, float32):
            self._index.update(_index(shard))

    def __contains__(self, key: object) -> bool:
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

    def note(self, name: str, value: object) -> None:
        """Keep a small JSON file beside the shards."""
        with replacing(self.folder / name) as partial:
            partial.write_text(json_text(value), encoding="utf-8")

    def add(self, photos: Mapping[str, Regions], int8: bool = False) -> None:
        """Write one shard."""
        tensors = {
            f"{key}/{part}": np.ascontiguousarray(values, _DTYPE)
            for key, regions in photos.items()
            for part, values in regions._asdict().items()
        }
        shard = self.folder / f"{_INT8 if int8 else _FLOAT32}-{uuid.uuid4().hex}.safetensors"
        with replacing(shard) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors))
        self._index.update(_index(shard))

    def fill(self, photos: Iterable[tuple[str, Regions]], int8: bool = False) -> None:
        """Write shards as the photos come."""
        pending: dict[str, Regions] = {}
        size = 0
        try:
            for key, regions in photos:
                pending[key], size = regions, size + regions.features.nbytes
                if len(pending) == PHOTOS_A_SHARD or size >= _BYTES_A_SHARD:
                    full, pending, size = pending, {}, 0
                    self.add(full, int8)
        finally:  # Also on Ctrl-C: finished work is kept.
            if pending:
                self.add(pending, int8)


def _shards(folder: Path, float32: bool = False, within: str = "") -> list[Path]:
    kinds = (_FLOAT32,) if float32 else (_FLOAT32, _INT8)
    return [x for kind in kinds for x in sorted(folder.glob(f"{within}{kind}-*.safetensors"))]


def _folder(cache: PathLike | None, encoder: EncoderIdentity) -> Path:
    root = cache_root(cache)
    return root if (root / "store.json").exists() else root / encoder.slug


def _identity(folder: Path) -> EncoderIdentity:
    manifest = read_json(folder / "store.json")
    try:
        check_format(folder, manifest["format"], FORMAT_VERSION)
        return EncoderIdentity(**manifest["encoder"])
    except (KeyError, TypeError):
        raise CosaError(f"{folder / 'store.json'} is damaged. Choose another --cache.") from None


def _index(shard: Path) -> Iterator[tuple[str, _Entry]]:
    # Not `safe_open`: it maps the file, and an epoch would make the whole store resident.
    size = shard.stat().st_size
    try:
        with shard.open("rb") as file:
            start = _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")
            header = json.loads(file.read(start - _LENGTH_BYTES)) if start <= size else {}
        if start + max(tensor["data_offsets"][1] for tensor in header.values()) != size:
            raise ValueError
        for key in {name.rpartition("/")[0] for name in header}:
            features, boxes = header[f"{key}/features"], header[f"{key}/boxes"]
            offsets = (start + tensor["data_offsets"][0] for tensor in (features, boxes))
            yield key, _Entry(shard, features["shape"][0], *offsets)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CosaError(f"{shard} is damaged. Delete it, and run the same command again.") from None


def _read(entry: _Entry, offset: int, width: int) -> np.ndarray:
    values = np.fromfile(entry.shard, _DTYPE, entry.regions * width, offset=offset)
    return values.reshape(entry.regions, width)

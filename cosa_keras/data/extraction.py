"""Filling the feature store from photos."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from cosa_keras.data.dataset import Dataset
from cosa_keras.data.features import FeatureSet
from cosa_keras.data.store import FeatureStore, Regions
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import PathLike
from cosa_keras.progress import progress_bar
from cosa_keras.vision.encoder import Encoder
from cosa_keras.vision.photos import PhotoError, read_bytes

PHOTOS_A_SHARD = 256

log = logging.getLogger(__name__)


def extract(
    data: Dataset, encoder: Encoder, *, cache: PathLike | None = None, skip_bad: bool = False
) -> FeatureSet:
    """Encode the photos that the store lacks, and join `data` with its features.

    Args:
        data: The photos.
        encoder: From `load_encoder`.
        cache: Where features are kept; `$COSA_CACHE` or `~/.cache/cosa-keras` by default.
        skip_bad: Leave out missing and unreadable photos. Otherwise they are an error, raised
            after all the others are stored.
    """
    store = FeatureStore(cache, encoder.identity)
    problems: dict[Path, PhotoError] = {}
    keys = _content_keys(data, problems)
    missing = {key: path for path, key in keys.items() if key not in store}
    if missing:
        log.info("Extracting %d photos with %s into %s", len(missing), store.encoder, store.folder)
        _fill(store, _encode(missing, encoder, problems))
    for path, key in keys.items():
        if key not in store and path not in problems:  # A copy of an unreadable file.
            problems[path] = PhotoError(f"{path}: the same file as {missing[key]}")
    _report(list(problems.values()), len(data), skip_bad)
    usable = tuple(example for example in data if example.path not in problems)
    return FeatureSet(Dataset(usable), store, keys)


def _content_keys(data: Dataset, problems: dict[Path, PhotoError]) -> dict[Path, str]:
    keys = {}
    with progress_bar("Reading photos", len(data), "photo") as bar:
        for example in data:
            try:
                keys[example.path] = hashlib.sha256(read_bytes(example.path)).hexdigest()[:32]
            except PhotoError as error:
                problems[example.path] = error
            bar.update()
    return keys


def _encode(
    photos: Mapping[str, Path], encoder: Encoder, problems: dict[Path, PhotoError]
) -> Iterator[tuple[str, Regions]]:
    keys = {path: key for key, path in photos.items()}
    with progress_bar("Extracting", len(keys), "photo") as bar:
        for path, result in zip(keys, encoder.encode_files(list(keys)), strict=True):
            if isinstance(result, PhotoError):
                problems[path] = result
            else:
                yield keys[path], Regions(result, encoder.boxes)
            bar.update()


def _fill(store: FeatureStore, encoded: Iterator[tuple[str, Regions]]) -> None:
    pending: dict[str, Regions] = {}
    try:
        for key, regions in encoded:
            pending[key] = regions
            if len(pending) == PHOTOS_A_SHARD:
                full, pending = pending, {}
                store.add(full)
    finally:  # Also on Ctrl-C: finished work is kept.
        if pending:
            store.add(pending)


def _report(problems: list[PhotoError], total: int, skip_bad: bool) -> None:
    if not problems:
        return
    listed = first_few(problems, 20, "\n  ")
    message = f"{len(problems)} of {total} photos can't be used:\n  {listed}\n"
    if len(problems) >= total:
        raise CosaError(message + "If the photos are in another folder, name it with --images.")
    if not skip_bad:
        raise CosaError(message + "The others are stored. Mend these, or pass --skip-bad.")
    log.warning("%sGoing on without them.", message)

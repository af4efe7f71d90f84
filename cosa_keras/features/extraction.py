"""Joining a data set with its features: encoded from its photos, or imported."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.encoders.encoder import Encoder, ImportedEncoder
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.encoders.light import LightEncoder, fastest
from cosa_keras.encoders.pretrained import encoder_for, load_encoder
from cosa_keras.encoders.regions import Regions
from cosa_keras.errors import CosaError, first_few
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.importers.storing import import_files
from cosa_keras.features.matching import match_features
from cosa_keras.features.store import FeatureStore
from cosa_keras.files import PathLike
from cosa_keras.photos.reading import PhotoError, feature_key, read_bytes
from cosa_keras.progress import progress_bar

_NO_PHOTOS = "If the photos are in another folder, name it with --images."
_NO_FEATURES = "Features are found by the photo's name or id. Give their files with --features."

log = logging.getLogger(__name__)


def extract(
    data: Dataset,
    encoder: Encoder,
    *,
    cache: PathLike | None = None,
    skip_bad: bool = False,
    float32: bool = False,
) -> FeatureSet:
    """Encode the photos that the store lacks, and join `data` with its features.

    Args:
        data: The photos.
        encoder: From `load_encoder`, or from `import_features`, in which case no photo is read.
        cache: Where features are kept; `$COSA_CACHE` or `~/.cache/cosa-keras` by default.
        skip_bad: Leave out missing and unreadable photos. Otherwise they are an error, raised
            after all the others are stored.
        float32: Make and read exact features only. By default a pretrained encoder runs in int8 on
            a CPU, and stored features of either kind are used.
    """
    if isinstance(encoder, ImportedEncoder):
        return _join(data, FeatureStore(cache, encoder.identity), encoder.match, skip_bad)
    problems: dict[Path, PhotoError] = {}
    return completed(
        data, _feature_keys(data, problems), encoder, cache, skip_bad, float32, problems
    )


def completed(
    data: Dataset,
    known: Mapping[Path, str],
    encoder: Encoder,
    cache: PathLike | None,
    skip_bad: bool,
    float32: bool,
    unread: Mapping[Path, PhotoError] | None = None,
) -> FeatureSet:
    """As `extract`, for photos whose keys are `known`, or that are `unread`."""
    store, problems = FeatureStore(cache, encoder.identity, float32), dict(unread or {})
    keys = {example.path: known[example.path] for example in data if example.path in known}
    missing = {key: path for path, key in keys.items() if key not in store}
    if missing:
        source = fastest(encoder, float32)
        int8 = isinstance(source, LightEncoder)
        how = f"{store.encoder} in {'int8' if int8 else 'float32'}"
        log.info("Extracting %d photos with %s into %s", len(missing), how, store.folder)
        store.fill(_encode(missing, source, problems), int8)
    for path, key in keys.items():
        if key not in store and path not in problems:  # A copy of an unreadable file.
            problems[path] = PhotoError(f"{path}: the same file as {missing[key]}")
    _report(list(problems.values()), len(data), skip_bad, _NO_PHOTOS)
    usable = tuple(example for example in data if example.path not in problems)
    return FeatureSet(Dataset(usable), store, keys)


def import_features(
    files: PathLike | Iterable[PathLike],
    name: str | None = None,
    *,
    match: str | None = None,
    cache: PathLike | None = None,
    skip_bad: bool = False,
) -> Encoder:
    """Store region features that were made elsewhere. The result stands for their encoder.

    Args:
        files: Bottom-up TSV, `.npz`, `.npy` or HDF5 files, or folders of them.
        name: `imported:` and a name for what made them; by default, a hash of the first.
        match: Whether the files go by the photos' `name` or `id`, if both would fit.
        cache: As for `extract`, which must get the same.
        skip_bad: Leave out entries that can't be read.
    """
    several = [files] if isinstance(files, str | os.PathLike) else files
    store = import_files([Path(file) for file in several], name, cache, skip_bad=skip_bad)
    return ImportedEncoder(store.encoder, match)


def encoder_of(
    store: FeatureStore | None,
    match: str | None,
    name: str | None,
    grid: int,
    like: EncoderIdentity | None = None,
) -> Encoder:
    """That of any imported `store`; else the one `like` a model's, or of that `name` and `grid`."""
    if store is not None:
        return ImportedEncoder(store.encoder, match)
    if like is not None and (like.is_own or like.grid in (0, grid)):
        return encoder_for(like, name)
    return load_encoder(name or "siglip-base", grid)


def _join(data: Dataset, store: FeatureStore, match: str | None, skip_bad: bool) -> FeatureSet:
    keys = match_features(data, store, match)
    lacking = [e for e in data if e.path not in keys]
    problems = [f"{store.encoder.name} has no features for '{e.name}' (id {e.id})" for e in lacking]
    _report(problems, len(data), skip_bad, _NO_FEATURES)
    return FeatureSet(Dataset(tuple(e for e in data if e.path in keys)), store, keys)


def _feature_keys(data: Dataset, problems: dict[Path, PhotoError]) -> dict[Path, str]:
    keys = {}
    with progress_bar("Reading photos", len(data), "photo") as bar:
        for example in data:
            try:
                keys[example.path] = feature_key(read_bytes(example.path))
            except PhotoError as error:
                problems[example.path] = error
            bar.update()
    return keys


def _encode(
    photos: Mapping[str, Path], encoder: Encoder | LightEncoder, problems: dict[Path, PhotoError]
) -> Iterator[tuple[str, Regions]]:
    keys = {path: key for key, path in photos.items()}
    with progress_bar("Extracting", len(keys), "photo") as bar:
        for path, result in zip(keys, encoder.regions_of(list(keys)), strict=True):
            if isinstance(result, PhotoError):
                problems[path] = result
            else:
                yield keys[path], result
            bar.update()


def _report(problems: Sequence[object], total: int, skip_bad: bool, if_all: str) -> None:
    if not problems:
        return
    listed = first_few(problems, 20, "\n  ")
    message = f"{len(problems)} of {total} photos can't be used:\n  {listed}\n"
    if len(problems) >= total:
        raise CosaError(message + if_all)
    if not skip_bad:
        raise CosaError(message + "The others are stored. Mend these, or pass --skip-bad.")
    log.warning("%sGoing on without them.", message)

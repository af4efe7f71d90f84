"""Filling a feature store from files of region features."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from cosa_keras.encoders.identity import IMPORTED, EncoderIdentity
from cosa_keras.encoders.regions import Regions
from cosa_keras.errors import CosaError, first_few
from cosa_keras.features.importers import feature_files, feature_key, read_features
from cosa_keras.features.importers.entry import Entry, Unreadable
from cosa_keras.features.store import FeatureStore, stored_identity
from cosa_keras.files import PathLike, read_json
from cosa_keras.progress import progress_bar

_MOST_PROBLEMS = 1000

log = logging.getLogger(__name__)


def imported_store(
    features: Sequence[Path],
    name: str | None,
    cache: PathLike | None,
    *,
    like: EncoderIdentity | None = None,
    skip_bad: bool = False,
) -> FeatureStore | None:
    """The store that a command's --features and --encoder mean, or None if they mean photos."""
    if features:
        return import_files(features, name, cache, like=like, skip_bad=skip_bad)
    name = name or (like.name if like else "")
    if not name.startswith(IMPORTED):
        return None
    identity = stored_identity(cache, EncoderIdentity.imported(name, 0))
    if identity is None:
        raise CosaError(
            f"The features {name} are not in the cache. Give their files with --features, "
            "or the --cache that they were imported into."
        )
    return FeatureStore(cache, EncoderIdentity.imported(name, identity.width))


def import_files(
    paths: Sequence[Path],
    name: str | None,
    cache: PathLike | None,
    *,
    like: EncoderIdentity | None = None,
    skip_bad: bool = False,
) -> FeatureStore:
    """Stream these files and folders into the store of the encoder `name`, and return it.

    With no name, the store is named by a hash of the first image's features, so that two detectors
    never share one by chance. Or it is that of a model's encoder, `like`, if they are known to it.
    """
    files = feature_files(paths)
    problems: list[str] = []
    entries = _readable(chain.from_iterable(read_features(*pair) for pair in files), problems)
    first = next(entries, None)
    if first is None:
        raise CosaError(f"No features could be read:{_listed(problems or paths)}")
    name = name or _name_for(first, like, cache)
    width = first.regions.features.shape[1]
    identity = EncoderIdentity.imported(name, width)
    if like is not None:
        like.require(identity, first.where)
    store = FeatureStore(cache, identity)
    receipt = store.folder / f"source-{_stamp(files)}.json"
    if receipt.exists() and len(store) >= read_json(receipt)["images"]:
        return store
    log.info("Importing %s as %s into %s", first_few(paths), name, store.folder)
    store.fill(_new(chain([first], entries), store, problems))
    if not problems:
        store.note(receipt.name, {"images": len(store)})
        return store
    message = f"{len(problems)} entries can't be imported:{_listed(problems)}\n"
    if not skip_bad:
        raise CosaError(message + "The others are stored. Mend these, or pass --skip-bad.")
    log.warning("%sGoing on without them.", message)
    return store


def _name_for(first: Entry, like: EncoderIdentity | None, cache: PathLike | None) -> str:
    name = IMPORTED + _digest(first.regions.features).hex()[:8]
    if like is None or like.name == name:
        return name
    if not like.is_imported:
        raise CosaError(f"The model takes the features of {like}, and no imported ones.")
    if stored_identity(cache, like) == like:
        store, key = FeatureStore(cache, like), feature_key(first.key)
        if key in store and np.array_equal(store.features(key), first.regions.features):
            return like.name
    raise CosaError(
        f"The model takes the features {like}, and {first.where} is not known to be of them. "
        f"If the same detector made both, say so with --encoder {like.name}."
    )


def _readable(entries: Iterable[Entry | Unreadable], problems: list[str]) -> Iterator[Entry]:
    in_a_row = 0
    for entry in entries:
        in_a_row = 0 if isinstance(entry, Entry) else in_a_row + 1
        if isinstance(entry, Entry):
            yield entry
            continue
        problems.append(entry.message)
        if in_a_row == _MOST_PROBLEMS:
            raise CosaError(f"{in_a_row} entries in a row can't be imported. {entry.message}.")


def _new(
    entries: Iterable[Entry], store: FeatureStore, problems: list[str]
) -> Iterator[tuple[str, Regions]]:
    """What the store lacks. What it has must be the same, or ids of two sources have collided."""
    digests: dict[str, bytes] = {}
    with progress_bar("Importing", None, "image") as bar:
        for given, regions, where in entries:
            bar.update()
            key, width = feature_key(given), regions.features.shape[1]
            if width != store.encoder.width:
                problems.append(f"{where}: the width is {width}, not {store.encoder.width}")
                continue
            digest = _digest(regions.features)
            known = digests.get(key) or (_digest(store.features(key)) if key in store else None)
            digests[key] = digest
            if known is None:
                yield key, regions
            elif known != digest:
                raise CosaError(
                    f"{where}: {store.encoder.name} already has other features for the id {key}. "
                    "If these are of another detector or data set, import them under a name of "
                    f"their own, with --encoder {IMPORTED}NAME."
                )


def _listed(items: Sequence[object]) -> str:
    return "\n  " + first_few(items, 20, "\n  ")


def _digest(features: np.ndarray) -> bytes:
    return hashlib.sha256(features.tobytes()).digest()[:16]


def _stamp(files: list[tuple[Path, str]]) -> str:
    """Changes when any of the files does, so that unchanged gigabytes are not read again."""
    facts = ((file.resolve(), key, file.stat()) for file, key in files)
    listed = [(str(file), key, x.st_size, x.st_mtime_ns) for file, key, x in facts]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:32]

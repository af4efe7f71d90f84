"""Checking a data set against what will give its features: its photos, or an imported store."""

from cosa_keras.annotations.checking import Inspection
from cosa_keras.annotations.loading import Loaded
from cosa_keras.features.matching import match_features
from cosa_keras.features.store import FeatureStore, stored_keys
from cosa_keras.files import PathLike


def screen(
    loaded: Loaded,
    store: FeatureStore | None,
    match: str | None,
    cache: PathLike | None,
    skip_bad: bool,
    needs_photos: bool = True,
) -> Inspection:
    inspection = Inspection(loaded, skip_bad)
    if store is None:
        inspection.photos(stored_keys(cache))
    else:
        inspection.features(match_features(loaded.data, store, match), store.encoder.name)
    if needs_photos:
        inspection.amount()
    return inspection

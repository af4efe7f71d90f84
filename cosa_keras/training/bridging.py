"""Which bridge takes a run's texts to its photos' features."""

import logging
import zipfile

from cosa_keras.encoders.bridge import FILE, Bridge
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError
from cosa_keras.models.snapshot import config_in
from cosa_keras.presets import BUNDLED_MODEL
from cosa_keras.training.plan import Plan

FEWEST_PAIRS, ENOUGH_PAIRS = 50, 1000

log = logging.getLogger(__name__)


def given_bridge(plan: Plan, encoder: EncoderIdentity, pairs: int) -> Bridge | None:
    """The run's, its starting model's or the bundled model's. None if one is to be fitted."""
    if plan.bridge is not None or pairs >= ENOUGH_PAIRS:
        return plan.bridge
    if bridge := _bundled_bridge(encoder):
        log.info("Texts are mapped to photos' features as they were for the bundled model.")
    elif pairs < FEWEST_PAIRS:
        raise CosaError(
            f"To learn how the texts of {encoder.name} stand to its photos, --text needs "
            f"{FEWEST_PAIRS} training photos with captions in --data, and there are {pairs}. "
            "Or start --from a model that was trained with --text."
        )
    return bridge


def _bundled_bridge(encoder: EncoderIdentity) -> Bridge | None:
    with zipfile.ZipFile(BUNDLED_MODEL) as archive:
        fits = EncoderIdentity(**config_in(archive)["config"]["encoder"]) == encoder
        asset = zipfile.Path(archive, f"assets/{FILE}")
        return Bridge.from_bytes(asset.read_bytes()) if fits and asset.exists() else None

"""From the flags that name a model to a `Captioner`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosa_keras.backend import start_tensorflow
from cosa_keras.hardware import announce_gpu
from cosa_keras.presets import BUNDLED_CARD, BUNDLED_NAME

if TYPE_CHECKING:
    from cosa_keras import Captioner

log = logging.getLogger(__name__)


def load_captioner(
    models: Sequence[Path],
    imports: Sequence[str],
    encoder: str | None = None,
    stored: dict[str, Any] | None = None,
    float32: bool = False,
    least_beam: int = 1,
    **decoding: Any,
) -> "Captioner":
    """Several models are an ensemble. `stored` has the flags that find imported features."""
    if not models:
        log.info("Loading the bundled model. Its limits and terms are in %s", BUNDLED_CARD)
    if imports:
        start_tensorflow(imports)
    announce_gpu()
    from cosa_keras import Captioner
    from cosa_keras.features.extraction import encoder_of
    from cosa_keras.features.importers.storing import imported_store
    from cosa_keras.inference.engine import opened

    model = opened(models or [Path(BUNDLED_NAME)], float32)
    decoding["beam"] = decoding.get("beam") or max(model.decoding.beam, least_beam)
    flags, like = dict(stored or {}), model.encoder
    match = flags.pop("match", None)
    store = imported_store(name=encoder, like=like, **flags) if stored else None
    source = encoder_of(store, match, encoder, like.grid, like)
    return Captioner(model, source, float32=float32, **decoding)

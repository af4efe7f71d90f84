"""Starting TensorFlow for a command."""

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosa_keras.presets import BUNDLED_CARD, BUNDLED_NAME

if TYPE_CHECKING:
    from cosa_keras.captioner import Captioner

log = logging.getLogger(__name__)


def pool_memory() -> None:
    """Have TensorFlow reuse large buffers. Otherwise the kernel maps and clears each one anew."""
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")


def start_tensorflow() -> None:
    """Import it without its start-up notices, unless TF_CPP_MIN_LOG_LEVEL=0 asks for them."""
    if "keras" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    pool_memory()
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    # Some notices are written straight to the descriptor, before the level is read.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import keras  # noqa: F401
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def load_captioner(models: Sequence[Path], encoder: str | None, **decoding: Any) -> "Captioner":
    """Several models are an ensemble. With none given, the bundled one is used."""
    if not models:
        log.info("Loading the bundled model. Its limits and terms are in %s", BUNDLED_CARD)
        models = [Path(BUNDLED_NAME)]
    start_tensorflow()
    from cosa_keras.captioner import Captioner
    from cosa_keras.models.ensemble import Ensemble

    return Captioner(Ensemble(models) if len(models) > 1 else models[0], encoder, **decoding)


def take_imported(
    captioner: "Captioner",
    features: Sequence[Path],
    encoder: str | None,
    match: str | None,
    cache: Path | None,
    skip_bad: bool = False,
) -> None:
    """If the model is of imported features, have the captioner find them in the store."""
    from cosa_keras.data.importing import imported_store
    from cosa_keras.vision.encoder import ImportedEncoder

    like = captioner.model.encoder
    store = imported_store(features, encoder, cache, like=like, skip_bad=skip_bad)
    if store is not None:
        captioner.encoder = ImportedEncoder(store.encoder, match)

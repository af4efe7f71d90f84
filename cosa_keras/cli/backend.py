"""Starting TensorFlow for a command."""

import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosa_keras.presets import BUNDLED_CARD, BUNDLED_NAME

if TYPE_CHECKING:
    from cosa_keras.inference.captioner import Captioner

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


def load_captioner(
    models: Sequence[Path], encoder: str | None, stored: dict[str, Any], **decoding: Any
) -> "Captioner":
    """Several models are an ensemble. `stored` has the flags that find imported features."""
    if not models:
        log.info("Loading the bundled model. Its limits and terms are in %s", BUNDLED_CARD)
    start_tensorflow()
    from cosa_keras import Captioner, Ensemble, load_model
    from cosa_keras.features.extraction import encoder_of
    from cosa_keras.features.importers.storing import imported_store

    model = Ensemble(models) if len(models) > 1 else load_model(*models or [Path(BUNDLED_NAME)])
    flags, like = dict(stored), model.encoder
    match = flags.pop("match", None)
    store = imported_store(name=encoder, like=like, **flags) if stored else None
    return Captioner(model, encoder_of(store, match, encoder, like.grid, like), **decoding)

"""Train, understand and serve your own image captioner.

Names are imported on first use, so that `import cosa_keras` does not load TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosa_keras.errors import CosaError
from cosa_keras.version import __version__

if TYPE_CHECKING:
    from cosa_keras.captioner import Captioner
    from cosa_keras.data.extraction import extract, import_features
    from cosa_keras.data.loading import load_data
    from cosa_keras.data.pipeline import batches
    from cosa_keras.decoding.search import Decoding
    from cosa_keras.metrics.scores import score
    from cosa_keras.models.caption_model import CaptionModel
    from cosa_keras.models.ensemble import Ensemble
    from cosa_keras.models.loading import load_model
    from cosa_keras.models.self_critical import SelfCritical
    from cosa_keras.reports.explanation import save_explanation
    from cosa_keras.serving.client import CaptionClient
    from cosa_keras.serving.export import export
    from cosa_keras.text.vocabulary import Vocabulary
    from cosa_keras.vision.encoder import Encoder
    from cosa_keras.vision.identity import EncoderIdentity
    from cosa_keras.vision.pretrained import load_encoder

__all__ = [
    "CaptionClient",
    "CaptionModel",
    "Captioner",
    "CosaError",
    "Decoding",
    "Encoder",
    "EncoderIdentity",
    "Ensemble",
    "SelfCritical",
    "Vocabulary",
    "__version__",
    "batches",
    "export",
    "extract",
    "import_features",
    "load_data",
    "load_encoder",
    "load_model",
    "save_explanation",
    "score",
]

_HOMES = {
    "CaptionClient": "serving.client",
    "CaptionModel": "models.caption_model",
    "Captioner": "captioner",
    "Decoding": "decoding.search",
    "Encoder": "vision.encoder",
    "EncoderIdentity": "vision.identity",
    "Ensemble": "models.ensemble",
    "SelfCritical": "models.self_critical",
    "Vocabulary": "text.vocabulary",
    "batches": "data.pipeline",
    "export": "serving.export",
    "extract": "data.extraction",
    "import_features": "data.extraction",
    "load_data": "data.loading",
    "load_encoder": "vision.pretrained",
    "load_model": "models.loading",
    "save_explanation": "reports.explanation",
    "score": "metrics.scores",
}


def __getattr__(name: str) -> Any:
    if name in ("cells", "layers"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "cells", "layers"]

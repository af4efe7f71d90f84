"""Train, understand and serve your own image captioner.

Names are imported on first use, so that `import cosa_keras` does not load TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosa_keras.backend import grow_gpu_memory as _grow_gpu_memory
from cosa_keras.errors import CosaError
from cosa_keras.version import __version__

if TYPE_CHECKING:
    from cosa_keras.annotations.loading import load_data as load_data
    from cosa_keras.decoding.options import Decoding as Decoding
    from cosa_keras.encoders.encoder import Encoder as Encoder
    from cosa_keras.encoders.identity import EncoderIdentity as EncoderIdentity
    from cosa_keras.encoders.pretrained import load_encoder as load_encoder
    from cosa_keras.features.extraction import extract as extract
    from cosa_keras.features.extraction import import_features as import_features
    from cosa_keras.features.pipeline import batches as batches
    from cosa_keras.inference.captioner import Captioner as Captioner
    from cosa_keras.metrics.scores import score as score
    from cosa_keras.models.caption_model import CaptionModel as CaptionModel
    from cosa_keras.models.contract import check_cell as check_cell
    from cosa_keras.models.ensemble import Ensemble as Ensemble
    from cosa_keras.models.loading import load_model as load_model
    from cosa_keras.objectives.self_critical import SelfCritical as SelfCritical
    from cosa_keras.reports.explanation import save_explanation as save_explanation
    from cosa_keras.serving.client import CaptionClient as CaptionClient
    from cosa_keras.serving.export import export as export
    from cosa_keras.text.vocabulary import Vocabulary as Vocabulary
    from cosa_keras.training.train import train as train

_HOMES = {
    "CaptionClient": "serving.client",
    "CaptionModel": "models.caption_model",
    "Captioner": "inference.captioner",
    "Decoding": "decoding.options",
    "Encoder": "encoders.encoder",
    "EncoderIdentity": "encoders.identity",
    "Ensemble": "models.ensemble",
    "SelfCritical": "objectives.self_critical",
    "Vocabulary": "text.vocabulary",
    "batches": "features.pipeline",
    "check_cell": "models.contract",
    "export": "serving.export",
    "extract": "features.extraction",
    "import_features": "features.extraction",
    "load_data": "annotations.loading",
    "load_encoder": "encoders.pretrained",
    "load_model": "models.loading",
    "save_explanation": "reports.explanation",
    "score": "metrics.scores",
    "train": "training.train",
}
__all__ = ["CosaError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    _grow_gpu_memory()
    if name in ("cells", "layers"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "cells", "layers"]

"""Which runtime a `Captioner`'s model and encoder run on. Each is started when first needed."""

import os
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from cosa_keras.encoders.encoder import Encoder, PatchEncoder
from cosa_keras.encoders.light import LightEncoder, fastest, on_litert
from cosa_keras.files import PathLike
from cosa_keras.hardware import gpu_at_hand
from cosa_keras.inference.runtime import LightRuntime, Runtime, preparation_of
from cosa_keras.models.snapshot import Snapshot, load_models
from cosa_keras.threads import cores

if TYPE_CHECKING:
    from cosa_keras.models.caption_model import CaptionModel
    from cosa_keras.models.ensemble import Ensemble

Model: TypeAlias = "CaptionModel | Ensemble | Snapshot"


def opened(model: "Model | PathLike | Sequence[PathLike]", float32: bool = False) -> Model:
    """Files are left unloaded if LiteRT is to run them.

    A model computes the same on either runtime, and LiteRT spares the start of TensorFlow. So it
    is passed over once that has happened, as it has for any cell or encoder of the user's own.
    """
    paths = [model] if isinstance(model, str | os.PathLike) else model
    if not isinstance(paths, Sequence):
        return paths
    light = not float32 and not gpu_at_hand() and "tensorflow" not in sys.modules
    return (light and Snapshot.of(paths)) or load_models(paths)


class Engine:
    def __init__(self, model: Model, encoder: Encoder, float32: bool) -> None:
        self._model, self._encoder, self._float32 = model, encoder, float32

    @property
    def model(self) -> "CaptionModel | Ensemble":
        if isinstance(self._model, Snapshot):
            # Its weights may be changed from now on, and only TensorFlow follows them.
            self._model = self._model.load()
            vars(self).pop("runtime", None)
        return self._model

    @cached_property
    def runtime(self) -> Runtime:
        threads = max(1, cores() // 2)  # The encoder is busy beside it.
        saved = self._model
        if isinstance(saved, Snapshot) and (program := preparation_of(saved).opened(threads)):
            return LightRuntime(program)
        model = self.model
        from cosa_keras.inference.graphs import TensorFlowRuntime

        return TensorFlowRuntime(model)

    @cached_property
    def encoder(self) -> Encoder | LightEncoder:
        encoder, is_light = self._encoder, isinstance(self._model, Snapshot)
        # It has no weights to round, and is converted only to spare TensorFlow.
        if is_light and isinstance(encoder, PatchEncoder) and (light := on_litert(encoder)):
            return light
        return fastest(encoder, self._float32)

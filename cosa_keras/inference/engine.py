"""Which runtime a `Captioner`'s model and encoder run on. Each is started when first needed."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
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

    @cached_property
    def model(self) -> "CaptionModel | Ensemble":
        return self._model.load() if isinstance(self._model, Snapshot) else self._model

    @cached_property
    def runtime(self) -> Runtime:
        if isinstance(self._model, Snapshot):
            threads = max(1, cores() // 2)  # The encoder is busy beside it.
            if program := preparation_of(self._model).opened(self._program_file, threads):
                return LightRuntime(program)
        model = self.model
        from cosa_keras.inference.graphs import TensorFlowRuntime

        return TensorFlowRuntime(model)

    @cached_property
    def encoder(self) -> Encoder | LightEncoder:
        if not isinstance(self._model, Snapshot) or self._model.encoder.is_imported:
            return fastest(self._encoder, self._float32)
        with ThreadPoolExecutor(1) as beside:  # On first use, the two are prepared at once.
            beside.submit(lambda: self._program_file)
            light = on_litert(self._encoder) if isinstance(self._encoder, PatchEncoder) else None
            return light or fastest(self._encoder, self._float32)

    @cached_property
    def _program_file(self) -> Path | None:
        return preparation_of(self._model).file() if isinstance(self._model, Snapshot) else None

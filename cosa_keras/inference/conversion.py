"""A model's search, sampling and attention for LiteRT, checked against TensorFlow."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.search import Settings
from cosa_keras.inference.runtime import LightRuntime
from cosa_keras.litert.converter import Signature, UnconvertibleError, converted
from cosa_keras.litert.program import Program
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.models.snapshot import load_models

Outputs = dict[str, tf.Tensor]


def converted_model(model: CaptionModel | Ensemble) -> bytes:
    """Of a model in float32. The signatures are those of `Runtime`, with every option an input."""

    def search(
        features: tf.Tensor,
        mask: tf.Tensor,
        beam: tf.Tensor,
        max_length: tf.Tensor,
        length_penalty: tf.Tensor,
        repeat_penalty: tf.Tensor,
        count: tf.Tensor,
    ) -> Outputs:
        settings = Settings(beam, max_length, length_penalty, repeat_penalty)
        return model.search(features, mask, settings, count)._asdict()

    def sample(
        features: tf.Tensor, mask: tf.Tensor, draws: tf.Tensor, temperature: tf.Tensor
    ) -> Outputs:
        return model.sample(features, mask, draws, temperature)._asdict()

    whole, real = tf.TensorSpec((), tf.int32), tf.TensorSpec((), tf.float32)
    regions = tf.TensorSpec((None, None, model.encoder.width)), tf.TensorSpec((None, None), tf.bool)
    signatures: dict[str, Signature] = {
        "search": (search, [*regions, whole, whole, real, real, whole]),
        "sample": (sample, [*regions, tf.TensorSpec((None, None, None)), real]),
        "observe": (model.observe, [*regions, tf.TensorSpec((None, None), tf.int32)]),
    }
    program = converted(signatures, [variable.value for variable in model.variables])
    _check(model, program)
    return program


def prepare(folder: Path) -> bytes:
    return converted_model(load_models(sorted(folder.glob("*.keras"))))


def _check(model: CaptionModel | Ensemble, program: bytes) -> None:
    """On so short a search that no near tie can lead the two apart."""
    shape, short = (2, model.encoder.grid**2 or 16, model.encoder.width), Decoding(2, 2)
    features, mask = np.random.default_rng(0).normal(size=shape), np.ones(shape[:2], bool)
    exact = model.search(features.astype("float32"), mask, short).log_prob
    try:
        found = LightRuntime(Program(program)).search(features, mask, short, 1)["log_prob"]
    except (RuntimeError, ValueError) as error:
        raise UnconvertibleError(f"LiteRT can't run it ({error})") from error
    if not np.allclose(found, exact, rtol=0.01, atol=0.01):
        raise UnconvertibleError("LiteRT gives other probabilities")

"""A model's search, sampling and attention for LiteRT, checked against TensorFlow."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.rules import NO_RULES, Rules
from cosa_keras.decoding.search import Found, Settings
from cosa_keras.inference.runtime import cost_input, rule_inputs, search_inputs
from cosa_keras.litert.converter import Signature, UnconvertibleError, converted
from cosa_keras.litert.program import Arrays, Program
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.ensemble import Ensemble
from cosa_keras.models.snapshot import load_models

Tensors = dict[str, tf.Tensor]

# The check is of so short a search that no near tie can lead the two runtimes apart.
_PHOTOS, _SHORT = 2, Decoding(2, 2)


def converted_model(model: CaptionModel | Ensemble, steerable: bool = True) -> bytes:
    """Of a model in float32. The signatures are those of `Runtime`, with every option an input.

    Unless it is `steerable`, they lack the inputs of rules and costs.
    """

    def rules_in(inputs: Tensors) -> Rules:
        return Rules(*(inputs[name] for name in Rules._fields)) if steerable else NO_RULES

    def search(features: tf.Tensor, mask: tf.Tensor, count: tf.Tensor, **more: tf.Tensor) -> Found:
        settings = Settings(*(more[name] for name in Settings._fields))
        return model.search(features, mask, settings, count, rules_in(more), more.get("costs"))

    def sample(
        features: tf.Tensor,
        mask: tf.Tensor,
        draws: tf.Tensor,
        temperature: tf.Tensor,
        **more: tf.Tensor,
    ) -> Found:
        return model.sample(features, mask, draws, temperature, rules_in(more))

    def signature(function: Callable[..., Found], examples: Arrays) -> Signature:
        specs = [tf.TensorSpec([None] * x.ndim, x.dtype, name) for name, x in examples.items()]
        return (
            lambda x, mask, *more: function(
                x, mask, **dict(zip(examples, more, strict=True))
            )._asdict(),
            [*regions, *specs],
        )

    regions = (
        tf.TensorSpec((None, None, model.encoder.width), tf.float32, "features"),
        tf.TensorSpec((None, None), tf.bool, "mask"),
    )
    rules = rule_inputs(NO_RULES) if steerable else {}
    costs = {"costs": cost_input(None, _PHOTOS)} if steerable else {}
    searching = search_inputs(_SHORT, 1) | rules | costs
    drawing = {"draws": np.zeros((1, 1, 1), "float32"), "temperature": np.ones((), "float32")}
    signatures: dict[str, Signature] = {
        "search": signature(search, searching),
        "sample": signature(sample, drawing | rules),
        "observe": (model.observe, [*regions, tf.TensorSpec((None, None), tf.int32)]),
    }
    program = converted(signatures, [variable.value for variable in model.variables])
    _check(model, program, searching)
    return program


def prepare(folder: Path) -> bytes:
    return converted_model(load_models(sorted(folder.glob("*.keras"))))


def _check(model: CaptionModel | Ensemble, program: bytes, options: Arrays) -> None:
    shape = (_PHOTOS, model.encoder.grid**2 or 16, model.encoder.width)
    features = np.random.default_rng(0).normal(size=shape).astype("float32")
    mask = np.ones(shape[:2], bool)
    exact = model.search(features, mask, _SHORT).log_prob
    try:
        found = Program(program)("search", features=features, mask=mask, **options)["log_prob"]
    except (RuntimeError, ValueError) as error:
        raise UnconvertibleError(f"LiteRT can't run it ({error})") from error
    if not np.allclose(found, exact, rtol=0.01, atol=0.01):
        raise UnconvertibleError("LiteRT gives other probabilities")

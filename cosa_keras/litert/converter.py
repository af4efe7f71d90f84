"""TensorFlow graphs to LiteRT's format."""

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.terminal import silenced

Signature = tuple[Callable[..., Mapping[str, Any]], Sequence[tf.TensorSpec]]


class UnconvertibleError(CosaError):
    """LiteRT can't run this graph, or not faithfully. Trying again would not help."""


def converted(
    signatures: Mapping[str, Signature], variables: Sequence[tf.Variable], int8: bool = False
) -> bytes:
    """With `int8`, weights are rounded now, and each product's inputs as it is computed."""
    module = tf.Module()
    module.weights = list(variables)
    graphs = {
        name: tf.function(function, autograph=False).get_concrete_function(*inputs)
        for name, (function, inputs) in signatures.items()
    }
    with tempfile.TemporaryDirectory() as folder, silenced():
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, folder, graphs, options)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.optimizations = [tf.lite.Optimize.DEFAULT] * int8
        try:
            return bytes(converter.convert())
        except (MemoryError, OSError):
            raise
        except Exception as error:  # The converter's own error has no public name.
            operations = sorted(set(re.findall(r"'tf\.(\w+)' op", str(error))))
            cause = f"LiteRT lacks the operation {', '.join(operations)}"
            raise UnconvertibleError(cause if operations else str(error)[:300]) from error

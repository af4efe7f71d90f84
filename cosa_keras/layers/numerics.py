"""Masked arithmetic that is safe under every dtype policy."""

from typing import Any

import keras
from keras import ops

Tensor = Any
Shape = tuple[int | None, ...]

# Stands for log(0). It is finite, so that differences and gradients are never NaN,
# and its exponential is exactly 0.
LOG_ZERO = -1e30


def widen(x: Tensor) -> Tensor:
    """At least float32."""
    return x if keras.backend.standardize_dtype(x.dtype) == "float64" else ops.cast(x, "float32")


def fill(mask: Tensor | None, x: Tensor, value: float) -> Tensor:
    """`x` where `mask` holds, else `value`. Selecting stops even a NaN in the padding."""
    return x if mask is None else ops.where(mask, x, ops.cast(value, x.dtype))


def zero_padding(regions: Tensor, mask: Tensor | None) -> Tensor:
    """Set the masked rows of [batch, regions, width] to zero."""
    return fill(None if mask is None else ops.expand_dims(mask, -1), regions, 0.0)


def masked_log_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    return ops.log_softmax(fill(mask, widen(scores), LOG_ZERO), axis=-1)


def masked_mean(regions: Tensor, mask: Tensor) -> Tensor:
    """The mean real row of [batch, regions, width]."""
    count = ops.sum(ops.cast(mask, regions.dtype), axis=1, keepdims=True)
    return ops.sum(zero_padding(regions, mask), axis=1) / ops.maximum(count, 1)


def weighted_sum(weights: Tensor, regions: Tensor) -> Tensor:
    """[batch, regions] and [batch, regions, width] to [batch, width]."""
    return ops.squeeze(ops.matmul(ops.expand_dims(weights, 1), regions), axis=1)


def take_rows(tensors: Any, rows: Tensor) -> Any:
    """Gather along the first axis of every tensor in a nest."""
    return keras.tree.map_structure(lambda x: ops.take(x, rows, axis=0), tensors)

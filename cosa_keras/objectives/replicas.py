"""The replicas of a tf.distribute strategy. On JAX there is one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras

from cosa_keras.layers.numerics import Tensor

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if ON_TENSORFLOW:
    import tensorflow as tf


def replica_count() -> int:
    return int(tf.distribute.get_strategy().num_replicas_in_sync) if ON_TENSORFLOW else 1


def replica_number() -> Tensor:
    """Which replica this is, from 0."""
    context = _shared_context()
    return keras.ops.cast(context.replica_id_in_sync_group if context else 0, "int32")


def sum_over_replicas(x: Tensor) -> Tensor:
    context = _shared_context()
    return context.all_reduce("SUM", x) if context else x


def apply_summed(
    optimizer: keras.Optimizer, gradients: Sequence[Tensor], weights: Sequence[keras.Variable]
) -> None:
    """`optimizer.apply`, for gradients that are summed over the replicas already.

    Keras has no setting to skip its own sum, so for this call the replica's `all_reduce` returns
    what it is given. Loss scaling calls its inner optimizer in a replica context of its own.
    """
    if replica_count() == 1:
        optimizer.apply(gradients, weights)
        return
    inner = getattr(optimizer, "inner_optimizer", optimizer)

    def apply(*args: Any, **kwargs: Any) -> None:
        with _shadowed(_shared_context(), "all_reduce", lambda _, value, options=None: value):
            type(inner).apply(inner, *args, **kwargs)

    with _shadowed(inner, "apply", apply):
        optimizer.apply(gradients, weights)


@contextmanager
def _shadowed(owner: object, method: str, stand_in: Callable[..., Any]) -> Iterator[None]:
    vars(owner)[method] = stand_in
    try:
        yield
    finally:
        vars(owner).pop(method, None)  # Replicas share an optimizer, and one has ended first.


def _shared_context() -> Any:
    return tf.distribute.get_replica_context() if replica_count() > 1 else None

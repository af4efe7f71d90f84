"""The replicas of a tf.distribute strategy. On JAX there is one."""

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


def _shared_context() -> Any:
    return tf.distribute.get_replica_context() if replica_count() > 1 else None

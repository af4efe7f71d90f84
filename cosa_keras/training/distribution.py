"""The devices and machines that train one run together."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from cosa_keras.errors import CosaError
from cosa_keras.hardware import gpu_names

_LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)
# Photos of a batch for each device. A second one costs XLA and a sum of all gradients each step.
LEAST_SHARE = 16

log = logging.getLogger(__name__)


class Team:
    """All the workers of `TF_CONFIG`, else the local devices that `enlist` chooses.

    Make it before any other TensorFlow work: workers can't connect later.
    """

    def __init__(self) -> None:
        self.workers = _count_workers()
        if self.workers > 1:
            try:
                self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
            except RuntimeError as error:
                raise CosaError(
                    "Workers can connect only before any other TensorFlow work. Call `train` "
                    "first, and give it your own modules as `imports`."
                ) from error
        else:
            self.strategy = tf.distribute.get_strategy()
        self.is_chief: bool = self.workers == 1 or self.strategy.extended.should_checkpoint

    def enlist(self, batch_size: int) -> None:
        """Take as many of this machine's devices as such batches can feed. Workers take all."""
        if self.workers > 1:
            return
        devices = _local_devices()
        count = min(max(batch_size // LEAST_SHARE, 1), len(devices))
        if count > 1:
            self.strategy = tf.distribute.MirroredStrategy(devices[:count])
        if count < len(devices):
            log.info(
                "Training on %d of %d devices, since a batch has %d photos. "
                "--set batch_size=%d would feed them all.",
                *(count, len(devices), batch_size, LEAST_SHARE * len(devices)),
            )
        elif count > 1:
            log.info("Training on all %d devices.", count)

    def __str__(self) -> str:
        name, replicas = (gpu_names() or ["CPU"])[0], self.strategy.num_replicas_in_sync
        if self.workers > 1:
            return f"{name}, {replicas} replicas on {self.workers} workers"
        return f"{name}, {replicas} replicas" if replicas > 1 else name

    def agree(self, text: str, what: str) -> None:
        """Wait for every worker, and refuse to go on unless they all bring the same `text`."""
        if self.workers == 1:
            return
        digest = list(hashlib.sha256(text.encode()).digest())
        if not tf.reduce_all(self._of_everyone(digest) == digest):
            raise CosaError(
                f"The workers differ in {what}. Give them all the same command, the same data, "
                "and an --out folder that they share."
            )

    def anyone(self, wish: bool) -> bool:
        """Wait for every worker, and tell whether one of them has the `wish`."""
        return bool(tf.reduce_max(self._of_everyone([int(wish)]))) if self.workers > 1 else wish

    def _of_everyone(self, numbers: list[int]) -> tf.Tensor:
        own = tf.constant([numbers], tf.int64)
        each = self.strategy.experimental_distribute_values_from_function(lambda _: own)
        return self.strategy.gather(each, axis=0)

    @contextmanager
    def working(self) -> Iterator[None]:
        try:
            yield
        except _LOST as error:
            if self.workers == 1:
                raise
            raise CosaError(
                "Another worker has stopped. Run the same command on every worker to resume."
            ) from error


def _local_devices() -> list[tf.config.LogicalDevice]:
    return list(tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU"))


def _count_workers() -> int:
    if not os.environ.get("TF_CONFIG"):
        return 1
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        if config != {} and "cluster" not in config:  # TensorFlow would train alone.
            raise ValueError("it has no cluster")
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        cluster = resolver.cluster_spec()
        if not cluster.jobs:
            return 1
        if others := set(cluster.jobs) - {"chief", "worker"}:
            raise ValueError(f"it has the job {min(others)!r}")
        cluster.task_address(resolver.task_type, resolver.task_id)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise CosaError(
            'TF_CONFIG must be JSON like {"cluster": {"worker": ["a:2222", "b:2222"]}, '
            f'"task": {{"type": "worker", "index": 0}}}} ({error}).'
        ) from None
    return sum(cluster.num_tasks(job) for job in cluster.jobs)

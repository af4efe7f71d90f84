"""What Keras 3's `fit` lacks for our batches under tf.distribute. On JAX it changes nothing."""

from contextlib import nullcontext
from typing import Any

import keras
from keras import ops

from cosa_keras.errors import CosaError
from cosa_keras.layers.numerics import Tensor
from cosa_keras.objectives.replicas import (
    ON_TENSORFLOW,
    apply_summed,
    replica_count,
    sum_over_replicas,
)

if ON_TENSORFLOW:
    import tensorflow as tf

# These logs are of the last step. The others are the epoch's means so far.
STEP_LOGS = ("gradient_norm", "photos", "words")


class ReplicatedModel(keras.Model):
    """A model that trains under the strategy in whose scope it is made."""

    def __init__(self, **kwargs: Any) -> None:
        # A model that Keras knows to be in a scope is built on the mean of the replicas' batches,
        # which fails for masks and for unequal shapes. A new graph is in no scope.
        scoped = ON_TENSORFLOW and tf.distribute.has_strategy()
        with tf.Graph().as_default() if scoped else nullcontext():
            super().__init__(**kwargs)
        self._strategy = tf.distribute.get_strategy() if scoped else None

    @property
    def distribute_strategy(self) -> Any:
        return self._strategy or super().distribute_strategy

    def compile(self, *args: Any, **kwargs: Any) -> None:
        if self._strategy and kwargs.get("jit_compile", "auto") == "auto":
            kwargs["jit_compile"] = False  # As Keras would, if it knew of the strategy.
        super().compile(*args, **kwargs)
        if self._strategy and self.optimizer is not None and not self.optimizer.built:
            # Left to the first step, loss scaling would make its variables inside a condition.
            with self._strategy.scope():
                self.optimizer.build(self.trainable_variables)

    def train_step(self, *args: Any) -> Any:
        """Keras's step, which also logs its `photos`, `words` and unclipped `gradient_norm`.

        Keras clips a replica's gradient, and tests it for overflow, before it sums them all. So
        they are summed here instead.
        """
        if not ON_TENSORFLOW:
            return super().train_step(*args)
        batch, y, sample_weight = keras.utils.unpack_x_y_sample_weight(*args)
        with tf.GradientTape() as tape:
            terms = self(batch, training=True)
            loss = self.compute_loss(batch, y, terms, sample_weight, training=True)
            scaled = self.optimizer.scale_loss(loss)
        amounts = sum_over_replicas(self._amounts(batch, terms, training=True))
        self._track(loss, amounts["photos"])
        pairs = zip(
            tape.gradient(scaled, self.trainable_weights), self.trainable_weights, strict=True
        )
        own, weights = zip(
            *((tf.convert_to_tensor(g), w) for g, w in pairs if g is not None), strict=True
        )
        gradients = sum_over_replicas(own)
        norm = tf.linalg.global_norm(gradients) / self.optimizer.scale_loss(ops.ones_like(loss))
        if not self.optimizer.built:  # For all weights, also those that this loss leaves alone.
            self.optimizer.build(self.trainable_weights)
        apply_summed(self.optimizer, gradients, weights)
        logs = self.compute_metrics(batch, y, terms, sample_weight)
        return logs | self._reducible({"gradient_norm": norm, **amounts})

    def test_step(self, *args: Any) -> Any:
        """Keras's step, with batches weighed by their words: the loss is a mean over all words."""
        if not ON_TENSORFLOW:
            return super().test_step(*args)
        batch, y, sample_weight = keras.utils.unpack_x_y_sample_weight(*args)
        terms = self(batch, training=False)
        loss = self.compute_loss(batch, y, terms, sample_weight, training=False)
        self._track(loss, sum_over_replicas(self._amounts(batch, terms, training=False)["words"]))
        return self.compute_metrics(batch, y, terms, sample_weight)

    def _track(self, share: Tensor, weight: Tensor) -> None:
        """Each replica brings its `share` of the loss, and the `weight` of the whole batch."""
        (tracker,) = (metric for metric in self.metrics if metric.name == "loss")
        tracker.update_state(share * replica_count(), weight)

    def _amounts(
        self, batch: dict[str, Tensor], terms: dict[str, Tensor], training: bool
    ) -> dict[str, Tensor]:
        raise NotImplementedError

    def compute_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        return self._reducible(super().compute_metrics(*args, **kwargs))

    def _reducible(self, logs: dict[str, Tensor]) -> dict[str, Tensor]:
        if self._strategy and isinstance(self._strategy, tf.distribute.MultiWorkerMirroredStrategy):
            # Keras averages several workers' logs along an axis, so they must have one.
            return {name: ops.reshape(value, (1,)) for name, value in logs.items()}
        return logs

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As `keras.Model.fit`."""
        self._check_shared(x, kwargs, "steps_per_epoch")
        return super().fit(x, *args, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As `keras.Model.evaluate`."""
        self._check_shared(x, kwargs, "steps")
        return super().evaluate(x, *args, **kwargs)

    def _check_shared(self, batches: Any, options: dict[str, Any], steps: str) -> None:
        if not self._strategy or self._strategy.num_replicas_in_sync == 1:
            return
        if not isinstance(batches, tf.distribute.DistributedDataset):
            raise CosaError(
                "On several devices the batches must come from `batches(features, model)`, or be "
                "distributed already: Keras would part captions from their images. "
                f"Received: {type(batches).__name__}."
            )
        if options.get(steps) is None:
            raise CosaError(
                f"On several devices Keras can't count the batches. Pass `{steps}`: "
                "the number of photos over `batch_size`, rounded up."
            )

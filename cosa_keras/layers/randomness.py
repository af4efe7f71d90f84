"""Randomness from seed tensors, with no hidden state: the same step draws the same numbers."""

import keras
from keras import ops

from cosa_keras.layers.numerics import Tensor

Seed = Tensor | None  # int32 [2]; None at inference.


def fold(seed: Seed, number: int | Tensor) -> Seed:
    """Another seed for each `number`. The arithmetic wraps around."""
    if seed is None:
        return None
    return ops.stack([seed[0], seed[1] * 1_000_003 + number + 1])


class _Given(keras.random.SeedGenerator):
    """On TensorFlow, Keras takes a seed tensor only from a generator. This one has no state."""

    def __init__(self, seed: Tensor) -> None:
        self.given = ops.cast(seed, "uint32") if keras.backend.backend() == "jax" else seed

    def next(self, ordered: bool = True) -> Tensor:
        return self.given


def generator(seed: Tensor) -> keras.random.SeedGenerator:
    """The seed as `keras.random` takes it."""
    return _Given(seed)


def dropout(x: Tensor, rate: float, seed: Seed, shared: bool = False) -> Tensor:
    """If `shared`, one mask serves all of the second axis."""
    if seed is None or rate == 0:
        return x
    if shared:
        return x * dropout(ops.ones_like(ops.stop_gradient(x[:, :1])), rate, seed)
    return keras.random.dropout(x, rate, seed=generator(seed))


def uniform(rows: int | Tensor, seed: Tensor) -> Tensor:
    return keras.random.uniform((rows,), seed=generator(seed))


def categorical(logits: Tensor, seed: Tensor) -> Tensor:
    """One int32 index for each row of [batch, classes]."""
    return keras.random.categorical(ops.stop_gradient(logits), 1, seed=generator(seed))[:, 0]

"""The tf.data pipeline: batches of images with all their captions."""

from typing import Protocol

import numpy as np
import tensorflow as tf

from cosa_keras.data.features import FeatureSet
from cosa_keras.decoding.search import Decoding
from cosa_keras.errors import CosaError
from cosa_keras.layers.checks import check_count
from cosa_keras.text.vocabulary import PAD, Vocabulary
from cosa_keras.vision.identity import EncoderIdentity


class Consumer(Protocol):
    """What the pipeline needs to know of a model."""

    vocabulary: Vocabulary
    encoder: EncoderIdentity
    decoding: Decoding
    seed: int


def batches(
    features: FeatureSet, model: Consumer, batch_size: int = 10, *, epochs: range | None = None
) -> tf.data.Dataset:
    """Shuffled batches for `model.fit`, read from the store as they are needed.

    Args:
        features: From `extract`. Photos with no caption are left out.
        model: Gives the vocabulary, the seed and the length at which captions are cut off.
        batch_size: Images in a batch; each comes with all its captions.
        epochs: By default the result is one epoch, in a new order each time it is read.
            Given a range, it is those epochs in a row, each in an order that depends only on
            (seed, epoch); pass `steps_per_epoch` to `fit`.
    """
    model.encoder.require(features.store.encoder, features.store.folder)
    check_count("batch_size", batch_size)
    examples = [example for example in features.data if example.captions]
    if not examples:
        raise CosaError("There are no photos with captions to train on.")
    length = model.decoding.max_length
    words = _padded(model.vocabulary.encode(features.data.captions), length)
    counts = np.array([len(example.captions) for example in examples])
    ends = np.cumsum(counts)

    def load(chosen: np.ndarray) -> tuple[np.ndarray, ...]:
        rows = np.concatenate([np.arange(ends[i] - counts[i], ends[i]) for i in chosen])
        image = np.repeat(np.arange(len(chosen), dtype="int32"), counts[chosen])
        spare = -len(rows) % len(chosen)  # Empty captions, to keep the shapes few.
        captions = np.pad(words[rows], ((0, spare), (0, 0)), constant_values=PAD)
        return *features.read([examples[i] for i in chosen]), captions, np.pad(image, (0, spare))

    specs = {
        "features": tf.TensorSpec((None, None, model.encoder.width), tf.float16),
        "mask": tf.TensorSpec((None, None), tf.bool),
        "words": tf.TensorSpec((None, length), tf.int32),
        "image": tf.TensorSpec((None,), tf.int32),
    }

    def to_batch(chosen: tf.Tensor) -> dict[str, tf.Tensor]:
        loaded = tf.numpy_function(load, [chosen], [spec.dtype for spec in specs.values()])
        return {k: tf.ensure_shape(x, specs[k].shape) for k, x in zip(specs, loaded, strict=True)}

    def one_epoch(key: tf.Tensor) -> tf.data.Dataset:
        noise = tf.random.stateless_uniform([len(examples)], [model.seed, key], dtype=tf.float64)
        return tf.data.Dataset.from_tensor_slices(tf.argsort(noise, stable=True)).batch(batch_size)

    if epochs is None:
        keys = tf.data.Dataset.random(model.seed + 1, rerandomize_each_iteration=True).take(1)
    else:
        keys = tf.data.Dataset.range(epochs.start, epochs.stop, epochs.step)
    steps = -(-len(examples) // batch_size) * (1 if epochs is None else len(epochs))
    order = keys.flat_map(one_epoch).apply(tf.data.experimental.assert_cardinality(steps))
    return order.map(to_batch).prefetch(2)


def _padded(captions: list[list[int]], length: int) -> np.ndarray:
    """A caption that is cut off loses its end token, so the model never learns to stop there."""
    words = np.full((len(captions), length), PAD, "int32")
    for row, ids in zip(words, captions, strict=True):
        row[: len(ids)] = ids[:length]
    return words

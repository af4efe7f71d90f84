"""The tf.data pipeline: batches of images with all their captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.arguments import check_count
from cosa_keras.decoding.options import Decoding
from cosa_keras.encoders.identity import EncoderIdentity
from cosa_keras.errors import CosaError
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.metrics.ngrams import ORDERS
from cosa_keras.objectives.reward_table import RewardTable
from cosa_keras.text.vocabulary import PAD, Vocabulary, padded

_ENDLESS = range(2**31)


class Consumer(Protocol):
    """What the pipeline needs to know of a model."""

    vocabulary: Vocabulary
    encoder: EncoderIdentity
    decoding: Decoding
    seed: int

    @property
    def distribute_strategy(self) -> tf.distribute.Strategy: ...

    @property
    def reward_table(self) -> RewardTable | None: ...


class Source(Protocol):
    """Which examples come in each batch, and their features."""

    @property
    def examples(self) -> Sequence[Example]: ...

    @property
    def standardised(self) -> bool:
        """Whether the features are so already. Doing it again would distort what was added."""

    def tickets(self, epochs: range | None) -> tf.data.Dataset:
        """One tensor for each batch. Every worker gets the same."""

    def numbers(self, ticket: Any) -> np.ndarray:
        """Of the batch's examples."""

    def read(self, ticket: Any, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features and mask of those `places` in the batch."""


@dataclass(frozen=True)
class _Passes:
    """Each photo once an epoch. A ticket is the numbers themselves."""

    photos: FeatureSet
    examples: Sequence[Example]
    batch_size: int
    seed: int

    standardised = False

    def tickets(self, epochs: range | None) -> tf.data.Dataset:
        return _order(len(self.examples), self.batch_size, self.seed, epochs)

    def numbers(self, ticket: np.ndarray) -> np.ndarray:
        return ticket

    def read(self, ticket: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.photos.read([self.examples[i] for i in ticket[places]])


def batches(
    features: FeatureSet,
    model: Consumer,
    batch_size: int = 10,
    *,
    epochs: range | None = None,
    skip: int = 0,
) -> tf.data.Dataset | tf.distribute.DistributedDataset:
    """Shuffled batches for `model.fit`, read from the store as they are needed.

    Args:
        features: From `extract`. Photos with no caption are left out.
        model: Gives the vocabulary, the seed and the length at which captions are cut off. If it
            was made under a tf.distribute strategy, each replica reads its share of a batch.
            If it is compiled for self-critical training, the batches carry the references too.
        batch_size: Images in a batch, over all replicas; each comes with all its captions.
        epochs: By default the result is one epoch, in a new order each time it is read.
            Given a range, it is those epochs in a row, each in an order that depends only on
            (seed, epoch); pass `steps_per_epoch` to `fit`. On several devices always pass it:
            there the default is epochs without end.
        skip: Batches to pass over without reading them, to resume within an epoch.
    """
    model.encoder.require(features.store.encoder, features.store.folder)
    check_count("batch_size", batch_size)
    examples = [example for example in features.data if example.captions]
    if not examples:
        raise CosaError("There are no photos with captions to train on.")
    return batches_of(_Passes(features, examples, batch_size, model.seed), model, epochs, skip)


def batches_of(
    source: Source, model: Consumer, epochs: range | None, skip: int = 0
) -> tf.data.Dataset | tf.distribute.DistributedDataset:
    examples, length = source.examples, model.decoding.max_length
    words = padded(model.vocabulary.encode(Dataset(tuple(examples)).captions), length)
    counts = np.array([len(example.captions) for example in examples])
    ends = np.cumsum(counts)
    strategy, table = model.distribute_strategy, model.reward_table
    replicas = strategy.num_replicas_in_sync

    def load(ticket: np.ndarray, replica: int) -> tuple[np.ndarray, ...]:
        whole = source.numbers(ticket)
        # Shares are equal, and so never empty: an image that is only filling gets no captions.
        share = -(-len(whole) // replicas)
        places = replica * share + np.arange(share)
        chosen = whole[places % len(whole)]
        taken = counts[chosen] * (places < len(whole))
        rows = np.concatenate(
            [np.arange(e - n, e) for e, n in zip(ends[chosen], taken, strict=True)]
        )
        image = np.repeat(np.arange(share, dtype="int32"), taken)
        spare = -len(rows) % share if len(rows) else share  # Empty captions keep the shapes few.
        references: tuple[np.ndarray, ...] = ()
        if table is not None:
            own = [examples[i].captions[:n] for i, n in zip(chosen, taken, strict=True)]
            references = table.of(own)
            spare = share * references[0].shape[1] - len(rows)
        captions = np.pad(words[rows], ((0, spare), (0, 0)), constant_values=PAD)
        batch = *source.read(ticket, places % len(whole)), captions, np.pad(image, (0, spare))
        return *batch, *references

    specs = {
        "features": tf.TensorSpec((None, None, model.encoder.width), tf.float16),
        "mask": tf.TensorSpec((None, None), tf.bool),
        "words": tf.TensorSpec((None, length), tf.int32),
        "image": tf.TensorSpec((None,), tf.int32),
    }
    if table is not None:
        table.check([example.captions for example in examples])
        specs["references"] = tf.TensorSpec((None, None, None), tf.int32)
        specs["reference_norms"] = tf.TensorSpec((None, None, ORDERS), tf.float32)

    def to_batch(ticket: tf.Tensor, replica: tf.Tensor | int = 0) -> dict[str, tf.Tensor]:
        loaded = tf.numpy_function(load, [ticket, replica], [spec.dtype for spec in specs.values()])
        batch = {k: tf.ensure_shape(x, specs[k].shape) for k, x in zip(specs, loaded, strict=True)}
        return batch | ({"standardised": batch["mask"]} if source.standardised else {})

    def of_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        """A batch for each of its replicas in turn."""
        local = replicas // context.num_input_pipelines
        first = context.input_pipeline_id * local
        which = _ENDLESS if epochs is None else epochs
        shares = (
            source.tickets(which)
            .skip(skip)
            .flat_map(lambda x: tf.data.Dataset.range(first, first + local).map(lambda n: (x, n)))
        )
        return untuned(shares).map(to_batch).prefetch(2 * local)

    if replicas > 1:
        return strategy.distribute_datasets_from_function(of_worker)
    return untuned(source.tickets(epochs)).skip(skip).map(to_batch).prefetch(2)


def untuned(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Closing an iterator waits for tf.data's autotuner, which may sleep on for up to a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _order(count: int, batch_size: int, seed: int, epochs: range | None) -> tf.data.Dataset:
    """The numbers of each batch's images."""

    def one_epoch(key: tf.Tensor) -> tf.data.Dataset:
        noise = tf.random.stateless_uniform([count], [seed, key], dtype=tf.float64)
        return tf.data.Dataset.from_tensor_slices(tf.argsort(noise, stable=True)).batch(batch_size)

    if epochs is None:
        keys = tf.data.Dataset.random(seed + 1, rerandomize_each_iteration=True).take(1)
    else:
        keys = tf.data.Dataset.range(epochs.start, epochs.stop, epochs.step)
    steps = -(-count // batch_size) * (1 if epochs is None else len(epochs))
    return keys.flat_map(one_epoch).apply(tf.data.experimental.assert_cardinality(steps))

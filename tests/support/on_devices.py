"""What test_distribution.py runs in other processes: SCENES CACHE DEVICES OUT."""

import sys
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

import cosa_keras
from cosa_keras.annotations.dataset import Dataset
from cosa_keras.training import distribution


def split_the_cpu(devices):
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(
        cpu, [tf.config.LogicalDeviceConfiguration()] * devices
    )


def five_steps(strategy, scenes, cache):
    """Batches of 5, 5, 5, 5 and 1 images, with uneven numbers of captions, all clipped."""
    examples = cosa_keras.load_data(scenes).split("train").examples[:21]
    data = Dataset(
        tuple(replace(e, captions=e.captions[: 1 + n % 3]) for n, e in enumerate(examples))
    )
    encoder = cosa_keras.load_encoder("patches", 2)
    features = cosa_keras.extract(data, encoder, cache=cache)
    vocabulary = cosa_keras.Vocabulary.from_captions(data.captions, 1)
    keras.utils.set_random_seed(0)
    with strategy.scope():
        cell = cosa_keras.cells.CoSACell(len(vocabulary), 8, k=2, dropout=0)
        model = cosa_keras.CaptionModel(cell, vocabulary, encoder.identity)
        model.compile(keras.optimizers.SGD(5.0, global_clipnorm=0.05))
    first = model.get_weights()
    batches = cosa_keras.batches(features, model, 5, epochs=range(1))
    tested = model.evaluate(batches, steps=5, verbose=0)
    loss = model.fit(batches, steps_per_epoch=5, shuffle=False, verbose=0).history["loss"]
    return {
        "loss": loss,
        "tested": tested,
        "steps": model.steps_taken.numpy(),
        "first": np.concatenate([w.ravel() for w in first]),
        "last": np.concatenate([w.ravel() for w in model.get_weights()]),
    }


if __name__ == "__main__":
    scenes, cache, devices, out = sys.argv[1:]
    split_the_cpu(int(devices))
    distribution.LEAST_SHARE = 1
    team = distribution.Team()
    team.enlist(5)
    strategy = team.strategy
    np.savez(out, replicas=strategy.num_replicas_in_sync, **five_steps(strategy, scenes, cache))

"""How likely a model finds the reference captions."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.models.decoder import Decoder
from cosa_keras.text.vocabulary import PAD, padded

_PHOTOS_A_BATCH = 20


class Losses(NamedTuple):
    """For each photo, the negative log-likelihood of its captions in nats, and their tokens."""

    sums: np.ndarray
    words: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.sums.sum() / self.words.sum())


class Likelihood:
    """With no smoothing, dropout or other term. Captions are cut as they are in training."""

    def __init__(self, model: Decoder) -> None:
        self.model = model
        batch = {
            "features": tf.TensorSpec((None, None, model.encoder.width), tf.float16),
            "mask": tf.TensorSpec((None, None), tf.bool),
            "words": tf.TensorSpec((None, model.decoding.max_length), tf.int32),
            "image": tf.TensorSpec((None,), tf.int32),
        }
        self._graph = tf.function(model.log_probs, [batch], autograph=False)

    def __call__(self, features: FeatureSet) -> Losses:
        """Every photo must have a caption."""
        examples, model = features.data.examples, self.model
        words = padded(model.vocabulary.encode(features.data.captions), model.decoding.max_length)
        photo = np.repeat(np.arange(len(examples)), [len(x.captions) for x in examples])
        sums = []
        for start in range(0, len(examples), _PHOTOS_A_BATCH):
            regions, mask = features.read(examples[start : start + _PHOTOS_A_BATCH])
            rows = slice(*np.searchsorted(photo, [start, start + _PHOTOS_A_BATCH]))
            image = (photo[rows] - start).astype("int32")
            batch = {"features": regions, "mask": mask, "words": words[rows], "image": image}
            sums.append(-self._graph(batch).numpy().sum(axis=1, dtype="float64"))
        counts = (words != PAD).sum(axis=1)
        return Losses(*(np.bincount(photo, x) for x in (np.concatenate(sums), counts)))

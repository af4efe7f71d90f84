"""A model's search and sampling as TensorFlow graphs."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import tensorflow as tf

from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.rules import NO_RULES, Rules
from cosa_keras.decoding.search import Found
from cosa_keras.hardware import gpu_at_hand
from cosa_keras.inference.runtime import cost_input, rule_inputs
from cosa_keras.litert.program import Arrays
from cosa_keras.models.decoder import Decoder

# Compiling takes seconds for each shape, which only a long job wins back.
PHOTOS_BEFORE_XLA = 256


class TensorFlowRuntime:
    """It follows the model's weights as they change. On a GPU, a long job goes on under XLA."""

    rows = 96

    def __init__(self, model: Decoder) -> None:
        self._model, self._photos = model, 0
        self._searching, self._sampling = cache(self._search_graph), cache(self._sampling_graph)

    def search(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        decoding: Decoding,
        count: int,
        rules: Rules = NO_RULES,
        costs: np.ndarray | None = None,
    ) -> Arrays:
        graph = partial(self._searching, decoding, count, rules.bank_count)
        each, costs = rules.bank_count * decoding.beam, cost_input(costs, len(mask))
        return self._run(graph, each, rules, features, mask, costs)

    def sample(
        self,
        features: np.ndarray,
        mask: np.ndarray,
        draws: np.ndarray,
        temperature: float,
        rules: Rules = NO_RULES,
    ) -> Arrays:
        graph = partial(self._sampling, draws.shape[1:], temperature)
        return self._run(graph, draws.shape[1], rules, features, mask, draws)

    def observe(self, features: np.ndarray, mask: np.ndarray, words: np.ndarray) -> Arrays:
        return {k: np.asarray(x) for k, x in self._model.observe(features, mask, words).items()}

    def _run(
        self,
        graph: Callable[[bool], Callable[..., Found]],
        each: int,
        rules: Rules,
        *inputs: np.ndarray,
    ) -> Arrays:
        photos, xla = len(inputs[0]), self._photos >= PHOTOS_BEFORE_XLA and gpu_at_hand()
        self._photos += photos
        # Photos repeat to fill the batch, so that it has one shape.
        filled = max(photos, self.rows // each) if xla else photos
        found = graph(xla)(*(x[np.arange(filled) % photos] for x in inputs), _tables(rules))
        return {k: x.numpy()[: len(x) * photos // filled] for k, x in found._asdict().items()}

    def _search_graph(
        self, decoding: Decoding, count: int, banks: int, xla: bool
    ) -> Callable[..., Found]:
        def search(features: tf.Tensor, mask: tf.Tensor, costs: tf.Tensor, tables: Arrays) -> Found:
            rules = Rules(**tables, bank_count=banks)
            return self._model.search(features, mask, decoding, count, rules, costs)

        return self._graph(search, xla, tf.TensorSpec((None, None), tf.float32))

    def _sampling_graph(
        self, draws: tuple[int, ...], temperature: float, xla: bool
    ) -> Callable[..., Found]:
        def sample(features: tf.Tensor, mask: tf.Tensor, draws: tf.Tensor, tables: Arrays) -> Found:
            rules = Rules(**tables, bank_count=1)
            return self._model.sample(features, mask, draws, temperature, rules)

        return self._graph(sample, xla, tf.TensorSpec((None, *draws), tf.float32))

    def _graph(
        self, function: Callable[..., Found], xla: bool, more: tf.TensorSpec
    ) -> Callable[..., Found]:
        features = tf.TensorSpec((None, None, self._model.encoder.width), tf.float16)
        tables = {k: tf.TensorSpec([None] * x.ndim, tf.int32) for k, x in _tables(NO_RULES).items()}
        signature = [features, tf.TensorSpec((None, None), tf.bool), more, tables]
        graph: Callable[..., Found] = tf.function(
            function, signature, autograph=False, jit_compile=xla
        )
        return graph


def _tables(rules: Rules) -> Arrays:
    """They are inputs, so that other words need no other graph."""
    return {name: x for name, x in rule_inputs(rules).items() if name != "bank_count"}

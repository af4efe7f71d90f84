"""Cells inside a stock `keras.layers.RNN`."""

import keras
import numpy as np
import pytest

from cosa_keras import CosaError
from cosa_keras.cells import CoSACell, RNNAdapter

from helpers import SIZES, WIDTH, array, make_batch, step_through
from zoo import RECIPES, tiny

BATCH = make_batch(lengths=(4, 4, 4))
INPUTS = [BATCH["features"], BATCH["mask"], BATCH["words"][..., None]]


def rnn_model(cell):
    adapter = RNNAdapter(cell, WIDTH)
    features, mask = keras.Input((None, WIDTH)), keras.Input((None,), dtype="bool")
    words = keras.Input((None, 1), dtype="int32")
    rnn = keras.layers.RNN(adapter, return_sequences=True)
    log_probs = rnn(words, initial_state=adapter.initial_state(features, mask))
    return keras.Model([features, mask, words], log_probs)


@pytest.mark.parametrize("name", RECIPES)
def test_the_rnn_gives_what_stepping_gives(name):
    cell = tiny(name).cell
    expected = np.stack([array(r.words.log_probs()) for r in step_through(cell, BATCH)], axis=1)
    np.testing.assert_allclose(rnn_model(cell).predict(INPUTS, verbose=0), expected, atol=1e-5)


def test_it_trains_with_dropout_and_reloads_with_one_cell(tmp_path):
    model = rnn_model(CoSACell(**SIZES, k=3, dropout=0.1))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.05), loss)
    losses = model.fit(INPUTS, BATCH["words"], epochs=25, verbose=0).history["loss"]
    assert losses[-1] < 0.6 * losses[0]
    first, second = (array(model(INPUTS, training=True)) for _ in range(2))
    assert not np.allclose(first, second)
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    assert len(reloaded.trainable_weights) == len(model.trainable_weights)
    np.testing.assert_array_equal(array(reloaded(INPUTS)), array(model(INPUTS)))


def test_it_runs_inside_a_subclassed_model():
    class Subclassed(keras.Model):
        def __init__(self, cell):
            super().__init__()
            self.rnn = keras.layers.RNN(RNNAdapter(cell, WIDTH), return_sequences=True)

        def call(self, inputs):
            return self.rnn(inputs[2], initial_state=self.rnn.cell.initial_state(*inputs[:2]))

    cell = tiny("cosa").cell
    expected = np.stack([array(r.words.log_probs()) for r in step_through(cell, BATCH)], axis=1)
    np.testing.assert_allclose(Subclassed(cell).predict_on_batch(INPUTS), expected, atol=1e-5)


def test_half_precision_and_a_missing_initial_state_are_refused():
    with pytest.raises(CosaError, match="must be in float32"):
        RNNAdapter(CoSACell(**SIZES, dtype="mixed_bfloat16"), WIDTH)
    with pytest.raises(CosaError, match="initial_state="):
        keras.layers.RNN(RNNAdapter(CoSACell(**SIZES), WIDTH))(INPUTS[2])

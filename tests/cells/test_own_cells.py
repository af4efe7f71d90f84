"""Cells as users subclass them."""

import keras
import numpy as np
import pytest
from keras import ops

from cosa_keras import CosaError, load_model
from cosa_keras.cells import Cell, CoSACell, Mixture, Readout

from helpers import SIZE, array, compiled, fit, loss_of, make_batch, model_of, tensors

register = keras.saving.register_keras_serializable(package="tests")


@register
class Forgetful(CoSACell):
    def __init__(self, vocabulary_size, **kwargs):
        super().__init__(vocabulary_size, memory=False, **kwargs)


@register
class Noisy(Cell):
    """Stock sublayers, noise of its own, and a head that only the loss uses."""

    def create(self):
        self.classifier = keras.layers.Dense(self.vocabulary_size, dtype=self.dtype_policy)
        self.head = keras.layers.Dense(1, dtype="float32")

    def prepare(self, features, mask, seed):
        return {"mask": mask}, {"first": features[:, 0]}

    def predict(self, constants, state, previous, seed):
        x = state["first"]
        if seed is not None:
            x = x + keras.random.normal(ops.shape(x), seed=self.random_seed(seed, 1))
        attention = ops.cast(constants["mask"], "float32")
        return Readout(Mixture.single(self.classifier(x)), attention, state, {"x": x})

    def loss_terms(self, trace, training):
        extra = ops.sum(ops.square(self.head(trace["x"])), axis=(1, 2))
        return {**super().loss_terms(trace, training), "extra": extra}

    def loss_weights(self):
        return {"word_loss": 1.0, "extra": 0.5}


@pytest.mark.parametrize("kind", [Forgetful, Noisy])
def test_it_trains_and_reloads_whole(kind, tmp_path):
    model, batch = compiled(model_of(kind(SIZE, units=6))), make_batch()
    fit(model, batch, 2)
    model.save(tmp_path / "model.keras")
    reloaded = load_model(tmp_path).copy()
    assert reloaded.cell.units == 6
    assert float(loss_of(reloaded, batch)) == float(loss_of(model, batch))


def test_its_draws_depend_on_the_step_alone():
    one, other, batch = model_of(Noisy(SIZE)), model_of(Noisy(SIZE)), make_batch()
    first, second, again = (float(loss_of(m, batch, training=True)) for m in (one, one, other))
    assert first == again != second


def test_a_half_precision_classifier_gives_float32_probabilities():
    outputs = model_of(Noisy(SIZE, dtype="mixed_bfloat16"))(tensors(make_batch()))
    assert array(outputs["log_probs"]).dtype == np.float32


def test_a_frozen_cell_freezes_stock_sublayers():
    assert model_of(Noisy(SIZE, trainable=False)).trainable_weights == []


def test_a_loss_term_with_no_weight_is_named():
    class Unweighted(Noisy):
        loss_weights = Cell.loss_weights

    with pytest.raises(CosaError, match="Missing: extra"):
        model_of(Unweighted(SIZE))

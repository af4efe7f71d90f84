"""In training, hybrid attention has no heads for regions that a batch lacks."""

import numpy as np
import pytest
import tensorflow as tf

from helpers import compiled, gradients_of, loss_of, make_batch, step_through, tensors
from zoo import tiny


@pytest.mark.full
@pytest.mark.parametrize("xla", [False, True])
def test_the_loss_and_gradients_are_those_with_all_heads(xla):
    model = compiled(tiny("cosa", "cell.dropout=0"), jit_compile=xla)
    batch = make_batch(regions=(2, 1))
    specs = {k: tf.TensorSpec([None, *x.shape[1:]], x.dtype) for k, x in batch.items()}
    specs |= {"features": tf.TensorSpec((None, None, 7)), "mask": tf.TensorSpec((None, None), bool)}

    @tf.function(input_signature=[specs], autograph=False, jit_compile=xla)
    def trained(batch):
        with tf.GradientTape() as tape:
            loss = model.compute_loss(batch, y_pred=model(batch, training=True))
        return loss, tape.gradient(loss, model.trainable_variables)

    loss, gradients = trained(tensors(batch))
    assert step_through(model.cell, batch)[0].words.logits.shape[1] == 3 + 2
    assert float(loss) == pytest.approx(float(loss_of(model, batch)), rel=1e-5)
    for found, expected in zip(gradients, gradients_of(model, batch), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(found), expected, atol=1e-5)


def test_a_single_region_has_three_heads():
    cell, batch, seed = tiny("cosa").cell, tensors(make_batch(regions=(1,))), tf.constant([1, 2])
    readout = cell.predict(*cell.start(batch["features"], batch["mask"]), tf.constant([1]), seed)
    assert readout.words.logits.shape[1] == 3

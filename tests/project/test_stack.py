"""Facts about the libraries that shaped the code. When one fails, a workaround may be due to go."""

import inspect
import io

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops
from PIL import Image


def file_of(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_an_rnn_takes_no_constants_so_the_adapter_carries_them_as_state():
    assert "constants" not in inspect.signature(keras.layers.RNN.call).parameters


def test_an_rnn_rounds_its_states_so_the_adapter_needs_float32():
    rnn = keras.layers.RNN(
        keras.layers.SimpleRNNCell(2, dtype="float32"), return_state=True, dtype="mixed_bfloat16"
    )
    _, state = rnn(np.ones((1, 1, 2), "float32"))
    assert state.dtype == tf.bfloat16


def test_bfloat16_rounds_away_a_write_so_the_memory_is_float32():
    assert float(ops.cast(4.0, "bfloat16") + ops.cast(0.01, "bfloat16")) == 4


def test_a_loops_gradient_under_xla_needs_its_maximum_length():
    def gradient(x, steps, most):
        with tf.GradientTape() as tape:
            tape.watch(x)
            _, y = tf.while_loop(
                lambda n, _: n < steps, lambda n, y: (n + 1, y * x), (0, x), maximum_iterations=most
            )
        return tape.gradient(y, x)

    compiled = tf.function(gradient, jit_compile=True, autograph=False)
    assert float(compiled(tf.constant(3.0), tf.constant(2), 5)) == 27
    with pytest.raises(tf.errors.InvalidArgumentError):
        compiled(tf.constant(3.0), tf.constant(2), None)


def test_saved_weights_omit_random_state_so_seeds_come_from_the_step(tmp_path):
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dropout(0.5, seed=1)])
    model(np.ones((1, 2)), training=True)
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    draws = [int(m.layers[0].seed_generator.state[1]) for m in (model, reloaded)]
    assert draws == [1, 0]


def test_tensorflow_ignores_exif_so_the_export_reads_it_itself():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert tf.io.decode_jpeg(file_of(Image.new("RGB", (4, 2)), "JPEG", exif=exif)).shape[0] == 2


def test_tensorflow_has_no_tiff_so_training_reads_photos_with_pillow():
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.io.decode_image(file_of(Image.new("RGB", (4, 2)), "TIFF"))


def test_a_new_graph_is_in_no_strategys_scope_so_a_model_can_be_begun_outside_it():
    with tf.distribute.OneDeviceStrategy("CPU:0").scope():
        assert tf.distribute.has_strategy()
        with tf.Graph().as_default():
            assert not tf.distribute.has_strategy()

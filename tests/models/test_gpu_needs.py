"""What makes a GPU fast, pinned on the CPU."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import (
    Captioner,
    CaptionModel,
    SelfCritical,
    Vocabulary,
    batches,
    extract,
    load_data,
    load_encoder,
)
from cosa_keras.annotations.dataset import Dataset
from cosa_keras.cells import CoSACell

from helpers import compiled, fit, make_batch, tensors
from zoo import tiny

HOST_OPS = {"PyFunc", "PyFuncStateless", "EagerPyFunc", "XlaHostCompute", "PrintV2"}


def op_types(function, *arguments):
    graph = tf.function(function, autograph=False).get_concrete_function(*arguments).graph
    graph = graph.as_graph_def()
    inner = (node for function in graph.library.function for node in function.node_def)
    return {node.op for node in (*graph.node, *inner)}


def test_a_step_and_a_search_are_one_graph_with_no_python_in_it():
    model, batch = compiled(tiny("cosa"), jit_compile=True), tensors(make_batch())
    model.optimizer.build(model.trainable_variables)
    for found in (
        op_types(model.train_step, batch),
        op_types(model.search, batch["features"], batch["mask"]),
    ):
        assert found & {"While", "StatelessWhile"}
        assert not found & HOST_OPS


@pytest.mark.full
def test_with_a_gpu_only_a_long_job_compiles_and_for_one_shape(run, scenes, monkeypatch):
    photos = sorted((scenes / "images").iterdir())[:4]
    expected = [x.caption for x in Captioner(run, beam=3).caption(photos)]
    monkeypatch.setattr("cosa_keras.inference.graphs.gpu_at_hand", lambda: True)
    monkeypatch.setattr("cosa_keras.inference.graphs.PHOTOS_BEFORE_XLA", 3)
    captioner, calls, function = Captioner(run, beam=3), [], tf.function

    def watched(*arguments, jit_compile, **options):
        graph = function(*arguments, jit_compile=jit_compile, **options)
        return lambda *x: calls.append((jit_compile, len(x[0]))) or graph(*x)

    features = extract(load_data(scenes), captioner.encoder)
    paths = {x.path: x for x in features.data}
    monkeypatch.setattr(tf, "function", watched)
    for count in (1, 2, 3, 4):
        some = replace(features, data=Dataset(tuple(paths[x] for x in photos[:count])))
        assert [x.caption for x in captioner.caption_features(some)] == expected[:count]
    assert calls == [(False, 1), (False, 2), (True, 32), (True, 32)]


def self_critical_batches(scenes, captions_of):
    examples = load_data(scenes).split("train").examples
    data = Dataset(tuple(replace(x, captions=captions_of(n)) for n, x in enumerate(examples)))
    encoder = load_encoder("patches", 2)
    model = tiny("sat", encoder=encoder.identity)
    model.compile(self_critical=SelfCritical(data))
    return list(batches(extract(data, encoder), model, 2).as_numpy_iterator())


def test_self_critical_batches_of_uneven_captions_have_one_shape(scenes):
    found = self_critical_batches(scenes, lambda n: ("a " * (n + 1),) * (1 + n % 7))
    assert len({tuple(x.shape for x in batch.values()) for batch in found}) == 1
    assert sum(batch["words"].any(axis=1).sum() for batch in found) == 155


def test_one_odd_photo_widens_only_its_own_self_critical_batch(scenes):
    found = self_critical_batches(scenes, lambda n: ("a dog",) if n else ("a " * 299,) * 50)
    shapes = sorted(batch["references"].shape for batch in found)
    assert shapes == [(2, 16, 64)] * 19 + [(2, 50, 300)]


def test_loss_scaling_skips_an_overflow_and_then_trains():
    model, batch = tiny("cosa", "precision=mixed_float16", "cell.dropout=0"), make_batch()
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(0.02), 2.0**30))
    losses = fit(model, batch, 40)["loss"]
    assert losses[0] == losses[1] == losses[2]  # No weight has moved.
    assert losses[-1] < 0.8 * losses[0]
    assert 1 <= float(model.optimizer.dynamic_scale) < 2**30
    assert all(np.isfinite(weights).all() for weights in model.get_weights())


@pytest.mark.full
def test_half_precision_tracks_float32_over_300_steps_on_real_captions(real_data):
    data = Dataset(load_data(real_data / "flickr8k").split("train").examples[:600])
    encoder, vocabulary = load_encoder("patches", 3), Vocabulary.from_captions(data.captions, 20)
    features, curves = extract(data, encoder), {}
    for precision in ("float32", "mixed_bfloat16", "mixed_float16"):
        keras.utils.set_random_seed(0)
        cell = CoSACell(len(vocabulary), 32, k=3, dropout=0.1, dtype=precision)
        model = CaptionModel(cell, vocabulary, encoder.identity)
        model.compile(keras.optimizers.Adam(5e-3))
        steps = {"epochs": 6, "steps_per_epoch": 50, "shuffle": False, "verbose": 0}
        curves[precision] = model.fit(
            batches(features, model, 2, epochs=range(1)), **steps
        ).history["loss"]
    print(curves)
    exact = curves.pop("float32")
    assert exact[-1] < 0.85 * exact[0]
    for curve in curves.values():
        assert curve == pytest.approx(exact, rel=0.01)

"""What holds for every model."""

from functools import partial

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from cosa_keras import (
    Captioner,
    CosaError,
    check_cell,
    export,
    load_encoder,
    load_model,
    save_explanation,
)
from cosa_keras.cells import Cell, Mixture, Readout
from cosa_keras.cells.catalogue import bundled_cells
from cosa_keras.decoding.steering import Steering
from cosa_keras.training.recipes.loading import cell_keys, load_recipe

from helpers import array, compiled, fit, gradients_of, loss_of, make_batch, step_through, tensors
from zoo import RECIPES, tiny, without_dropout


def every_recipe(*quick):
    return [n if n in quick else pytest.param(n, marks=pytest.mark.full) for n in RECIPES]


@pytest.fixture(scope="module", params=every_recipe("cosa"))
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return compiled(tiny(name))


def log_probs(model, batch):
    return array(model(tensors(batch))["log_probs"])


@pytest.mark.parametrize(
    "recipe", every_recipe("cosa", "updown", "sat-hard", "sat-kvsa", "anet", "transformer")
)
def test_every_kind_of_cell_keeps_the_contract(recipe):
    cell = tiny(recipe).cell
    check_cell(type(cell), **{name: getattr(cell, name) for name in cell_keys(type(cell))})


def test_every_bundled_cell_has_a_recipe():
    assert {load_recipe(name).cell["type"] for name in RECIPES} == bundled_cells().keys()


class Plain(Cell):
    """A cell that keeps the contract, but for one `fault`."""

    def __init__(self, vocabulary_size, fault=None, gain=1.0, **kwargs):
        super().__init__(vocabulary_size, 4, **kwargs)
        self.fault, self.gain, self._gain = fault, 1.0 if fault == "forgets" else gain, gain

    def create(self):
        self.classifier = self.linear(self.vocabulary_size, "classifier")
        if self.fault == "idle":
            self.idle = self.add_weight((2, 2))

    def prepare(self, features, mask, seed):
        weights = ops.cast(mask, "float32") + float(self.fault == "attends")
        alpha = weights / ops.sum(weights, axis=1, keepdims=True)
        mean = ops.einsum("br,brw->bw", alpha, features)
        if self.fault == "pads":
            mean = ops.mean(features, axis=1)
        if self.fault == "mixes":
            mean -= ops.mean(mean, axis=0)
        return {"alpha": alpha}, {"mean": mean}

    def predict(self, constants, state, previous, seed):
        x = ops.concatenate([state["mean"], self.embed(previous, seed)], axis=-1)
        if self.fault == "draws" or (self.fault == "unseeded" and seed is not None):
            x += keras.random.normal(ops.shape(x))
        if self.fault == "eager":
            x *= ops.ones_like(x).numpy().max()
        if self.fault == "grows":
            state = {"mean": x}
        return Readout(Mixture.single(self._gain * self.classifier(x)), constants["alpha"], state)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("grows", "must keep its keys, shapes and dtypes"),
        ("attends", "0 elsewhere"),
        ("draws", "draw nothing when `seed` is None"),
        ("pads", "read no padding"),
        ("mixes", "rows to themselves"),
        ("forgets", "saved and loaded whole"),
        ("unseeded", "draw only from `seed`"),
        ("eager", "as a graph"),
        ("idle", "finite gradient. cell/idle"),
    ],
)
def test_the_contract_names_what_a_cell_breaks(fault, message):
    with pytest.raises(CosaError, match=message):
        check_cell(Plain, fault=fault, gain=2.0)


def test_words_and_attention_sum_to_one_and_padding_gets_no_weight(model):
    batch = make_batch(regions=(5, 1, 2))  # Two images have fewer than k regions.
    for readout in step_through(model.cell, batch):
        np.testing.assert_allclose(np.exp(array(readout.words.log_probs())).sum(1), 1, rtol=1e-5)
        alpha = array(readout.attention)
        np.testing.assert_allclose(alpha.sum(1), 1, rtol=1e-5)
        assert not alpha[~batch["mask"][batch["image"]]].any()


def test_teacher_forcing_equals_stepping(model):
    batch = make_batch()
    stepped = np.stack([array(r.words.log_probs()) for r in step_through(model.cell, batch)], 1)
    expected = np.take_along_axis(stepped, batch["words"][..., None], -1)[..., 0]
    np.testing.assert_allclose(log_probs(model, batch), expected * (batch["words"] != 0), atol=1e-5)


def test_more_padding_changes_no_loss_gradient_or_caption(model):
    batch = make_batch()
    mask = np.pad(batch["mask"], ((0, 0), (0, 3)))
    features = np.where(
        mask[..., None], np.pad(batch["features"], ((0, 0), (0, 3), (0, 0))), np.nan
    )
    words, image = np.pad(batch["words"], ((0, 1), (0, 2))), np.pad(batch["image"], (0, 1))
    padded = {"features": features, "mask": mask, "words": words, "image": image}
    assert float(loss_of(model, padded)) == pytest.approx(float(loss_of(model, batch)), rel=1e-5)
    for found, expected in zip(
        gradients_of(model, padded), gradients_of(model, batch), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=2e-5, equal_nan=False)
    plain, more = model.search(batch["features"], batch["mask"]), model.search(features, mask)
    np.testing.assert_array_equal(more.words, plain.words)
    np.testing.assert_allclose(more.log_prob, plain.log_prob, atol=1e-5)


def test_a_caption_does_not_depend_on_its_batch_mates(model):
    batch = make_batch()
    together = model.search(batch["features"], batch["mask"])
    for row, mask in enumerate(batch["mask"]):
        alone = model.search(batch["features"][row][mask][None], mask[mask][None])
        np.testing.assert_array_equal(alone.words[0], together.words[row])
        assert float(alone.log_prob[0]) == pytest.approx(float(together.log_prob[row]), abs=1e-5)


def test_every_weight_gets_a_gradient(model):
    gradients = gradients_of(model, make_batch(), training=True)
    for variable, gradient in zip(model.trainable_variables, gradients, strict=True):
        assert gradient is not None, variable.path
        assert 1e-7 < np.abs(gradient).max() < np.inf, variable.path


def test_fit_lowers_the_loss(name):
    model, batch = compiled(tiny(name, "cell.dropout=0.1")), make_batch()
    before = log_probs(model, batch).sum()
    fit(model, batch, 30)
    assert log_probs(model, batch).sum() > 0.7 * before


@pytest.mark.full
def test_a_step_under_xla_equals_the_plain_one(name):
    # XLA draws other random numbers, so hard attention gets one region to draw.
    batch = make_batch(regions=(1, 1, 1) if name == "sat-hard" else (5, 2, 4))
    plain, xla = (
        fit(compiled(without_dropout(name), jit_compile=jit), batch, 2)["loss"]
        for jit in (False, True)
    )
    assert xla == pytest.approx(plain, rel=1e-3)


def test_a_search_under_xla_equals_the_plain_one(model):
    batch = make_batch()
    inputs = tensors([batch["features"], batch["mask"]])
    found = tf.function(model.search, jit_compile=True, autograph=False)(*inputs)
    expected = model.search(*inputs)
    np.testing.assert_array_equal(found.words, expected.words)
    np.testing.assert_allclose(found.log_prob, expected.log_prob, atol=1e-4)


@pytest.mark.full
def test_a_steered_search_under_xla_equals_the_plain_one():
    model, batch = tiny("cosa"), make_batch()
    rules = Steering.of(model.vocabulary, 6, prefix="a", include="on grass", exclude="dog").rules
    inputs = tensors([batch["features"], batch["mask"]])
    search = partial(model.search, rules=rules)
    found = tf.function(lambda *x: search(*x), jit_compile=True, autograph=False)(*inputs)
    np.testing.assert_array_equal(found.words, search(*inputs).words)


def test_it_reloads_and_exports_with_the_same_captions(name, scenes, tmp_path):
    encoder, photos = load_encoder("patches", 2), sorted((scenes / "images").glob("test-*"))
    model = tiny(name, encoder=encoder.identity)
    expected = Captioner(model).caption(photos)
    model.save(tmp_path / "model.keras")
    reloaded = Captioner(load_model(tmp_path))
    assert reloaded.caption(photos) == expected
    served = tf.saved_model.load(str(export(reloaded, tmp_path)))
    found = served.signatures["serving_default"](tf.constant([p.read_bytes() for p in photos]))
    assert [text.decode() for text in found["caption"].numpy()] == [c.caption for c in expected]
    assert found["log_prob"].numpy() == pytest.approx([c.log_prob for c in expected], abs=1e-4)
    explained = reloaded.explain(photos[0])
    seen = served.signatures["attention"](tf.constant([photos[0].read_bytes()]))["attention"]
    np.testing.assert_allclose(seen[0, : len(explained.words)], explained.attention, atol=1e-4)
    np.testing.assert_allclose(explained.attention.sum(axis=1), 1, atol=1e-5)
    save_explanation(explained, tmp_path / "attention.png")


@pytest.mark.parametrize("precision", ["mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("recipe", every_recipe("cosa"))
def test_half_precision_trains_and_is_kept_by_the_keras_loader(recipe, precision, tmp_path):
    model, batch = compiled(tiny(recipe, f"precision={precision}")), make_batch()
    scaled = isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
    assert scaled == (precision == "mixed_float16")
    before = log_probs(model, batch).sum()
    assert np.isfinite(fit(model, batch, 30)["loss"]).all()
    assert log_probs(model, batch).sum() > before
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    cell = reloaded.cell
    dense = cell.lstm.gates if hasattr(cell, "lstm") else cell.blocks[0].word_query
    assert reloaded.dtype_policy.name == dense.dtype_policy.name == precision
    np.testing.assert_array_equal(log_probs(reloaded, batch), log_probs(model, batch))


@pytest.mark.full
def test_dropout_and_scheduled_sampling_compile_under_xla():
    always = keras.optimizers.schedules.PolynomialDecay(0.5, 1, 0.5)
    model = compiled(tiny("cosa"), jit_compile=True, scheduled_sampling=always, label_smoothing=0.1)
    losses = fit(model, make_batch(), 30)["loss"]
    assert losses[-1] < losses[0]

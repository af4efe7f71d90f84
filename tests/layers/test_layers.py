"""Each public layer on its own, as a part of someone else's model."""

import doctest
import inspect

import keras
import numpy as np
import pytest

from cosa_keras import CosaError, cells, layers

from helpers import array, scramble, tensors
from reference import basics, cosa_net, supportive, weights

WIDTH, HIDDEN, CLASSES = 7, 4, 6
SETTINGS = {
    "AssociationEncoder": {"attention_units": 5, "feed_forward_units": 3},
    "HardAttention": {"attention_units": 5, "seed": 3},
    "HybridAttention": {"vocabulary_size": CLASSES, "k": 3, "threshold": 0.4},
    "KeyValueAttention": {"attention_units": 5},
    "SoftAttention": {"attention_units": 5},
    "StaticDynamicMemory": {"attention_units": 5},
    "SupportiveAttention": {"attention_units": 5, "support_width": 2},
}


@pytest.fixture(params=layers.__all__)
def name(request):
    return request.param


def new(name, /, **changes):
    return getattr(layers, name)(**{**SETTINGS[name], **changes})


def sample(counts=(5, 2, 4), most=5):
    """Regions padded with zeros, and all else that some layer takes."""
    chance = np.random.default_rng(0)
    mask = np.arange(most) < np.array(counts)[:, None]
    regions, alpha = np.zeros((*mask.shape, WIDTH), "float32"), np.zeros(mask.shape, "float32")
    regions[mask] = chance.normal(size=(mask.sum(), WIDTH))
    alpha[mask] = chance.uniform(0.1, 1, mask.sum())
    return {
        "regions": regions,
        "mask": mask,
        "hidden": chance.normal(size=(len(counts), HIDDEN)).astype("float32"),
        "alpha": alpha / alpha.sum(1, keepdims=True),
        "words": chance.integers(0, CLASSES, len(counts)).astype("int32"),
    }


def apply(layer, x, mask=None):
    """The layer's outputs, as a list."""
    if isinstance(layer, layers.AssociationEncoder):
        return [layer(x["regions"], **({} if mask is None else {"mask": mask}))]
    more = [x["alpha"], x["words"]] if isinstance(layer, layers.HybridAttention) else []
    masks = {} if mask is None else {"regions_mask": mask}
    return list(layer(x["regions"], x["hidden"], *more, **masks))


def functional(layer):
    """A model of any batch size and region count, whose mask comes from a `Masking` layer."""
    inputs = {"regions": keras.Input((None, WIDTH), name="regions")}
    if not isinstance(layer, layers.AssociationEncoder):
        inputs["hidden"] = keras.Input((HIDDEN,), name="hidden")
    if isinstance(layer, layers.HybridAttention):
        inputs["alpha"] = keras.Input((None,), name="alpha")
        inputs["words"] = keras.Input((), dtype="int32", name="words")
    masked = {**inputs, "regions": keras.layers.Masking()(inputs["regions"])}
    return scramble(keras.Model(inputs, apply(layer, masked)))


def predict(model, x):
    return keras.tree.flatten(model.predict({key: x[key] for key in model.input}, verbose=0))


def transcribed(layer, m, h, alpha, y):
    """The outputs for one image's real regions `m`, by the papers' equations."""
    match type(layer).__name__:
        case "AssociationEncoder":
            return [supportive.associate(weights.association(layer), m)[0]]
        case "HybridAttention":
            mixed, beta, _ = cosa_net.hybrid(weights.head(layer), m, h, alpha, y, k=3, rho=0.4)
            return [np.log(mixed), beta]
        case "StaticDynamicMemory":
            p = weights.memory(layer)
            alpha = basics.additive(p.read, h, m)
            return [alpha @ m, alpha, cosa_net.write(p, m, h)]
        case "SoftAttention":
            alpha = basics.additive(weights.soft(layer), h, m)
            return [alpha @ m, alpha]
        case "HardAttention":
            alpha = basics.additive(weights.soft(layer), h, m)
            return [m[alpha.argmax()], alpha, np.log(alpha.max())]
    p = weights.key_value(layer)
    alpha = supportive.key_value(p, h, m)
    rebuilt = [basics.feed_forward(p.f_r, alpha @ m)] if hasattr(p, "f_r") else []
    return [alpha @ m, alpha, *rebuilt]


@pytest.mark.parametrize(("counts", "most"), [((5, 2, 4), 5), ((1, 9), 12)])
def test_in_a_functional_model_it_follows_its_equations_and_ignores_padding(name, counts, most):
    layer, x = new(name), sample(counts, most)
    outputs = predict(functional(layer), x)
    for row, count in enumerate(counts):
        real = (x["regions"][row, :count], x["hidden"][row], x["alpha"][row, :count])
        for found, expected in zip(
            outputs, transcribed(layer, *real, x["words"][row]), strict=True
        ):
            spare = [(0, a - b) for a, b in zip(found[row].shape, expected.shape, strict=True)]
            expected = np.pad(expected, spare) if spare else expected
            np.testing.assert_allclose(found[row], expected, atol=2e-5)


def test_a_given_mask_hides_whatever_the_padding_holds(name):
    layer, x = new(name), sample()
    expected = predict(functional(layer), x)
    x["regions"][~x["mask"]] = np.nan
    for found, clean in zip(apply(layer, tensors(x), tensors(x["mask"])), expected, strict=True):
        np.testing.assert_allclose(array(found), clean, atol=1e-5)


def test_its_config_holds_every_argument(name):
    config = new(name).get_config()
    assert SETTINGS[name].items() <= config.items()
    assert getattr(layers, name).from_config(config).get_config() == config


@pytest.mark.parametrize("policy", ["float32", "mixed_float16", "mixed_bfloat16"])
def test_it_is_saved_with_its_precision_and_loads_in_safe_mode(name, policy, tmp_path):
    model, x = functional(new(name, dtype=policy, name="it")), sample()
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    assert reloaded.get_layer("it").dtype_policy.name == policy
    exact = predict(functional(new(name)), x)
    for found, saved, near in zip(predict(reloaded, x), predict(model, x), exact, strict=True):
        assert found.dtype == "float32"
        np.testing.assert_array_equal(found, saved)
        np.testing.assert_allclose(found, near, atol=0.1)


@pytest.mark.parametrize(("policy", "given"), [("float32", "float64"), ("bfloat16", "float32")])
def test_inputs_of_another_float_type_are_taken(name, policy, given):
    x = {key: a.astype(given) if a.dtype == "float32" else a for key, a in sample().items()}
    outputs = apply(new(name, dtype=policy), tensors(x))
    assert {str(array(output).dtype) for output in outputs} == {"float32"}


def test_a_frozen_layer_has_no_trainable_weight_until_it_is_thawed(name, tmp_path):
    functional(new(name, trainable=False, name="it")).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert model.trainable_weights == []
    model.get_layer("it").trainable = True
    assert len(model.trainable_weights) == len(model.weights) > 0


def test_the_association_encoder_runs_over_time():
    layer, regions = new("AssociationEncoder"), sample()["regions"]
    frames = keras.layers.TimeDistributed(layer)(regions[None])
    np.testing.assert_allclose(array(frames)[0], array(layer(regions)), atol=1e-5)


def test_the_association_encoder_passes_its_mask_on():
    regions, x = keras.Input((None, WIDTH)), sample()
    encoded = new("AssociationEncoder")(keras.layers.Masking()(regions))
    model = scramble(
        keras.Model(regions, [encoded, keras.layers.GlobalAveragePooling1D()(encoded)])
    )
    each, mean = model.predict(x["regions"], verbose=0)
    np.testing.assert_allclose(mean[1], each[1, :2].mean(0), atol=1e-5)


def test_a_word_past_the_vocabulary_is_not_read_from_another_row():
    layer = layers.HybridAttention(vocabulary_size=4, k=2)
    regions, hidden, alpha = np.ones((2, 2, 3), "f"), np.ones((2, 3), "f"), np.full((2, 2), 0.5)
    if keras.backend.backend() != "tensorflow":
        pytest.skip("JAX checks no index")
    with pytest.raises(Exception, match=r"4 is not in \[0, 4\)"):
        layer(regions, hidden, alpha, words=np.array([4, 1]))


def test_the_memory_is_carried_from_call_to_call():
    layer, x = new("StaticDynamicMemory"), sample((5,))
    layer(x["regions"], x["hidden"])
    p, m_s, h = weights.memory(scramble(layer)), x["regions"][0], x["hidden"][0]
    m_d, memory = m_s, None
    for _ in range(3):
        context, _, memory = layer(x["regions"], x["hidden"], memory)
        np.testing.assert_allclose(array(context)[0], basics.additive(p.read, h, m_d) @ m_s, 1e-4)
        m_d = cosa_net.write(p, m_d, h)


def test_a_support_adds_its_loss_to_the_models():
    layer, x = new("SupportiveAttention"), sample((5, 5))
    inputs = [keras.Input((None, WIDTH)), keras.Input((HIDDEN,)), keras.Input((2,))]
    model = scramble(keras.Model(inputs, layer(*inputs)[0]))
    model.compile("sgd", loss=lambda truth, context: 0 * context)
    support, p = np.float32([[1, 2], [-1, 0]]), weights.key_value(layer)
    expected = [
        supportive.support_error(p, z, supportive.key_value(p, h, m) @ m)
        for m, h, z in zip(x["regions"], x["hidden"], support, strict=True)
    ]
    loss = model.train_on_batch([x["regions"], x["hidden"], support], support)
    assert loss == pytest.approx(np.mean(expected), rel=1e-4)


def test_hard_attention_draws_by_alpha_in_training():
    layer, x = new("HardAttention"), sample((3,))
    many = [x[key].repeat(4000, axis=0) for key in ("regions", "hidden", "mask")]
    context, alpha, log_prob = map(array, layer(*tensors(many), training=True))
    drawn = np.abs(context[:, None] - x["regions"]).sum(-1).argmin(1)
    np.testing.assert_allclose(np.bincount(drawn, minlength=5) / 4000, alpha[0], atol=0.03)
    np.testing.assert_allclose(np.exp(log_prob), alpha[0][drawn], rtol=1e-5)


@pytest.mark.parametrize("thing", [*(getattr(layers, n) for n in layers.__all__), cells.RNNAdapter])
def test_the_docstrings_example_runs(thing):
    module = inspect.getmodule(thing)
    (example,) = doctest.DocTestFinder(recurse=False).find(thing, globs=vars(module).copy())
    result = doctest.DocTestRunner().run(example)
    assert (result.failed, result.attempted > 2) == (0, True)


def test_a_wrong_shape_is_named(name):
    layer, x = new(name), tensors(sample())
    with pytest.raises(CosaError, match=r"`regions` must have shape \[batch, regions, width\]"):
        apply(layer, {**x, "regions": x["regions"][0]})
    apply(layer, x)
    with pytest.raises(CosaError, match=r"width=7\]. Received: shape \(3, 5, 6\)"):
        apply(layer, {**x, "regions": x["regions"][..., :6]})
    with pytest.raises(CosaError, match=r"mask` must have shape \[batch=3, regions=5\]"):
        apply(layer, x, x["mask"][:, :4])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: layers.SoftAttention(0), "`attention_units` .* at least 1. .*=0"),
        (lambda: layers.HybridAttention(9, k=2.5), "`k` must be a whole number.*k=2.5"),
        (lambda: layers.HybridAttention(9, threshold=-1), "`threshold` .*threshold=-1"),
        (lambda: layers.AssociationEncoder(residual="no"), "True or False.*residual='no'"),
        (lambda: cells.CoSACell(9, hybrid=False), "`refine` needs hybrid attention"),
        (lambda: cells.SATCell(9, dropout=1), "`dropout` .* below 1.*dropout=1"),
    ],
)
def test_a_wrong_setting_is_named(make, message):
    with pytest.raises(CosaError, match=message):
        make()

"""A Keras network of the user's as the encoder."""

import sys
from types import ModuleType

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import cosa_keras
from cosa_keras import Captioner, CosaError, Encoder, export, extract, load_data, load_encoder
from cosa_keras.encoders.pretrained import encoder_for

from checkpoints import PHOTO, encode
from commands import TINY, cosa, history, json_lines, mistake, python, train
from places import blocks
from zoo import tiny

(EXAMPLE,) = blocks("docs/features.md", "python")


def network(size=16, activation="relu", seed=0):
    layers = keras.layers
    seeded = keras.initializers.GlorotUniform(seed)
    convolution = layers.Conv2D(
        6, 8, size // 4, "same", activation=activation, kernel_initializer=seeded
    )
    return keras.Sequential(
        [
            keras.Input((size, size, 3)),
            convolution,
            layers.BatchNormalization(),
            layers.Dropout(0.5),
        ]
    )


def wrapped(model=None, **changes):
    settings = {"name": "tiny", "size": 16, "preprocess": lambda pixels: pixels / 255, "grid": 2}
    return Encoder(model or network(), **settings | changes)


def of(function, **settings):
    return Encoder(keras.layers.Identity(), name="plain", size=4, preprocess=function, **settings)


@pytest.fixture
def mine(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
    return module


@pytest.mark.parametrize(
    ("shape", "grid", "kind"),
    [
        ((4, 4, 3), 2, "pooled"),
        ((16, 3), 2, "pooled"),
        ((16, 3), None, "loose"),
        ((8, 6), 2, "loose"),
        ((48,), 4, "one"),
    ],
)
def test_a_map_a_sequence_and_a_vector_become_regions(shape, grid, kind, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 4, 3), "uint8")
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    encoder = of(lambda x: tf.reshape(x, (-1, *shape)), grid=grid)
    side, expected, last_box = {
        "pooled": (2, pixels.reshape(2, 2, 2, 2, 3).mean((1, 3)).reshape(4, 3), [0.5, 0.5, 1, 1]),
        "loose": (0, pixels.reshape(shape), [0, 0, 1, 1]),
        "one": (1, pixels.reshape(1, 48), [0, 0, 1, 1]),
    }[kind]
    (found,) = encoder.regions_of([tmp_path / "photo.png"])
    np.testing.assert_allclose(found.features, expected, rtol=1e-3)
    assert found.boxes[-1].tolist() == last_box
    assert (encoder.identity.grid, encoder.identity.width) == (side, expected.shape[1])


def test_the_identity_follows_weights_layers_and_preprocessing_but_not_layer_names():
    assert wrapped().identity == wrapped().identity
    table = tf.constant(np.ones((16, 16, 3), "float32"))
    encoders = [
        wrapped(),
        wrapped(network(seed=1)),
        wrapped(network(activation="tanh")),
        wrapped(grid=3),
        wrapped(preprocess=lambda pixels: pixels / 256),
        wrapped(preprocess=lambda pixels: 255 / pixels),
        wrapped(preprocess=lambda pixels: pixels[..., ::-1] / 255),
        *(wrapped(preprocess=lambda pixels, t=t: pixels * t) for t in (table, table * 2)),
        *(wrapped(preprocess=tf.function(lambda x, n=n: x / n, autograph=False)) for n in (2, 3)),
    ]
    assert len({encoder.identity.slug for encoder in encoders}) == len(encoders)


def test_weights_that_change_after_wrapping_get_new_features(scenes, tmp_path):
    data, encoder = load_data(scenes).split("test"), wrapped()

    def first():
        found = extract(data, encoder, cache=tmp_path)
        return found.store.features(next(iter(found.keys.values())))

    before = first()
    encoder.network.layers[1].moving_mean.assign(-np.ones(6))
    np.testing.assert_allclose(first(), before + 1, atol=0.005)


def test_the_documented_encoder_trains_and_captions(scenes, photos, mine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network(64).save("tiny.keras")
    exec(EXAMPLE, vars(mine))
    train(scenes, "run", "epochs=1", "grid=2", flags=("--encoder", "mine.encoder"))
    (said,) = json_lines(cosa("caption", photos[0], "--model", "run", "--json").stdout)
    captioner = Captioner("run")
    assert captioner.model.encoder.grid == 2
    assert captioner.caption(photos[0])[0].caption == said["caption"]

    del mine.encoder
    message = mistake("caption", photos[0], "--model", "run")
    assert "tiny" in message
    assert "--import MODULE" in message


@pytest.mark.full
def test_the_identity_is_the_same_in_a_process_that_is_set_up_otherwise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inner = keras.applications.MobileNetV3Small((64, 64, 3), include_top=False, weights=None)
    keras.Sequential([keras.Input((64, 64, 3)), inner, keras.layers.Conv2D(4, 1, groups=2)]).save(
        "tiny.keras"
    )
    exec(EXAMPLE, names := {})
    threads = "import tensorflow as tf; tf.config.threading.set_intra_op_parallelism_threads(3)\n"
    slug = python(f"{threads}{EXAMPLE}print(encoder.identity.slug)")
    assert slug.strip() == names["encoder"].identity.slug


def test_an_export_holds_the_network_once_and_captions_alike(photos, tmp_path):
    encoder = Encoder(
        keras.Sequential([network(), keras.layers.Reshape((-1, 6))]), name="a", size=16
    )
    captioner = Captioner(tiny("sat", encoder=encoder.identity), encoder)
    version = export(captioner, tmp_path)
    stored = [shape for _, shape in tf.train.list_variables(str(version / "variables/variables"))]
    assert stored.count([8, 8, 3, 6]) == 1
    loaded = tf.saved_model.load(str(version))
    served = loaded.signatures["serving_default"](tf.constant([p.read_bytes() for p in photos]))
    expected = captioner.caption(photos)
    assert [x.decode() for x in served["caption"].numpy()] == [x.caption for x in expected]
    np.testing.assert_allclose(served["log_prob"], [x.log_prob for x in expected], rtol=1e-3)


def test_a_subclass_is_found_by_its_address_or_by_a_models_identity(mine):
    class Twice(Encoder):
        def __init__(self):
            super().__init__(name="resnet18", size=16)  # One of our names is still the user's.
            self.first, self.second = network(), network(seed=1)

        def encode(self, pixels):
            return keras.ops.concatenate([self.first(pixels), self.second(pixels)], -1)

    class Broken(Encoder):
        def __init__(self):
            raise OSError("no weights")

    mine.Broken, mine.Twice = Broken, Twice
    encoder = load_encoder("mine.Twice", 3)
    assert encode(encoder).shape == (9, 12)
    assert len(encoder.load_variables()) == 2 * 6
    np.testing.assert_array_equal(encode(encoder_for(encoder.identity)), encode(encoder))


def test_a_subclass_may_override_the_preprocessing_alone():
    class Scaled(Encoder):
        def preprocess(self, pixels):
            return pixels / 255

    assert Scaled(network(), name="tiny", size=16, grid=2).identity == wrapped().identity


def test_an_encoders_own_grid_outranks_the_recipes(mine):
    mine.encoder = wrapped(grid=2)
    assert load_encoder("mine.encoder", 3).identity == mine.encoder.identity


def test_an_encoder_with_other_weights_is_named_and_refused(mine):
    mine.encoder = wrapped(network(seed=1))
    with pytest.raises(CosaError, match=r"mine\.encoder is tiny .*Random weights"):
        encoder_for(wrapped().identity)
    with pytest.raises(CosaError, match="can't stand in"):
        encoder_for(wrapped().identity, "mine.encoder")


def test_looking_for_an_encoder_imports_and_calls_nothing_else(mine, tmp_path, monkeypatch):
    (tmp_path / "unasked.py").write_text("encoder = None")
    monkeypatch.syspath_prepend(tmp_path)
    calls, identity = [], wrapped().identity
    mine.make, mine.Needy = lambda: calls.append("make"), Encoder
    mine.__getattr__ = calls.append
    for address in ("mine.make", "mine.lazy", "mine.Needy"):
        with pytest.raises(CosaError, match="neither an Encoder nor a subclass"):
            load_encoder(address)
    with pytest.raises(CosaError, match="--import MODULE"):
        load_encoder("unasked.encoder")
    before = set(sys.modules)
    with pytest.raises(CosaError, match="--import MODULE"):
        encoder_for(identity)
    assert set(sys.modules) == before
    assert "unasked" not in before
    assert not calls


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: of(lambda x: x.numpy()), "can't be traced"),
        (lambda: wrapped(grid=5), "from 1 to 4 for tiny"),
        (lambda: wrapped(grid=0), "`grid` must be a whole number"),
        (lambda: wrapped(name="../tiny"), "`name` must be letters"),
        (lambda: Encoder(name="empty", size=4), "override `encode`"),
        (lambda: of(lambda x: {"a": x, "b": x}), "must give one tensor"),
        (lambda: of(lambda x: tf.reduce_mean(x, (0, 1))), "must give .batch"),
        (lambda: of(lambda x: tf.tile(tf.reshape(x, (-1, 48, 1)), (1, 30, 1))), "1440 regions"),
        (lambda: of(lambda x: x + tf.random.normal(())), "Random"),
        (lambda: of(lambda x: tf.numpy_function(np.sqrt, [x], tf.float32)), "PyFunc"),
        (lambda: of(lambda x: x * 1e6), "too large for float16"),
    ],
)
def test_an_encoder_that_cannot_work_says_why(make, said):
    def use():
        encoder = make()
        return encoder.identity, encode(encoder, PHOTO)

    with pytest.raises(CosaError, match=said):
        use()


@pytest.mark.full
def test_it_serves_a_run_from_python_that_resumes_and_is_tuned(scenes, photos, tmp_path):
    network = keras.Sequential([keras.Input((16, 16, 3)), keras.layers.Conv2D(5, 8, strides=8)])
    encoder = Encoder(network, name="small", size=16, preprocess=lambda pixels: pixels / 255)
    for epochs in (1, 2):
        changes = [*TINY, f"epochs={epochs}"]
        cosa_keras.train("demo", scenes, tmp_path / "run", settings=changes, encoder=encoder)
    assert len(history(tmp_path / "run")["history"]) == 2
    tuning = {"settings": ["epochs=1"], "start": tmp_path / "run", "encoder": encoder}
    file = cosa_keras.train("fine-tune", scenes, tmp_path / "tuned", **tuning)
    assert Captioner(file, encoder).caption(photos[0])[0].error is None

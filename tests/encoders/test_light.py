"""Pretrained encoders in int8, and the stores that they fill."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from cosa_keras import Captioner, CosaError, Encoder, extract, load_data, load_encoder
from cosa_keras.annotations.dataset import Dataset
from cosa_keras.encoders import conversion, light
from cosa_keras.encoders.graphs import of_map
from cosa_keras.litert.converter import UnconvertibleError
from cosa_keras.photos.reading import read_photo
from cosa_keras.photos.resizing import read_square

from checkpoints import PHOTO, SIGLIP, distance, encode, save
from commands import cosa, python, train
from zoo import tiny


@pytest.fixture
def marked(tmp_path, monkeypatch):
    """A pretrained encoder, whose features on LiteRT are all 8. Gives its folder."""

    def program(signature, pixels):
        features, mask = np.full((1, 4, 16), 8.0), np.ones((1, 4), bool)
        return {"features": features, "mask": mask, "boxes": np.zeros((1, 4, 4))}

    monkeypatch.setattr(light, "on_litert", lambda encoder: light.LightEncoder(encoder, program))
    return save(tmp_path / "tower", SIGLIP)


def in_int8(found):
    return (found.read(found.data.examples)[0] == 8).all(axis=(1, 2)).tolist()


def test_float32_never_reads_int8_features_and_the_default_reads_either(marked, scenes, tmp_path):
    encoder, examples = load_encoder(marked, 2), load_data(scenes).examples

    def kinds(count, **flag):
        return in_int8(extract(Dataset(examples[:count]), encoder, cache=tmp_path, **flag))

    assert kinds(1, float32=True) == [False]
    assert kinds(2) == [False, True]
    assert kinds(3, float32=True) == [False, False, False]
    assert kinds(3) == [False, True, False]
    exact = Captioner(tiny("sat", encoder=encoder.identity), encoder, float32=True)
    with pytest.raises(CosaError, match="made in int8"):
        exact.caption_features(extract(Dataset(examples[:2]), encoder, cache=tmp_path))
    made = sorted(x.name.split("-")[0] for x in tmp_path.glob("siglip*/*.safetensors"))
    assert made == ["int8", "shard", "shard"]


@pytest.mark.full
def test_a_run_that_began_in_float32_resumes_in_it(marked, scenes, tmp_path):
    cache, run = tmp_path / "cache", tmp_path / "run"
    flags = ("--encoder", marked, "--cache", cache)
    train(scenes, run, "epochs=1", "grid=2", flags=(*flags, "--float32"))
    shutil.rmtree(cache)
    train(scenes, run, "epochs=1", "grid=2", flags=flags)
    assert [x.name[:5] for x in cache.glob("*/*.safetensors")] == ["shard"]
    cosa("evaluate", run, "--data", scenes, "--cache", cache)
    assert len(list(cache.glob("*/int8-*"))) == 1


def test_with_a_gpu_the_encoder_stays_on_tensorflow(marked, monkeypatch):
    encoder = load_encoder(marked, 2)
    assert light.fastest(encoder, float32=False) is not encoder
    monkeypatch.setattr(light, "gpu_at_hand", lambda: True)
    assert light.fastest(encoder, float32=False) is encoder


@pytest.mark.parametrize(
    ("rows", "columns", "grid"), [(14, 14, 4), (7, 9, 3), (16, 16, 1), (5, 5, 4)]
)
def test_a_map_is_averaged_as_tensorflow_resizes_by_area(rows, columns, grid):
    maps = np.random.default_rng(0).normal(size=(2, rows, columns, 3)).astype("float32")
    expected = tf.image.resize(maps, (grid, grid), "area").numpy().reshape(2, -1, 3)
    np.testing.assert_allclose(of_map(maps, maps.shape[1:], grid)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "size", "mean", "most"),
    [
        ("a.jpg", (640, 480), 0.01, 1),
        ("a.png", (90, 1700), 0.01, 1),
        ("a.jpg", (3000, 2000), 0.6, 12),
        ("a.png", (2001, 1900), 0.6, 12),
    ],
)
def test_a_photo_is_resized_as_on_tensorflow(tmp_path, name, size, mean, most):
    (exif := Image.Exif())[0x0112] = 6
    Image.open(PHOTO).resize(size).save(path := tmp_path / name, exif=exif)
    expected = load_encoder("patches", 28).resize(read_photo(path)).numpy()
    differences = np.abs(read_square(path, 224) - expected)
    assert differences.mean() < mean
    assert differences.max() <= most


@pytest.mark.full
def test_an_encoder_that_strays_in_int8_is_refused():
    kernel = np.random.default_rng(0).normal(size=(768, 64)).astype("float32")
    kernel[:2] = [[1e4], [-1e4]]  # They cancel out, but leave the others no levels.

    def network(pixels, training):
        flat = tf.reshape(pixels, (-1, 768))
        return tf.concat([flat[:, :1], flat[:, :-1]], axis=1) @ kernel

    encoder = Encoder(network, name="spiky", size=16)
    assert conversion.converted_encoder(encoder, int8=False)
    with pytest.raises(UnconvertibleError, match="in int8 its features stray"):
        conversion.converted_encoder(encoder, int8=True)


@pytest.mark.full
@pytest.mark.parametrize("name", ["siglip2-pooled", "resnet18"])
def test_extract_runs_a_real_encoder_in_int8_with_no_tensorflow(name, tmp_path):
    (tmp_path / "captions.json").write_text(json.dumps({str(PHOTO): "an astronaut"}))
    code = f"""
import sys, cosa_keras as cosa
cosa.extract(cosa.load_data(sys.argv[1]), cosa.load_encoder("{name}"), cache=sys.argv[2])
assert "tensorflow" not in sys.modules
"""
    python(code, tmp_path / "captions.json", tmp_path / "cache")
    found = extract(
        load_data(tmp_path / "captions.json"), load_encoder(name), cache=tmp_path / "cache"
    )
    features = found.read(found.data.examples)[0][0].astype("float32")
    assert 0.001 < distance(features, encode(load_encoder(name))) < 0.15

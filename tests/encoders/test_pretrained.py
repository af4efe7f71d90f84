"""The pretrained encoders. support/data/README.md says where the expected features are from."""

import shutil

import keras
import numpy as np
import pytest
from PIL import Image

from cosa_keras import Captioner, load_encoder
from cosa_keras.encoders.backbones import BACKBONES

from checkpoints import DATA, PHOTO, distance, encode
from zoo import tiny


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "side"),
    [
        *(("siglip-base", 14), ("siglip-pooled", 14), ("siglip2-base", 14), ("siglip2-pooled", 14)),
        *(("dinov2-small", 16), ("resnet50", 7), ("resnet18", 7)),
    ],
)
def test_features_agree_with_the_reference_implementation(name, side, tmp_path):
    # The same pixels on both sides: the networks magnify the resizes' rounding to several percent.
    Image.open(PHOTO).resize((224, 224), Image.Resampling.BICUBIC).save(tmp_path / "photo.png")
    features = encode(load_encoder(name, side), tmp_path / "photo.png")
    expected = np.load(DATA / "astronaut_features.npz")[name].astype("float32")
    found = features[:, :: features.shape[1] // 32]
    print(f"{name}: relative distance {distance(found, expected):.4f}")
    assert distance(found, expected) < 0.002


@pytest.mark.full
def test_detr_finds_the_regions_that_transformers_finds(tmp_path):
    Image.open(PHOTO).resize((512, 512), Image.Resampling.BICUBIC).save(tmp_path / "photo.png")
    (found,) = load_encoder("detr").regions_of([tmp_path / "photo.png"])
    expected = np.load(DATA / "astronaut_detr.npz")
    count = max(10, np.sum(expected["scores"] > 0.2))
    likeliest = np.argsort(-expected["scores"])[:count]
    assert found.features.shape == (count, 256)
    assert distance(found.features[:, ::8].astype(float), expected["states"][likeliest]) < 0.002
    np.testing.assert_allclose(found.boxes, expected["boxes"][likeliest].clip(0, 1), atol=1e-3)


@pytest.mark.parametrize(
    "slug",
    [
        "patches-grid4-bcc4b131c0e9",
        *(
            pytest.param(slug, marks=pytest.mark.full)
            for slug in (
                *("siglip-base-grid4-3fb5760a0fb3", "siglip-pooled-grid4-f9db19564bd1"),
                "siglip2-base-grid4-5b5e42a3be04",
                *("resnet50-grid4-badb441aab2d", "resnet18-grid4-6fc131bc871f"),
                *("dinov2-small-grid4-a1e8277ed92b", "detr-grid0-c5f50d1adbb8"),
            )
        ),
    ],
)
def test_named_encoders_keep_the_identity_that_stores_and_models_hold(slug):
    assert load_encoder(slug.partition("-grid")[0]).identity.slug == slug


def test_the_resize_agrees_with_that_of_the_reference_implementations():
    expected = np.array(Image.open(PHOTO).resize((224, 224), Image.Resampling.BICUBIC), int)
    errors = np.abs(
        load_encoder("patches", 28).resize(np.array(Image.open(PHOTO))).numpy() - expected
    )
    assert np.mean(errors <= 1) > 0.995


@pytest.mark.full
def test_a_local_copy_stands_in_for_the_download_and_is_pooled_by_area(tmp_path):
    shutil.copytree(BACKBONES["resnet18"].source.download(), tmp_path / "copy")
    local = load_encoder(tmp_path / "copy", grid=1)
    assert local.identity == load_encoder("resnet18", grid=1).identity
    mean = encode(load_encoder("resnet18", grid=7)).mean(axis=0, keepdims=True)
    assert distance(encode(local), mean) < 0.002

    model = tiny("cosa", encoder=local.identity)
    before = Captioner(model, float32=True).caption(PHOTO)
    shutil.rmtree(tmp_path / "copy")
    assert Captioner(model, float32=True).caption(PHOTO) == before


@pytest.mark.full
def test_vgg19_with_random_weights_agrees_with_keras_applications(tmp_path):
    keras.utils.set_random_seed(0)
    network = keras.applications.VGG19(include_top=False, weights=None)
    for layer in network.layers[1:]:  # He's scale keeps the features within float16.
        for kernel in layer.weights[:1]:
            kernel.assign(keras.initializers.HeNormal()(kernel.shape))
    network.save(tmp_path / "vgg19_weights_tf_dim_ordering_tf_kernels_notop.h5")
    photo = Image.open(PHOTO).resize((224, 224))
    photo.save(tmp_path / "photo.png")
    pixels = keras.applications.vgg19.preprocess_input(np.array(photo, "float32")[None])
    expected = keras.Model(network.input, network.get_layer("block5_conv4").output)(pixels)
    found = encode(load_encoder(tmp_path, grid=14), tmp_path / "photo.png")
    assert found.shape == (196, 512)
    assert distance(found, np.reshape(expected, (196, 512))) < 0.002

"""A folder is known by its config and weights. support/data/README.md is about the figures."""

import hashlib
import json
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

from cosa_keras import Captioner, CosaError, EncoderIdentity, load_encoder
from cosa_keras.encoders.pretrained import encoder_for

from checkpoints import (
    DINOV2,
    PHOTO,
    SIGLIP,
    SIGLIP2,
    TINY,
    distance,
    encode,
    save,
    save_hollow,
    shapes_of,
    weights_of,
)
from places import DATA
from zoo import tiny

# Of SigLIP base's tensors, those that tell its sizes.
BASE = {
    "vision_model.embeddings.patch_embedding.weight": (768, 3, 16, 16),
    "vision_model.embeddings.position_embedding.weight": (196, 768),
    **{f"vision_model.encoder.layers.{n}.self_attn.q_proj.weight": (768, 768) for n in range(12)},
    **{f"vision_model.encoder.layers.{n}.mlp.fc1.weight": (3072, 768) for n in range(12)},
}
RESNET = "model.backbone.conv_encoder.model"
DETR = {
    f"{RESNET}.conv1.weight": (64, 3, 7, 7),
    **{f"{RESNET}.layer3.{n}.conv2.weight": (256, 256, 3, 3) for n in range(6)},
    "model.query_position_embeddings.weight": (100, 256),
    **{
        f"model.{half}.layers.{n}.self_attn.q_proj.weight": (256, 256)
        for half in ("encoder", "decoder")
        for n in range(6)
    },
}
RESNET18 = {
    "conv1.weight": (64, 3, 7, 7),
    **{f"layer3.{n}.conv2.weight": (256, 256, 3, 3) for n in range(2)},
}


def digest(folder):
    return hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()


def square(folder, size):
    Image.open(PHOTO).resize((size, size), Image.Resampling.BICUBIC).save(folder / "photo.png")
    return folder / "photo.png"


def error_of(folder, name):
    """How far the folder's features are from those that `transformers` gives for TINY[name]."""
    expected = np.load(DATA / "astronaut_tiny.npz")[name].astype("float32")
    encoder = load_encoder(folder, round(len(expected) ** 0.5))
    return distance(encode(encoder, square(folder, TINY[name][1])), expected)


@pytest.mark.parametrize("name", TINY)
def test_other_sizes_and_variants_agree_with_transformers(name, tmp_path):
    assert error_of(save(tmp_path, TINY[name][0]), name) < 0.002


@pytest.mark.parametrize(
    ("name", "dtype", "prefix"), [("siglip", ml_dtypes.bfloat16, ""), ("dinov2", "f2", "dinov2.")]
)
def test_shards_of_half_precision_are_read(name, dtype, prefix, tmp_path):
    config = TINY[name][0]
    weights = {prefix + key: array.astype(dtype) for key, array in weights_of(config).items()}
    assert error_of(save(tmp_path, config, weights, shards=3), name) < 0.02
    before = load_encoder(tmp_path).identity
    save(tmp_path, config, weights | {list(weights)[2]: 2 * list(weights.values())[2]}, shards=3)
    assert load_encoder(tmp_path).identity != before


def test_a_missing_shard_or_one_outside_the_folder_is_named(tmp_path):
    (save(tmp_path, SIGLIP, shards=2) / "model-00002-of-00002.safetensors").unlink()
    with pytest.raises(CosaError, match="lacks model-00002-of-00002"):
        load_encoder(tmp_path)
    index = {"weight_map": {"x": "../model.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(CosaError, match="does not list the weight files beside it"):
        load_encoder(tmp_path)


def test_siglip_2_is_told_from_siglip_by_its_config_or_its_weights(tmp_path):
    words = {"text_model.embeddings.token_embedding.weight": (256_000, 1)}
    for text, shapes, name in (
        ({"vocab_size": 32_000}, BASE, "siglip-base"),
        ({"vocab_size": 256_000}, BASE, "siglip2-base"),
        ({}, BASE | words, "siglip2-base"),
    ):
        save_hollow(tmp_path, {"model_type": "siglip", "text_config": text}, shapes)
        expected = EncoderIdentity(name, digest(tmp_path), "bicubic-224", 4, 768)
        assert load_encoder(tmp_path).identity == expected


@pytest.mark.parametrize(
    ("preferred", "name", "width"),
    [("siglip2-pooled", "siglip2-pooled", 1536), ("siglip-pooled", "siglip2-base", 768)],
)
def test_a_folder_is_pooled_only_for_its_own_generation(preferred, name, width, tmp_path):
    save_hollow(tmp_path, {"model_type": "siglip", "text_config": {"vocab_size": 256_000}}, BASE)
    expected = EncoderIdentity(name, digest(tmp_path), "bicubic-224", 4, width)
    assert load_encoder(tmp_path, preferred=preferred).identity == expected


@pytest.mark.parametrize(("name", "width"), [("siglip-base", 768), ("siglip-pooled", 1536)])
@pytest.mark.parametrize("words", [32_000, 256_000])
def test_a_stored_siglip_base_is_found_by_the_hash_of_its_weights(name, width, words, tmp_path):
    save_hollow(tmp_path, {"model_type": "siglip", "text_config": {"vocab_size": words}}, BASE)
    stored = EncoderIdentity(name, digest(tmp_path), "bicubic-224", 4, width)
    assert Captioner(tiny("cosa", encoder=stored), tmp_path).encoder.identity.slug == stored.slug
    with pytest.raises(CosaError, match="can't stand in for each other"):
        encoder_for(replace(stored, revision="0" * 64), tmp_path)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"model_type": "detr", "dilation": True}, "dilation = True"),
        ({"model_type": "detr", "backbone_config": {"output_stride": 16}}, "output_stride = 16"),
        ({"model_type": "detr", "backbone": "resnet101"}, "resnet101"),
        ({"model_type": "detr", "position_embedding_type": "learned"}, "learned"),
        ({"model_type": "detr", "num_queries": 300}, "num_queries = 300"),
        ({"model_type": "detr", "decoder_attention_heads": 4}, "heads = 4"),
        ({"model_type": "detr", "architectures": ["DetrForSegmentation"]}, "Segmentation"),
        ({"model_type": "conditional_detr"}, "conditional_detr"),
        ({"model_type": "dinov2", "hidden_size": 384, "hidden_act": "relu"}, "relu"),
        ({"model_type": "dinov2", "hidden_size": 384, "layer_norm_eps": 0.1}, "layer_norm_eps"),
        ({"model_type": "dinov2", "hidden_size": "wide"}, "hidden_size"),
        ({"model_type": "dinov2", "hidden_size": 100}, "heads"),
        ({"model_type": "siglip", "vision_config": {"hidden_act": "quick_gelu"}}, "quick_gelu"),
        ({"model_type": "siglip2"}, "NaFlex"),
        ({"model_type": "clip"}, "clip"),
        ({"architecture": "resnet50d"}, "resnet50d"),
        ({"architecture": "resnet18", "model_args": {"act_layer": "silu"}}, "silu"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(config, said, tmp_path):
    with pytest.raises(CosaError, match=said):
        load_encoder(save_hollow(tmp_path, config, DETR))


@pytest.mark.parametrize(
    ("config", "shapes", "change"),
    [
        ({"model_type": "detr"}, DETR, {f"{RESNET}.layer3.22.conv2.weight": (256, 256, 3, 3)}),
        ({"model_type": "detr"}, DETR, {"model.query_position_embeddings.weight": (50, 256)}),
        ({"model_type": "detr"}, DETR, {"x.position_embedding.row_embeddings.weight": (50, 128)}),
        ({"architecture": "resnet18"}, RESNET18, {"layer3.2.conv2.weight": (256, 256, 3, 3)}),
        (DINOV2, shapes_of(DINOV2), {"embeddings.register_tokens": (1, 4, 16)}),
        (SIGLIP, shapes_of(SIGLIP), {"vision_model.encoder.layers.2.mlp.fc1.weight": (24, 16)}),
    ],
)
def test_weights_of_another_variant_than_the_config_are_refused(config, shapes, change, tmp_path):
    assert load_encoder(save_hollow(tmp_path, config, shapes)).identity.revision == digest(tmp_path)
    with pytest.raises(CosaError, match="does not hold the weights of a supported"):
        load_encoder(save_hollow(tmp_path, config, shapes | change))


def test_the_same_weights_split_among_other_heads_are_another_encoder(tmp_path):
    two = load_encoder(save(tmp_path, DINOV2)).identity
    assert load_encoder(save(tmp_path, DINOV2 | {"num_attention_heads": 4})).identity != two


@pytest.mark.parametrize(
    ("stated", "scale"),
    [
        ({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}, 0.5),
        ({"image_mean": 127.5, "image_std": 255, "do_rescale": False}, 2),
    ],
)
def test_a_folders_own_mean_and_std_are_applied(stated, scale, tmp_path):
    name, weights = "vision_model.embeddings.patch_embedding.weight", weights_of(SIGLIP)
    usual = load_encoder(save(tmp_path, SIGLIP, weights | {name: weights[name] * scale})).identity
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stated))
    assert load_encoder(tmp_path).identity != usual
    assert error_of(tmp_path, "siglip") < 0.002


def test_timms_mean_and_std_are_part_of_the_identity_unless_they_are_the_usual_ones(tmp_path):
    def preprocessing(mean):
        stated = {"mean": np.float32(mean).tolist(), "std": [0.229, 0.224, 0.225]}
        save_hollow(tmp_path, {"architecture": "resnet18", "pretrained_cfg": stated}, RESNET18)
        return load_encoder(tmp_path).identity.preprocessing

    assert preprocessing([0.485, 0.456, 0.406]) == "bicubic-224"
    assert preprocessing([0.5, 0.5, 0.5]) != "bicubic-224"


def test_a_model_finds_its_folder_again_and_names_it_once_it_has_moved(tmp_path):
    model = tiny("cosa", encoder=load_encoder(save(tmp_path / "old", SIGLIP2), 2).identity)
    before = Captioner(model, float32=True).caption(PHOTO)
    (tmp_path / "old").rename(tmp_path / "new")
    with pytest.raises(CosaError, match=r"no longer in .*old.*--encoder FOLDER"):
        Captioner(model, float32=True).caption(PHOTO)
    assert Captioner(model, tmp_path / "new", float32=True).caption(PHOTO) == before


def test_an_empty_or_damaged_folder_and_too_fine_a_grid_are_named(tmp_path):
    with pytest.raises(CosaError, match="holds none of the supported encoders"):
        load_encoder(tmp_path)
    save_hollow(tmp_path, {"architecture": "resnet18"}, RESNET18)
    with pytest.raises(CosaError, match="from 1 to 7 for resnet18"):
        load_encoder(tmp_path, grid=8)
    with pytest.raises(CosaError, match="does not hold the weights of resnet18"):
        encode(load_encoder(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(CosaError, match=r"model\.safetensors is damaged"):
        load_encoder(tmp_path)

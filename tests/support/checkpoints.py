"""Folders of encoders as Hugging Face keeps them, with seeded random weights."""

import json
import zlib

import numpy as np
import safetensors.numpy

from places import DATA

PHOTO = DATA / "astronaut.jpg"

_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_TOWER = {**_SIZES, "intermediate_size": 24, "image_size": 30, "patch_size": 7}
SIGLIP = {"model_type": "siglip", "vision_config": _TOWER}
SIGLIP2 = {**SIGLIP, "text_config": {"vocab_size": 256_000}}
DINOV2 = {"model_type": "dinov2", **_SIZES, "image_size": 320, "patch_size": 32}
# Each config, and the size at which it sees a photo.
TINY = {
    "siglip": (SIGLIP, 30),
    "tower": ({"model_type": "siglip_vision_model", **_TOWER, "vision_use_head": False}, 30),
    "dinov2": (DINOV2, 224),
    "swiglu": ({**DINOV2, "use_swiglu_ffn": True, "image_size": 96}, 96),
    "registers": ({**DINOV2, "model_type": "dinov2_with_registers", "num_register_tokens": 3}, 224),
}


def _layers(**shapes):
    return {
        f"{name}.{part}": shape if part == "weight" else shape[:1]
        for name, shape in shapes.items()
        for part in ("weight", "bias")
    }


def _under(prefix, shapes):
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _siglip(config):
    width, inner, patch = (config[x] for x in ("hidden_size", "intermediate_size", "patch_size"))
    mlp = _under("mlp", _layers(fc1=(inner, width), fc2=(width, inner)))
    block = mlp | _layers(layer_norm1=(width,), layer_norm2=(width,))
    block |= _layers(**{f"self_attn.{x}_proj": (width, width) for x in ("q", "k", "v", "out")})
    shapes = _under("embeddings", _layers(patch_embedding=(width, 3, patch, patch)))
    shapes["embeddings.position_embedding.weight"] = ((config["image_size"] // patch) ** 2, width)
    for number in range(config["num_hidden_layers"]):
        shapes |= _under(f"encoder.layers.{number}", block)
    return _under("vision_model", shapes | _layers(post_layernorm=(width,)))


def _dinov2(config):
    width, patch = config["hidden_size"], config["patch_size"]
    square, gated = (width, width), -(-(width * 8 // 3) // 8) * 8
    block = _layers(norm1=(width,), norm2=(width,), **{"attention.output.dense": square})
    block |= _under("attention.attention", _layers(query=square, key=square, value=square))
    block |= {f"layer_scale{number}.lambda1": (width,) for number in (1, 2)}
    if config.get("use_swiglu_ffn"):
        block |= _under("mlp", _layers(weights_in=(2 * gated, width), weights_out=(width, gated)))
    else:
        block |= _under("mlp", _layers(fc1=(4 * width, width), fc2=(width, 4 * width)))
    shapes = _under("patch_embeddings", _layers(projection=(width, 3, patch, patch)))
    shapes |= {"cls_token": (1, 1, width), "mask_token": (1, width)}
    shapes["position_embeddings"] = (1, 1 + (config["image_size"] // patch) ** 2, width)
    if "num_register_tokens" in config:
        shapes["register_tokens"] = (1, config["num_register_tokens"], width)
    shapes = _under("embeddings", shapes) | _layers(layernorm=(width,))
    for number in range(config["num_hidden_layers"]):
        shapes |= _under(f"encoder.layer.{number}", block)
    return shapes


def shapes_of(config):
    if "siglip" in config["model_type"]:
        return _siglip(config.get("vision_config", config))
    return _dinov2(config)


def weights_of(config, seed=0):
    def drawn(name, shape):
        chance = np.random.RandomState(zlib.crc32(name.encode()) + seed)
        fan_in = np.prod(shape[1:]) if name.endswith("weight") else 1
        return chance.normal(0, fan_in**-0.5, shape).astype("float32")

    return {name: drawn(name, shape) for name, shape in shapes_of(config).items()}


def save(folder, config, weights=None, shards=1):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    weights = weights or weights_of(config)
    files = [f"model-{n + 1:05}-of-{shards:05}.safetensors" for n in range(shards)]
    files = files if shards > 1 else ["model.safetensors"]
    homes = {name: files[number % shards] for number, name in enumerate(weights)}
    for file in files:
        own = {name: array for name, array in weights.items() if homes[name] == file}
        safetensors.numpy.save_file(own, folder / file, {"format": "pt"})
    if shards > 1:
        index = {"metadata": {}, "weight_map": homes}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def save_hollow(folder, config, shapes):
    """A folder of a full-sized network, whose weights are bytes of zero that take no disk."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + int(np.prod(shape))
        header[name] = {"dtype": "U8", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(file.tell() + end)
    return folder


def encode(encoder, photo=PHOTO):
    ((features, _),) = encoder.regions_of([photo])
    return features.astype("float32")


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)

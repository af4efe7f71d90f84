"""SigLIP's vision tower: Hugging Face weights on KerasHub's layers, which has no converter."""

from collections.abc import Callable
from pathlib import Path

import keras
import keras_hub
import numpy as np
from safetensors import safe_open

Weights = Callable[[str], np.ndarray]

_PARTS = ("weight", "bias")
# Cells standardise a region as a whole, and the head's numbers are a quarter of the patches'.
_POOLED_SCALE = 4


def load_siglip(folder: Path, pooled: bool = False) -> keras.Model:
    """The network from normalised pixels to the 14 x 14 patch features.

    With `pooled`, each is followed by the pooling head's vector for the whole photo, which is what
    SigLIP learnt to match with text.
    """
    tower = keras_hub.models.SigLIPVisionEncoder(
        patch_size=16,
        hidden_dim=768,
        num_layers=12,
        num_heads=12,
        intermediate_dim=3072,
        dtype="float32",
    )
    with safe_open(folder / "model.safetensors", framework="numpy") as file:

        def weights(name: str) -> np.ndarray:
            return np.asarray(file.get_tensor(f"vision_model.{name}"))

        patches = tower.embedding.patch_embedding
        patches.kernel.assign(weights("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0))
        patches.bias.assign(weights("embeddings.patch_embedding.bias"))
        positions = weights("embeddings.position_embedding.weight")
        tower.embedding.position_embedding.set_weights([positions])
        for number, block in enumerate(tower.encoder_layers):
            for name, layer in {
                "layer_norm1": block.layer_norm1,
                "self_attn.q_proj": block.self_attn.query_dense,
                "self_attn.k_proj": block.self_attn.key_dense,
                "self_attn.v_proj": block.self_attn.value_dense,
                "self_attn.out_proj": block.self_attn.output_dense,
                "layer_norm2": block.layer_norm2,
                "mlp.fc1": block.mlp.fc1,
                "mlp.fc2": block.mlp.fc2,
            }.items():
                _copy(weights, f"encoder.layers.{number}.{name}", layer)
        _copy(weights, "post_layernorm", tower.post_layer_norm)
        features = tower.post_layer_norm.output
        if pooled:
            _copy_head(weights, tower.head)
            whole = keras.ops.zeros_like(features) + _POOLED_SCALE * tower.output[:, None]
            features = keras.ops.concatenate([features, whole], axis=-1)
    return keras.Model(tower.input["images"], features)


def _copy_head(weights: Weights, head: keras.Layer) -> None:
    head.probe.assign(weights("head.probe"))
    attention = head.attention
    # PyTorch stacks the three projections.
    kernels, biases = (np.split(weights(f"head.attention.in_proj_{x}"), 3) for x in _PARTS)
    layers = (attention.query_dense, attention.key_dense, attention.value_dense)
    for layer, kernel, bias in zip(layers, kernels, biases, strict=True):
        _fill(layer, kernel, bias)
    _copy(weights, "head.attention.out_proj", attention.output_dense)
    _copy(weights, "head.layernorm", head.layer_norm)
    _copy(weights, "head.mlp.fc1", head.mlp.fc1)
    _copy(weights, "head.mlp.fc2", head.mlp.fc2)


def _copy(weights: Weights, name: str, layer: keras.Layer) -> None:
    _fill(layer, *(weights(f"{name}.{part}") for part in _PARTS))


def _fill(layer: keras.Layer, weight: np.ndarray, offset: np.ndarray) -> None:
    """Of a dense or normalisation layer. PyTorch keeps matrices as [outputs, inputs]."""
    scale, bias = layer.weights
    scale.assign(weight.T.reshape(scale.shape))
    bias.assign(offset.reshape(bias.shape))

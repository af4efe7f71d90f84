"""SigLIP's vision tower: Hugging Face weights on KerasHub's layers, which has no converter."""

from collections.abc import Callable
from pathlib import Path

import keras
import keras_hub
import numpy as np
from safetensors import safe_open

Weights = Callable[[str], np.ndarray]


def load_siglip(folder: Path) -> keras.Model:
    """The network from normalised pixels to the 14 x 14 patch features, before the pooling head."""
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
    return keras.Model(tower.input["images"], tower.post_layer_norm.output)


def _copy(weights: Weights, name: str, layer: keras.Layer) -> None:
    """Fill a dense or normalisation layer. PyTorch keeps matrices as [outputs, inputs]."""
    scale, bias = layer.weights
    scale.assign(weights(f"{name}.weight").T.reshape(scale.shape))
    bias.assign(weights(f"{name}.bias").reshape(bias.shape))

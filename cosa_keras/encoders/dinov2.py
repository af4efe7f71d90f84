"""DINOv2: Hugging Face weights on KerasHub's layers, with positions shrunk to our photos."""

import keras
import keras_hub
import numpy as np
import tensorflow as tf

from cosa_keras.encoders.checkpoint import Checkpoint
from cosa_keras.encoders.configs import Dinov2Config


def load_dinov2(checkpoint: Checkpoint, config: Dinov2Config, size: int) -> keras.Model:
    """The network from normalised pixels to the patches' features: no class token or registers."""
    tower = keras_hub.models.DINOV2Backbone(
        **config.tower,
        intermediate_dim=config.intermediate_size,
        num_register_tokens=config.registers,
        use_mask_token=False,
        use_swiglu_ffn=config.use_swiglu_ffn,
        image_shape=(size, size, 3),
        position_embedding_shape=(size, size),
        apply_layernorm=True,
        dtype="float32",
    )
    embeddings = tower.embeddings
    checkpoint.fill(
        embeddings.patch_embeddings.projection, "embeddings.patch_embeddings.projection"
    )
    for name in ("cls_token", "register_tokens") if config.registers else ("cls_token",):
        getattr(embeddings, name).assign(checkpoint.tensor(f"embeddings.{name}"))
    trained = checkpoint.tensor("embeddings.position_embeddings")[0]
    positions = _shrunk(trained, size // config.patch_size, antialias=config.has_registers)
    embeddings.interpolated_position_embeddings.assign(positions[None])
    mlp = ("weights_in", "weights_out") if config.use_swiglu_ffn else ("fc1", "fc2")
    for number, block in enumerate(tower.encoder.layers):
        attention, prefix = block.attention.attention, f"encoder.layer.{number}"
        for name, layer in {
            "norm1": block.norm1,
            "attention.attention.query": attention.query_dense,
            "attention.attention.key": attention.key_dense,
            "attention.attention.value": attention.value_dense,
            "attention.output.dense": attention.output_dense,
            "norm2": block.norm2,
            **{f"mlp.{name}": getattr(block.mlp, name) for name in mlp},
        }.items():
            checkpoint.fill(layer, f"{prefix}.{name}")
        for name in ("layer_scale1", "layer_scale2"):
            getattr(block, name).lambda1.assign(checkpoint.tensor(f"{prefix}.{name}.lambda1"))
    checkpoint.fill(tower.layernorm, "layernorm")
    return keras.Model(tower.input["images"], tower.output[:, 1 + config.registers :])


def _shrunk(trained: np.ndarray, new: int, antialias: bool) -> np.ndarray:
    """The class token's position, then those of `new` x `new` patches, as PyTorch resizes them."""
    old = round((len(trained) - 1) ** 0.5)
    grid = trained[1:].reshape(old, old, -1)
    if antialias:
        shrunk = np.asarray(tf.image.resize(grid, (new, new), "bicubic", antialias=True))
    else:  # Here TensorFlow has another cubic kernel, which moves features by 1.5%.
        matrix = _cubic_matrix(old, new)
        shrunk = np.einsum("ai,bj,ijw->abw", matrix, matrix, grid, optimize=True)
    return np.concatenate([trained[:1], shrunk.reshape(new * new, -1)])


def _cubic_matrix(old: int, new: int, a: float = -0.75) -> np.ndarray:
    """Keys' cubic convolution from `old` samples to `new`, with the edge samples repeated."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(centres - taps)
    weights = np.where(x <= 1, (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x - 1) * (x - 2) ** 2)
    return np.asarray(np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1)]))

"""SigLIP's two towers: Hugging Face weights on KerasHub's layers, which has no converter."""

import keras
import keras_hub
import numpy as np

from cosa_keras.encoders.checkpoint import Checkpoint, fill
from cosa_keras.encoders.configs import SiglipConfig

# Cells standardise a region as a whole, and the head's numbers are a quarter of the patches'.
_POOLED_SCALE = 4


def load_siglip(checkpoint: Checkpoint, config: SiglipConfig, pooled: bool) -> keras.Model:
    """The network from normalised pixels to the patches' features.

    With `pooled`, each is followed by the pooling head's vector for the whole photo, which is what
    SigLIP learnt to match with text.
    """
    tower = keras_hub.models.SigLIPVisionEncoder(
        **config.tower,
        intermediate_dim=config.intermediate_size,
        image_shape=(config.size, config.size, 3),
        dtype="float32",
    )
    checkpoint.fill(tower.embedding.patch_embedding, "embeddings.patch_embedding")
    positions = checkpoint.tensor("embeddings.position_embedding.weight")
    tower.embedding.position_embedding.set_weights([positions])
    _fill_blocks(checkpoint, tower.encoder_layers, "encoder")
    checkpoint.fill(tower.post_layer_norm, "post_layernorm")
    features = tower.post_layer_norm.output
    if pooled:
        _fill_head(checkpoint, tower.head)
        whole = keras.ops.zeros_like(features) + _POOLED_SCALE * tower.output[:, None]
        features = keras.ops.concatenate([features, whole], axis=-1)
    return keras.Model(tower.input["images"], features)


def load_text_tower(checkpoint: Checkpoint) -> keras.Model:
    """The network from a text's rows of the token table to its vector."""
    shapes, config = checkpoint.shapes, checkpoint.settings().get("text_config", {})
    positions = checkpoint.tensor("text_model.embeddings.position_embedding.weight")
    inner, width = shapes["text_model.encoder.layers.0.mlp.fc1.weight"]
    tower = keras_hub.models.SigLIPTextEncoder(
        vocabulary_size=1,
        embedding_dim=width,
        hidden_dim=width,
        num_layers=config.get("num_hidden_layers", 12),
        num_heads=config.get("num_attention_heads", 12),
        intermediate_dim=inner,
        dtype="float32",
    )
    _fill_blocks(checkpoint, tower.encoder_layers, "text_model.encoder")
    checkpoint.fill(tower.post_layer_norm, "text_model.final_layer_norm")
    checkpoint.fill(tower.head, "text_model.head")
    tokens = keras.Input(positions.shape)
    x = tokens + positions
    for block in tower.encoder_layers:
        x = block(x)
    return keras.Model(tokens, tower.head(tower.post_layer_norm(x)[:, -1]))


def _fill_blocks(checkpoint: Checkpoint, blocks: list[keras.Layer], prefix: str) -> None:
    for number, block in enumerate(blocks):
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
            checkpoint.fill(layer, f"{prefix}.layers.{number}.{name}")


def _fill_head(checkpoint: Checkpoint, head: keras.Layer) -> None:
    head.probe.assign(checkpoint.tensor("head.probe"))
    attention = head.attention
    # PyTorch stacks the three projections.
    kernels, biases = (
        np.split(checkpoint.tensor(f"head.attention.in_proj_{x}"), 3) for x in ("weight", "bias")
    )
    layers = (attention.query_dense, attention.key_dense, attention.value_dense)
    for layer, kernel, bias in zip(layers, kernels, biases, strict=True):
        fill(layer, kernel, bias)
    checkpoint.fill(attention.output_dense, "head.attention.out_proj")
    checkpoint.fill(head.layer_norm, "head.layernorm")
    checkpoint.fill(head.mlp.fc1, "head.mlp.fc1")
    checkpoint.fill(head.mlp.fc2, "head.mlp.fc2")

"""The papers' ideas as Keras layers, for use in any model. They need `keras.ops` alone."""

from cosa_keras.layers.association_encoder import AssociationEncoder
from cosa_keras.layers.hard_attention import HardAttention
from cosa_keras.layers.hybrid_attention import HybridAttention
from cosa_keras.layers.key_value_attention import KeyValueAttention
from cosa_keras.layers.soft_attention import SoftAttention
from cosa_keras.layers.static_dynamic_memory import StaticDynamicMemory
from cosa_keras.layers.supportive_attention import SupportiveAttention

__all__ = [
    "AssociationEncoder",
    "HardAttention",
    "HybridAttention",
    "KeyValueAttention",
    "SoftAttention",
    "StaticDynamicMemory",
    "SupportiveAttention",
]

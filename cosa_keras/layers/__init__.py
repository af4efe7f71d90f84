"""The papers' ideas as Keras layers, for use in any model. They need `keras.ops` alone."""

from cosa_keras.layers.hybrid_attention import HybridAttention
from cosa_keras.layers.static_dynamic_memory import StaticDynamicMemory

__all__ = ["HybridAttention", "StaticDynamicMemory"]

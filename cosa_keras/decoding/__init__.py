"""Search for captions. It sees only step functions, never a model."""

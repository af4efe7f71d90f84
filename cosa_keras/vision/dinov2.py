"""DINOv2's position embeddings, shrunk to our photos as the reference implementation does it."""

import keras
import numpy as np


def shrink_positions(embeddings: keras.Layer) -> None:
    """KerasHub uses TensorFlow's cubic kernel and not PyTorch's, which moves features by 1.5%."""
    trained = embeddings.position_embeddings.numpy()[0]
    used = embeddings.interpolated_position_embeddings
    old, new = (round((count - 1) ** 0.5) for count in (len(trained), used.shape[1]))
    matrix, grid = _cubic_matrix(old, new), trained[1:].reshape(old, old, -1)
    shrunk = np.einsum("ai,bj,ijw->abw", matrix, matrix, grid, optimize=True)
    used.assign(np.concatenate([trained[:1], shrunk.reshape(new * new, -1)])[None])


def _cubic_matrix(old: int, new: int, a: float = -0.75) -> np.ndarray:
    """Keys' cubic convolution from `old` samples to `new`, with the edge samples repeated."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    x = np.abs(centres - taps)
    weights = np.where(x <= 1, (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x - 1) * (x - 2) ** 2)
    return np.asarray(np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1)]))

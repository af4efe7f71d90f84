"""The TensorFlow operations around an encoder's network. LiteRT has each but the resize."""

import numpy as np
import tensorflow as tf

from cosa_keras.encoders.regions import grid_boxes

Encoded = tuple[tf.Tensor, tf.Tensor, tf.Tensor]

# The rule of "Bottom-Up and Top-Down Attention" for a variable number of regions.
_LEAST_CHANCE, _FEWEST_REGIONS = 0.2, 10


def resized(photo: tf.Tensor | np.ndarray, size: int) -> tf.Tensor:
    square = tf.image.resize(photo, (size, size), "bicubic", antialias=True)
    return tf.saturate_cast(tf.round(square), tf.uint8)


def of_map(output: tf.Tensor, shape: tuple[int, ...], grid: int) -> Encoded:
    """Maps of `shape` [rows, columns, width], averaged by area to `grid` x `grid` regions."""
    rows, columns, width = shape
    features = tf.cast(output, tf.float32)
    if (rows, columns) != (grid, grid):
        features = _shares(rows, grid) @ tf.reshape(features, (-1, rows, columns * width))
        features = _shares(columns, grid) @ tf.reshape(features, (-1, columns, width))
    return _boxed(tf.reshape(features, (-1, grid**2, width)), grid_boxes(grid, grid))


def of_regions(output: tf.Tensor, shape: tuple[int, ...]) -> Encoded:
    """Nothing says where such a region is, so its box is the whole photo."""
    features = tf.reshape(tf.cast(output, tf.float32), (-1, *shape))
    return _boxed(features, np.tile(grid_boxes(1, 1), (shape[0], 1)))


def of_objects(states: tf.Tensor, chances: tf.Tensor, boxes: tf.Tensor) -> Encoded:
    chances, order = tf.math.top_k(chances, chances.shape[1])
    mask = (chances > _LEAST_CHANCE) | (tf.range(chances.shape[1]) < _FEWEST_REGIONS)
    return tf.gather(states, order, batch_dims=1), mask, tf.gather(boxes, order, batch_dims=1)


def of_patches(pixels: tf.Tensor, side: int, grid: int) -> Encoded:
    patches = tf.nn.space_to_depth(1 - pixels / 255, side)
    rows, columns = np.eye(grid, dtype="float32")[np.indices((grid, grid))]
    places = np.concatenate([rows, columns], axis=-1)[None]
    features = tf.concat([patches, tf.tile(places, (tf.shape(pixels)[0], 1, 1, 1))], axis=-1)
    return of_map(features, tuple(features.shape[1:]), grid)


def _shares(cells: int, parts: int) -> tf.Tensor:
    """[parts, cells]: how much of each of equal parts of a line lies in each of its cells."""
    edges = np.arange(parts + 1)[:, None] * cells / parts
    return tf.constant(
        np.diff((edges - np.arange(cells)).clip(0, 1), axis=0) * parts / cells, "float32"
    )


def _boxed(features: tf.Tensor, boxes: np.ndarray) -> Encoded:
    each = tf.tile(tf.constant(boxes[None], tf.float32), (tf.shape(features)[0], 1, 1))
    return features, tf.ones(tf.shape(features)[:2], tf.bool), each

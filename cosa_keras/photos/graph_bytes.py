"""Reading the parts of a file in core TensorFlow ops. Past its end there are no bytes."""

import numpy as np
import tensorflow as tf


def length(data: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(data), tf.int64)


def part(data: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor | int = -1) -> tf.Tensor:
    """`count` bytes from `start`, or all the rest, of one string or of each."""
    starts = tf.minimum(tf.cast(start, tf.int64), length(data))
    return tf.strings.substr(data, starts, tf.cast(count, tf.int64) + tf.zeros_like(starts))


def records(data: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor, size: int) -> tf.Tensor:
    """Up to `count` whole records of `size` bytes, as strings."""
    table = part(data, start, count * size)
    rows = tf.reshape(
        tf.strings.bytes_split(part(table, 0, length(table) // size * size)), (-1, size)
    )
    return tf.strings.reduce_join(rows, 1)


def starts_with(data: tf.Tensor, magic: bytes) -> tf.Tensor:
    return tf.equal(tf.strings.substr(data, 0, len(magic)), magic)


def whole(data: tf.Tensor, size: int, big_endian: tf.Tensor | bool = True) -> tf.Tensor:
    """The unsigned number in the first `size` bytes, as int64."""
    digits = tf.io.decode_raw(tf.strings.substr(data + bytes(size), 0, size), tf.uint8)
    digits = tf.reshape(digits, (*[-1] * data.shape.rank, size))  # Also with no strings at all.
    # In NumPy: a reversing slice of a short tensor stops Grappler from fusing the graph's ops.
    scales = 256 ** np.arange(size, dtype="int64")
    return tf.reduce_sum(tf.cast(digits, tf.int64) * tf.where(big_endian, scales[::-1], scales), -1)


def first(strings: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """The first of `strings` that is `wanted`, or an empty one."""
    return tf.concat([tf.gather(strings, tf.where(wanted)[:, 0]), [b""]], 0)[0]


def last(strings: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    return tf.concat([[b""], tf.gather(strings, tf.where(wanted)[:, 0])], 0)[-1]


def required(condition: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    """`value`, or else an error, which costs the photo its `ok`."""
    # An index out of range, since an optimiser may strip assertions.
    return tf.gather(tf.expand_dims(value, 0), tf.where(condition, 0, 1))

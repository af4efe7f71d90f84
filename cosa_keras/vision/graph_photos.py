"""JPEG and PNG bytes to upright RGB pixels in core TensorFlow ops, to match `photos.py`."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from cosa_keras import limits
from cosa_keras.vision.photos import JPEG_MAGIC, PNG_MAGIC

_EDGE_BYTES = 2**17  # An EXIF block is at most 64 KiB.
_ORIENTATION_TAG = 0x0112


def decode_batch(
    files: tf.Tensor, resize: Callable[[tf.Tensor], tf.Tensor], size: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Resized photos [batch, size, size, 3], and `ok` [batch]. A bad file's photo is black.

    A dataset is the one place in a graph where an op's error can be caught. It decodes one
    photo at a time to bound memory, where tf.data may by default decode one for each core.
    """
    count = tf.size(files, tf.int64)
    decoded = (
        tf.data.Dataset.from_tensor_slices(files)
        .enumerate()
        .filter(lambda _, data: _is_acceptable(data))
        .map(lambda row, data: (row, resize(_decode(data))), synchronous=True)
        .ignore_errors()
    )
    spare = tf.data.Dataset.from_tensors((count, tf.zeros((size, size, 3), tf.uint8)))
    rows, photos = spare.concatenate(decoded).batch(count + 1).get_single_element()
    places = tf.scatter_nd(rows[:, None], tf.range(tf.size(rows)), [count + 1])[:-1]
    return tf.gather(photos, places), places > 0


def _starts_with(data: tf.Tensor, magic: bytes) -> tf.Tensor:
    return tf.equal(tf.strings.substr(data, 0, len(magic)), magic)


def _is_acceptable(data: tf.Tensor) -> tf.Tensor:
    """Whether the header shows a JPEG or PNG within the limit. Nothing is inflated yet."""

    def png_sides() -> tf.Tensor:
        sides = tf.io.decode_raw(tf.strings.substr(data, 16, 8), tf.int32, little_endian=False)
        return tf.cast(sides, tf.int64)

    sides = tf.case(
        [
            (_starts_with(data, JPEG_MAGIC), lambda: tf.io.extract_jpeg_shape(data, tf.int64)[:2]),
            (_starts_with(data, PNG_MAGIC), png_sides),
        ],
        default=lambda: tf.zeros(2, tf.int64),
    )
    return (
        tf.reduce_all((sides > 0) & (sides <= limits.PHOTO_SIDE))
        & (tf.reduce_prod(sides) <= limits.PHOTO_PIXELS)
        & (tf.strings.length(data) <= limits.PHOTO_BYTES)
    )


def _decode(data: tf.Tensor) -> tf.Tensor:
    photo = tf.cond(
        _starts_with(data, JPEG_MAGIC),
        lambda: tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE"),
        lambda: _on_white(tf.io.decode_png(data, 4)),
    )
    orientation = _orientation(data)

    def turned(
        photo: tf.Tensor, cases: list[int], turn: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Tensor:
        return tf.cond(tf.reduce_any(orientation == cases), lambda: turn(photo), lambda: photo)

    photo = turned(photo, [5, 6, 7, 8], lambda x: tf.transpose(x, (1, 0, 2)))
    photo = turned(photo, [2, 3, 6, 7], lambda x: tf.reverse(x, [1]))
    return turned(photo, [3, 4, 7, 8], lambda x: tf.reverse(x, [0]))


def _on_white(rgba: tf.Tensor) -> tf.Tensor:
    def blend() -> tf.Tensor:
        ink = tf.cast(255 - rgba[..., :3], tf.uint16) * tf.cast(rgba[..., 3:], tf.uint16)
        return tf.cast(255 - (ink + 127) // 255, tf.uint8)

    return tf.cond(tf.reduce_min(rgba[..., 3]) == 255, lambda: rgba[..., :3], blend)


def _orientation(data: tf.Tensor) -> tf.Tensor:
    """1 to 8, or 0 where there is none. Metadata is near the start, or in a PNG near either end."""
    length = tf.strings.length(data)
    tail = tf.maximum(length - _EDGE_BYTES, tf.minimum(length, _EDGE_BYTES))
    edges = tf.strings.substr(data, 0, _EDGE_BYTES) + tf.strings.substr(
        data, tail, tf.where(_starts_with(data, PNG_MAGIC), _EDGE_BYTES, 0)
    )
    exif = _exif_orientation(edges)
    return tf.where(exif > 0, exif, _xmp_orientation(edges))


def _xmp_orientation(data: tf.Tensor) -> tf.Tensor:
    rest = tf.strings.split(data, "tiff:Orientation", maxsplit=1)[-1]
    forms = [[f'="{n}'.encode(), f">{n}<".encode()] for n in range(9)]
    return tf.argmax(tf.cast(tf.reduce_any(tf.strings.substr(rest, 0, 3) == forms, 1), tf.int32))


def _exif_orientation(data: tf.Tensor) -> tf.Tensor:
    head = tf.pad(tf.cast(tf.io.decode_raw(data, tf.uint8), tf.int64), [[0, 8]])
    # EXIF is a TIFF directory, after one marker in JPEG and another in PNG.
    markers = [marker + order for marker in (b"if\0\0", b"eXIf") for order in (b"II", b"MM")]
    windows = sum(head[n : n - 6] * 256 ** (5 - n) for n in range(6))
    found = tf.reduce_any([tf.equal(windows, int.from_bytes(marker)) for marker in markers], axis=0)
    start = tf.argmax(tf.cast(found, tf.int32)) + 4
    big_endian = head[start] == ord("M")

    def number(at: tf.Tensor, length: int) -> tf.Tensor:
        places = tf.minimum(
            (start + at)[..., None] + list(range(length)), tf.size(head, tf.int64) - 1
        )
        # In NumPy: a reversing slice of a short tensor stops Grappler from fusing the graph's ops.
        scales = 256 ** np.arange(length, dtype="int64")
        return tf.reduce_sum(
            tf.gather(head, places) * tf.where(big_endian, scales[::-1], scales), -1
        )

    directory = number(tf.constant(4, tf.int64), 4)
    entries = directory + 2 + 12 * tf.range(number(directory, 2))
    is_tag = (number(entries, 2) == _ORIENTATION_TAG) & tf.reduce_any(found)
    return tf.reduce_max(tf.concat([[0], tf.boolean_mask(number(entries + 8, 2), is_tag)], axis=0))

"""JPEG and PNG bytes to upright sRGB pixels in core TensorFlow ops, to match `reading.py`."""

from collections.abc import Callable

import tensorflow as tf

from cosa_keras import limits
from cosa_keras.photos.colour_profiles import SPACES
from cosa_keras.photos.deep_levels import LEAST_PEAK, LEAST_SPAN
from cosa_keras.photos.graph_bytes import part, required, starts_with, whole
from cosa_keras.photos.graph_metadata import jpeg_notes, png_notes
from cosa_keras.photos.graph_profiles import to_srgb
from cosa_keras.photos.metadata import (
    JPEG_MAGIC,
    PNG_COLOURS,
    PNG_DEPTH,
    PNG_GREYS,
    PNG_MAGIC,
)

_FIRST_WITH_OPACITY = 4  # Of PNG's colour types.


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


def _is_acceptable(data: tf.Tensor) -> tf.Tensor:
    """Whether the header shows a JPEG or PNG within the limit. Nothing is inflated yet."""

    def png_sides() -> tf.Tensor:
        sides = tf.io.decode_raw(tf.strings.substr(data, 16, 8), tf.int32, little_endian=False)
        return tf.cast(sides, tf.int64)

    sides = tf.case(
        [
            (starts_with(data, JPEG_MAGIC), lambda: tf.io.extract_jpeg_shape(data, tf.int64)[:2]),
            (starts_with(data, PNG_MAGIC), png_sides),
        ],
        default=lambda: tf.zeros(2, tf.int64),
    )
    return (
        tf.reduce_all((sides > 0) & (sides <= limits.PHOTO_SIDE))
        & (tf.reduce_prod(sides) <= limits.PHOTO_PIXELS)
        & (tf.strings.length(data) <= limits.PHOTO_BYTES)
    )


@tf.function(input_signature=[tf.TensorSpec((), tf.string)], autograph=False)  # Traced once.
def _decode(data: tf.Tensor) -> tf.Tensor:
    photo, orientation, profile, space = tf.cond(
        starts_with(data, JPEG_MAGIC), lambda: _jpeg(data), lambda: _png(data)
    )
    photo = _on_white(to_srgb(photo, profile, space))

    def turned(
        photo: tf.Tensor, cases: list[int], turn: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Tensor:
        return tf.cond(tf.reduce_any(orientation == cases), lambda: turn(photo), lambda: photo)

    photo = turned(photo, [5, 6, 7, 8], lambda x: tf.transpose(x, (1, 0, 2)))
    photo = turned(photo, [2, 3, 6, 7], lambda x: tf.reverse(x, [1]))
    return turned(photo, [3, 4, 7, 8], lambda x: tf.reverse(x, [0]))


def _jpeg(data: tf.Tensor) -> tuple[tf.Tensor, ...]:
    photo = tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE")
    return photo, *jpeg_notes(data)


def _png(data: tf.Tensor) -> tuple[tf.Tensor, ...]:
    orientation, profile, lists_transparent = png_notes(data)
    kind = whole(part(data, PNG_COLOURS, 1), 1)
    # Asked for an opacity that a PNG of under 8 bits lacks, TensorFlow makes it almost zero.
    photo = tf.cond(
        lists_transparent | (kind >= _FIRST_WITH_OPACITY),
        lambda: tf.io.decode_png(data, 4),
        lambda: tf.io.decode_png(data, 3),
    )

    def fills_its_scale() -> tf.Tensor:
        peak = tf.reduce_max(colours := photo[..., :3])
        return (peak >= LEAST_PEAK) & (peak - tf.reduce_min(colours) >= LEAST_SPAN)

    is_deep = whole(part(data, PNG_DEPTH, 1), 1) > 8
    is_right = tf.cond(is_deep, fills_its_scale, lambda: tf.constant(True))
    is_grey = tf.reduce_any(kind == PNG_GREYS)
    space = tf.where(is_grey, SPACES["L"], SPACES["RGB"])
    return photo, required(is_right, orientation), profile, space


def _on_white(photo: tf.Tensor) -> tf.Tensor:
    def blend() -> tf.Tensor:
        ink = tf.cast(255 - photo[..., :3], tf.uint16) * tf.cast(photo[..., 3:], tf.uint16)
        return tf.cast(255 - (ink + 127) // 255, tf.uint8)

    is_opaque = tf.reduce_min(photo[..., 3:]) == 255  # Also with no fourth channel.
    return tf.ensure_shape(tf.cond(is_opaque, lambda: photo[..., :3], blend), (None, None, 3))

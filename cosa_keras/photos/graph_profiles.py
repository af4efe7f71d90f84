"""ICC profiles of curves and a matrix in core TensorFlow ops, to match `colour_profiles.py`."""

import numpy as np
import tensorflow as tf

from cosa_keras.photos.colour_profiles import (
    END_TOLERANCE,
    PROBES,
    SPACES,
    SRGB,
    SRGB_TOLERANCE,
    TABLE_TAGS,
)
from cosa_keras.photos.graph_bytes import first, length, part, records, required, starts_with, whole

_MOST_TAGS = 100  # As in LittleCMS, which Pillow uses.
_LAST_VERSION = 4
_MOST_LIGHT = 8  # Numbers beyond this overflow there.
_CLASSES = [b"mntr", b"scnr", b"prtr", b"spac"]
_INPUTS = np.linspace(0, 1, 256, dtype="float32")
_LIGHT_STEPS = 2**14
_PIXELS_AT_ONCE = 2**18


def to_srgb(photo: tf.Tensor, profile: tf.Tensor, space: tf.Tensor) -> tf.Tensor:
    """A uint8 photo with three channels, and perhaps its opacity, whose own colours are `space`.

    What is no profile for that space is ignored. Any other that can't be applied is an error.
    """
    is_profile = (part(profile, 36, 4) == b"acsp") & (part(profile, 16, 4) == space)
    return tf.cond(is_profile, lambda: _applied(photo, profile, space), lambda: photo)


def _applied(photo: tf.Tensor, profile: tf.Tensor, space: tf.Tensor) -> tf.Tensor:
    profile = part(profile, 0, whole(profile, 4))
    count = whole(part(profile, 128, 4), 4)
    table = records(profile, 132, tf.minimum(count, _MOST_TAGS), 12)
    names, starts, sizes = part(table, 0, 4), whole(part(table, 4), 4), whole(part(table, 8), 4)
    is_whole = (starts > 0) & (sizes > 0) & (starts + sizes <= length(profile))
    is_grey = space == SPACES["L"]

    def tag(name: tf.Tensor) -> tf.Tensor:
        entry = first(table, is_whole & (names == name))
        return part(profile, whole(part(entry, 4), 4), whole(part(entry, 8), 4))

    wanted = [b"rTRC", b"gTRC", b"bTRC", b"rXYZ", b"gXYZ", b"bXYZ"]
    tags = tf.map_fn(tag, tf.where(is_grey, b"kTRC", wanted))
    can_apply = (
        (count == tf.size(table, tf.int64))
        & (whole(part(profile, 8), 1) <= _LAST_VERSION)
        & (space != SPACES["CMYK"])
        & (part(profile, 20, 4) == b"XYZ ")
        & tf.reduce_any(part(profile, 12, 4) == _CLASSES)
        & ~tf.reduce_any(names[:, None] == list(TABLE_TAGS))
    )
    tags = required(can_apply, tags)

    def converted() -> tf.Tensor:
        curves = tf.map_fn(_curve, tags[:3], fn_output_signature=tf.float32)
        has_primaries = tf.reduce_all(starts_with(tags[3:], b"XYZ ") & (length(tags[3:]) >= 20))
        given = _fixed(part(required(is_grey | has_primaries, tags[3:]), 8), 3)
        return _converted(photo, curves, tf.where(is_grey, SRGB, given))

    return tf.cond(tf.reduce_any(tags == b""), lambda: photo, converted)  # It was cut short.


def _fixed(data: tf.Tensor, count: int) -> tf.Tensor:
    padded = part(data + bytes(4 * count), 0, 4 * count)
    return tf.cast(tf.io.decode_raw(padded, tf.int32, little_endian=False), tf.float32) / 2**16


def _curve(tag: tf.Tensor) -> tf.Tensor:
    """The light, from 0 to 1, of each of the 256 levels."""

    def sampled() -> tf.Tensor:
        count = whole(part(tag, 8, 4), 4)
        is_whole = starts_with(tag, b"curv") & (length(tag) >= 12 + 2 * count) & (count < 2**15)
        data = required(is_whole, part(tag, 12, 2 * count)) + bytes(4)
        points = tf.cast(tf.io.decode_raw(data, tf.uint16, little_endian=False), tf.float32)
        places = _INPUTS * tf.cast(tf.maximum(count - 1, 0), tf.float32)
        below, above = (tf.gather(points, tf.cast(places, tf.int32) + n) for n in (0, 1))
        between = (below + (above - below) * (places - tf.floor(places))) / 65535
        return tf.where(
            count > 1, between, tf.pow(_INPUTS, tf.where(count == 1, points[0] / 256, 1))
        )

    def parametric() -> tf.Tensor:
        kind = whole(part(tag, 8, 2), 2)
        size = 4 * tf.gather([1, 3, 4, 5, 7], kind)
        numbers = required(tf.strings.length(tag) >= 12 + size, part(tag, 12, size))
        g, a, b, c, d, e, f = tf.unstack(_fixed(numbers, 7), 7)  # As the ICC names them.
        power = tf.pow(tf.maximum(tf.where(kind == 0, 1.0, a) * _INPUTS + b, 0), g)
        return tf.where(kind < 3, power + c, tf.where(d <= _INPUTS, power + e, c * _INPUTS + f))

    return tf.cond(starts_with(tag, b"para"), parametric, sampled)


def _converted(photo: tf.Tensor, curves: tf.Tensor, primaries: tf.Tensor) -> tf.Tensor:
    curves = tf.reshape(curves, (3, 256))
    matrix = tf.matmul(primaries, np.linalg.inv(SRGB).astype("float32"))
    black = tf.reduce_sum(curves[:, 0] * primaries[:, 1])  # It becomes sRGB's black.
    light = np.linspace(0, 1, _LIGHT_STEPS + 1)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    levels = tf.constant(np.round(255 * encoded), tf.uint8)

    def convert(pixels: tf.Tensor) -> tf.Tensor:
        places = tf.reshape(tf.cast(pixels[..., :3], tf.int32), (-1, 3)) + 256 * tf.range(3)
        linear = (tf.gather(tf.reshape(curves, [-1]), places) @ matrix - black) / (1 - black)
        steps = tf.cast(tf.clip_by_value(linear, 0, 1) * _LIGHT_STEPS + 0.5, tf.int32)
        colours = tf.reshape(tf.gather(levels, steps), (-1, tf.shape(pixels)[1], 3))
        return tf.concat([colours, pixels[..., 3:]], -1)

    def by_strips() -> tf.Tensor:  # As floats, a whole photo would take many times the memory.
        height, rows = tf.shape(photo)[0], _PIXELS_AT_ONCE // tf.shape(photo)[1]
        _, strips = tf.while_loop(
            lambda top, _: top < height,
            lambda top, done: (
                top + rows,
                done.write(top // rows, convert(photo[top : top + rows])),
            ),
            (0, tf.TensorArray(tf.uint8, (height + rows - 1) // rows, infer_shape=False)),
            parallel_iterations=1,
        )
        return tf.reshape(strips.concat(), tf.shape(photo))

    moves = tf.abs(tf.cast(convert(tf.constant(PROBES)), tf.int32) - PROBES.astype("int32"))[0]
    is_sound = (
        tf.reduce_all(tf.gather(moves, [0, PROBES.shape[1] - 1]) <= END_TOLERANCE)
        & tf.reduce_all(tf.abs(curves) < _MOST_LIGHT)
        & tf.reduce_all(tf.abs(matrix) < _MOST_LIGHT)
    )
    is_srgb = tf.reduce_max(required(is_sound, moves)) <= SRGB_TOLERANCE
    return tf.cond(is_srgb, lambda: photo, by_strips)

"""A JPEG's or PNG's orientation and profile in core TensorFlow ops, as `metadata.py`."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from cosa_keras.photos import metadata as marks
from cosa_keras.photos.colour_profiles import ADOBE_RGB, SPACES
from cosa_keras.photos.graph_bytes import (
    first,
    last,
    length,
    part,
    records,
    required,
    starts_with,
    whole,
)

_MOST_PIECES = 2**17  # The largest file, in the 8 KiB chunks that libpng writes, has half of that.
_PACKED_BYTES = 2**17  # Inflating has no bound of its own, and can multiply this by a thousand.
_FRAME_MARKERS = [x for x in range(0xC0, 0xD0) if x not in (0xC4, 0xC8, 0xCC)]

Step = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


def jpeg_notes(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Its orientation, its profile, and the colour space that a profile for it must have."""

    def step(at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        head = whole(part(data, at, 4), 4)
        kind, size = head // 2**16 - 0xFF00, tf.maximum(head % 2**16, 2)
        is_segment = (kind > 1) & (kind < 0xFF) & ((kind < 0xD0) | (kind > 0xD9))
        following = tf.where(is_segment, at + 2 + size, at + 1)
        segment = part(data, at + 1, following - at - 1)
        return tf.where(kind == marks.START_OF_SCAN, length(data), following), segment

    segments = _pieces(data, 2, step)
    kinds, bodies = whole(segments, 1), part(segments, 3)
    exif = first(bodies, (kinds == marks.APP1) & starts_with(bodies, marks.EXIF_MARK))
    xmp = last(bodies, (kinds == marks.APP1) & starts_with(bodies, marks.XMP_MARK))
    is_share = (kinds == marks.APP2) & starts_with(bodies, marks.PROFILE_MARK)
    shares = part(tf.boolean_mask(bodies, is_share), len(marks.PROFILE_MARK))
    order = tf.argsort(tf.cast(whole(shares, 1), tf.int32), stable=True)
    profile = tf.strings.reduce_join(tf.gather(part(shares, 2), order))
    index = _Exif(exif).entry(marks.EXIF_TAG, marks.INTEROPERABILITY_TAG, marks.INDEX_TAG)
    is_adobe = (profile == b"") & (part(index, 8, 3) == marks.ADOBE_RGB_INDEX)
    frame = first(bodies, tf.reduce_any(kinds[:, None] == _FRAME_MARKERS, 1))
    spaces = [b"", SPACES["L"], b"", SPACES["RGB"], SPACES["CMYK"]]
    space = tf.gather(spaces, whole(part(frame, 5, 1), 1))
    return _orientation(exif, xmp), tf.where(is_adobe, ADOBE_RGB, profile), space


def png_notes(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Its orientation, its profile, and whether it lists transparent colours."""

    def step(at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        head = tf.strings.substr(data, at, tf.constant(8, tf.int64))
        size, kind = whole(head, 4), part(head, 4)
        chunk = part(data, at + 4, (size + 4) * tf.cast(kind != b"IDAT", tf.int64))
        return tf.where(kind == b"IEND", length(data), at + 12 + size), chunk

    chunks = _pieces(data, 8, step)
    kinds, bodies = part(chunks, 0, 4), part(chunks, 4)
    is_text = tf.reduce_any(kinds[:, None] == [b"tEXt", b"zTXt", b"iTXt"], 1)

    def text(name: str) -> tf.Tensor:
        return last(chunks, is_text & starts_with(bodies, name.encode() + b"\0"))

    raw_exif, raw_app1 = (text(name) for name in marks.RAW_EXIF)
    packed = [
        last(chunks, kinds == b"iCCP"),
        text(marks.XMP_TEXT),
        text(marks.RAW_XMP),
        tf.where(raw_exif == b"", raw_app1, raw_exif),
    ]
    profile, xmp, raw_xmp, raw_exif = tf.unstack(tf.map_fn(_unpacked, tf.stack(packed)), 4)
    exif = last(bodies, kinds == b"eXIf")
    exif = tf.cond(exif == b"", lambda: _from_hex(raw_exif), lambda: exif)
    orientation = _orientation(exif, tf.cond(xmp == b"", lambda: _from_hex(raw_xmp), lambda: xmp))
    return orientation, profile, tf.reduce_any(kinds == b"tRNS")


def _pieces(data: tf.Tensor, start: int, step: Step) -> tf.Tensor:
    """Walk through a file. From a place, `step` gives the next one and what lies between."""

    def advance(at: tf.Tensor, found: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        following, piece = step(at)
        return tf.ensure_shape(following, ()), found.write(found.size(), piece)

    end, found = tf.while_loop(
        lambda at, _: at < length(data),
        advance,
        (tf.constant(start, tf.int64), tf.TensorArray(tf.string, 0, True, element_shape=())),
        maximum_iterations=_MOST_PIECES,
    )
    return required(end >= length(data), found.stack())


def _after(data: tf.Tensor, mark: bytes, count: int) -> tf.Tensor:
    """What follows the first `count` marks, or as many as there are."""
    return tf.strings.split(data, mark, maxsplit=count)[-1]


def _unpacked(chunk: tf.Tensor) -> tf.Tensor:
    kind, rest = part(chunk, 0, 4), _after(chunk, b"\0", 1)
    content = tf.where(kind == b"iTXt", _after(part(rest, 2), b"\0", 2), part(rest, 1))
    content = tf.where(kind == b"tEXt", rest, content)
    is_plain = (kind == b"tEXt") | ((kind == b"iTXt") & starts_with(rest, b"\0")) | (chunk == b"")
    return tf.cond(
        is_plain,
        lambda: content,
        lambda: tf.io.decode_compressed(
            required(length(content) <= _PACKED_BYTES, content), "ZLIB"
        ),
    )


def _from_hex(text: tf.Tensor) -> tf.Tensor:
    digits = tf.strings.regex_replace(_after(text, b"\n", 3), r"\s", "")
    codes = tf.io.decode_raw(required(length(digits) <= 8 * _PACKED_BYTES, digits), tf.uint8)
    values = np.array(
        [int(chr(x), 16) if chr(x) in "0123456789abcdefABCDEF" else 256 for x in range(256)]
    )
    pairs = tf.reshape(tf.gather(values, tf.cast(codes, tf.int32)), (-1, 2))
    letters = tf.constant([bytes([x]) for x in range(256)])  # What is not hex is out of range.
    return tf.strings.reduce_join(tf.gather(letters, pairs[:, 0] * 16 + pairs[:, 1]))


def _orientation(exif: tf.Tensor, xmp: tf.Tensor) -> tf.Tensor:
    number = _Exif(exif).number(marks.ORIENTATION_TAG)
    rest = _after(xmp, marks.XMP_ORIENTATION, 1)
    value = tf.strings.regex_replace(rest, marks.XMP_VALUE_START, "", replace_global=False)
    is_given = (rest != xmp) & (value != rest)
    by_xmp = (whole(part(value, 0, 1), 1) - ord("0")) * tf.cast(is_given, tf.int64)
    return tf.where((number >= 1) & (number <= 8), number, by_xmp)


class _Exif:
    def __init__(self, data: tf.Tensor) -> None:
        self._data = tf.where(starts_with(data, marks.EXIF_MARK), part(data, 6), data)
        self._big = starts_with(self._data, b"MM")

    def entry(self, *tags: int) -> tf.Tensor:
        data, big = self._data, self._big
        start = self.number(*tags[:-1]) if tags[1:] else whole(part(data, 4, 4), 4, big)
        entries = records(data, start + 2, whole(part(data, start, 2), 2, big), 12)
        is_valid = (start > 0) & (big | starts_with(data, b"II"))
        return first(entries, is_valid & (whole(entries, 2, big) == tags[-1]))

    def number(self, *tags: int) -> tf.Tensor:
        entry = self.entry(*tags)
        kind, value = whole(part(entry, 2), 2, self._big), part(entry, 8)
        by_size = {size: whole(value, size, self._big) for size in (1, 2, 4)}
        numbers = tf.stack([by_size[size] for size in marks.WHOLE_NUMBER_BYTES.values()])
        return tf.reduce_sum(numbers * tf.cast(kind == list(marks.WHOLE_NUMBER_BYTES), tf.int64))

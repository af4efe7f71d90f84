"""Photo files to upright sRGB pixels, within the limits, and the keys of their features."""

import hashlib
import io
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from cosa_keras import limits
from cosa_keras.errors import CosaError
from cosa_keras.photos.decoding import FORMATS, PhotoFile, UnreadableKindError
from cosa_keras.photos.metadata import JPEG_MAGIC, PNG_MAGIC
from cosa_keras.photos.quiet import ignoring_warnings
from cosa_keras.photos.tiff_layouts import TIFF_MAGIC

_NOT_PLAIN = "-srgb"
_LARGE_PIXELS, _LARGE = 2**24, Lock()


class PhotoError(CosaError):
    """One photo can't be used; others may still be."""


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= limits.PHOTO_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise PhotoError(f"{path!r}: no file can have that name") from None
    raise PhotoError(f"{path}: the file is over the limit of {limits.PHOTO_BYTES // 2**20} MiB")


def content_key(data: bytes) -> str:
    """The same for every copy of a file."""
    return hashlib.sha256(data).hexdigest()[:32]


def feature_key(data: bytes) -> str:
    """What a photo's features are stored under: its `content_key`, with a suffix unless plain.

    Under a bare key a store has features of Pillow's plain reading, which for a photo with a
    colour profile, say, is another picture. Only the header is read.
    """
    with suppress(PhotoError), opened(data, "") as photo:
        if photo.is_plain():
            return content_key(data)
    return content_key(data) + _NOT_PLAIN


def decode_photo(data: bytes, name: object) -> np.ndarray:
    """Decode a file's bytes to uint8 [height, width, 3]. `name` is for messages."""
    with opened(data, name) as photo, one_if_large(photo):
        return np.asarray(photo.picture())


def verify_photo(data: bytes, name: object) -> None:
    """Raise what `decode_photo` would. A JPEG is read whole, but at an eighth of its size."""
    with opened(data, name) as photo:
        photo.image.draft(None, (1, 1))
        with one_if_large(photo):
            photo.picture()


def one_if_large(photo: PhotoFile) -> AbstractContextManager[Any]:
    """Threads take turns with large photos, so that memory does not grow with the cores."""
    return _LARGE if math.prod(photo.image.size) > _LARGE_PIXELS else nullcontext()


@contextmanager
def opened(data: bytes, name: object) -> Iterator[PhotoFile]:
    """The photo, if its header is within the limits. Any failure inside is a `PhotoError`."""
    too_large = (
        f"{name}: the photo is over the limit of {limits.PHOTO_PIXELS:,} pixels, "
        f"or {limits.PHOTO_SIDE:,} along a side"
    )
    try:
        with ignoring_warnings():
            photo = PhotoFile(data)
            width, height = photo.image.size
            if width * height > limits.PHOTO_PIXELS or max(width, height) > limits.PHOTO_SIDE:
                raise Image.DecompressionBombError
            yield photo
    except Image.DecompressionBombError:
        raise PhotoError(too_large) from None
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: {_why_unknown(data)}") from None
    except UnreadableKindError as error:
        raise PhotoError(f"{name}: {error}") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise PhotoError(f"{name}: damaged photo ({str(error).strip()})") from None


def read_photo(path: Path) -> np.ndarray:
    return decode_photo(read_bytes(path), path)


def encode_photo(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _why_unknown(data: bytes) -> str:
    if data.startswith(TIFF_MAGIC):
        return "a damaged TIFF, or a kind that can't be read, such as raw or floating-point colour"
    if data.startswith(JPEG_MAGIC):
        return "a damaged JPEG, or a kind that can't be read, such as one of 12 bits"
    if data.startswith(PNG_MAGIC) or data[4:11] in (b"ftyphei", b"ftypmif", b"ftypavi"):
        return "damaged photo (its header can't be read)"
    return f"not a photo in a known format ({', '.join(FORMATS)})" if data else "empty file"

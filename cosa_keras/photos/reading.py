"""Photo files to upright sRGB pixels, within the limits, and the keys of their features."""

import hashlib
import io
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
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


@dataclass(frozen=True, eq=False)
class InMemory:
    """A photo file that has no path: its `data`, or the `error` that reading it raises."""

    name: str
    data: bytes = field(default=b"", repr=False)
    error: str | None = None

    def __str__(self) -> str:
        return self.name


Source = Path | InMemory


def read_bytes(source: Source) -> bytes:
    if isinstance(source, InMemory):
        if source.error:
            raise PhotoError(source.error)
        return source.data
    try:
        check_bytes(source.stat().st_size, source)
        return source.read_bytes()
    except PhotoError:
        raise
    except OSError as error:
        raise PhotoError(f"{source}: {error.strerror}") from None
    except ValueError:
        raise PhotoError(f"{source!r}: no file can have that name") from None


def check_bytes(count: int, name: object) -> None:
    if count > limits.PHOTO_BYTES:
        raise PhotoError(f"{name}: the file is over the limit of {limits.PHOTO_BYTES // 2**20} MiB")


def check_size(sides: tuple[int, ...], name: object) -> None:
    if math.prod(sides) > limits.PHOTO_PIXELS or max(sides) > limits.PHOTO_SIDE:
        raise _too_large(name)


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
    with opened(data, name) as photo, decoding(photo):
        return np.asarray(photo.picture())


def verify_photo(data: bytes, name: object) -> None:
    """Raise what `decode_photo` would. A JPEG is read whole, but at an eighth of its size."""
    with opened(data, name) as photo, decoding(photo, least=1):
        photo.picture()


def decoding(photo: PhotoFile, least: int | None = None) -> AbstractContextManager[Any]:
    """Threads take turns with large photos, so that memory does not grow with the cores.

    A JPEG will be decoded at a half, a quarter or an eighth, if its sides keep `least` pixels.
    """
    whole = photo.image.size
    if least is not None:
        photo.image.draft(None, (least, least))
    held = whole if photo.image.info.get("progressive") else photo.image.size
    return _LARGE if math.prod(held) > _LARGE_PIXELS else nullcontext()


@contextmanager
def opened(data: bytes, name: object) -> Iterator[PhotoFile]:
    """The photo, if its header is within the limits. Any failure inside is a `PhotoError`."""
    try:
        with ignoring_warnings():
            photo = PhotoFile(data)
            check_size(photo.image.size, name)
            yield photo
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except UnidentifiedImageError:
        raise PhotoError(f"{name}: {_why_unknown(data)}") from None
    except UnreadableKindError as error:
        raise PhotoError(f"{name}: {error}") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise PhotoError(f"{name}: damaged photo ({str(error).strip()})") from None


def read_photo(source: Source) -> np.ndarray:
    return decode_photo(read_bytes(source), source)


def encode_photo(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _too_large(name: object) -> PhotoError:
    return PhotoError(
        f"{name}: the photo is over the limit of {limits.PHOTO_PIXELS:,} pixels, "
        f"or {limits.PHOTO_SIDE:,} along a side"
    )


def _why_unknown(data: bytes) -> str:
    if data.startswith(TIFF_MAGIC):
        return "a damaged TIFF, or a kind that can't be read, such as raw or floating-point colour"
    if data.startswith(JPEG_MAGIC):
        return "a damaged JPEG, or a kind that can't be read, such as one of 12 bits"
    if data.startswith(PNG_MAGIC) or data[4:11] in (b"ftyphei", b"ftypmif", b"ftypavi"):
        return "damaged photo (its header can't be read)"
    return f"not a photo in a known format ({', '.join(FORMATS)})" if data else "empty file"

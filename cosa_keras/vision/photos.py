"""Photo files to upright RGB pixels, with Pillow."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cosa_keras import limits
from cosa_keras.errors import CosaError

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF")
JPEG_MAGIC, PNG_MAGIC = b"\xff\xd8\xff", b"\x89PNG"  # The formats that an export takes.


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
    """What a photo's features are stored under."""
    return hashlib.sha256(data).hexdigest()[:32]


def decode_photo(data: bytes, name: object) -> np.ndarray:
    """Decode a file's bytes to uint8 [height, width, 3]. `name` is for messages."""
    with ignoring_warnings(), _opened(data, name) as image:
        return np.asarray(_to_rgb(ImageOps.exif_transpose(image)))


def verify_photo(data: bytes, name: object) -> None:
    """Raise what `decode_photo` would. A JPEG is read whole, but at an eighth of its size."""
    with _opened(data, name) as image:
        image.draft(None, (1, 1))
        _to_rgb(ImageOps.exif_transpose(image))


def ignoring_warnings() -> AbstractContextManager[Any]:
    """Pillow warns of odd metadata, and of sizes that are within our limit. Not for threads."""
    return warnings.catch_warnings(action="ignore")


@contextmanager
def _opened(data: bytes, name: object) -> Iterator[Image.Image]:
    too_large = (
        f"{name}: the photo is over the limit of {limits.PHOTO_PIXELS:,} pixels, "
        f"or {limits.PHOTO_SIDE:,} along a side"
    )
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > limits.PHOTO_PIXELS or max(image.size) > limits.PHOTO_SIDE:
            raise Image.DecompressionBombError
        yield image
    except Image.DecompressionBombError:
        raise PhotoError(too_large) from None
    except UnidentifiedImageError:
        cause = f"not a photo in a known format ({', '.join(FORMATS)})" if data else "empty file"
        raise PhotoError(f"{name}: {cause}") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise PhotoError(f"{name}: damaged photo ({error})") from None


def read_photo(path: Path) -> np.ndarray:
    return decode_photo(read_bytes(path), path)


def encode_photo(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype("uint8"))
    if image.has_transparency_data:  # Show it as a viewer does: on white.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")

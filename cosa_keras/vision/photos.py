"""Photo files to upright RGB pixels, with Pillow."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cosa_keras.errors import CosaError

MAX_PIXELS = 150_000_000
MAX_BYTES = 512 * 2**20
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF")
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"}
# Phones save these. They can't be read, and a folder's must be reported, not passed over.
SUFFIXES |= {".heic", ".heif", ".avif"}


class PhotoError(CosaError):
    """One photo can't be used; others may still be."""


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise PhotoError(f"{path}: {error.strerror}") from None
    raise PhotoError(f"{path}: the file is over the limit of {MAX_BYTES // 2**20} MiB")


def decode_photo(data: bytes, name: object) -> np.ndarray:
    """Decode a file's bytes to uint8 [height, width, 3]. `name` is for messages."""
    too_large = f"{name}: the photo is over the limit of {MAX_PIXELS:,} pixels"
    try:
        # Pillow warns of odd metadata, and of sizes that are within our limit.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return np.asarray(_to_rgb(ImageOps.exif_transpose(image)))
    except Image.DecompressionBombError:
        raise PhotoError(too_large) from None
    except UnidentifiedImageError:
        cause = f"not a photo in a known format ({', '.join(FORMATS)})" if data else "empty file"
        raise PhotoError(f"{name}: {cause}") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise PhotoError(f"{name}: damaged photo ({error})") from None


def read_photo(path: Path) -> np.ndarray:
    return decode_photo(read_bytes(path), path)


def find_photos(folder: Path) -> list[Path]:
    """The photos at any depth, without hidden files and macOS's archive debris."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(
            part.startswith(".") or part == "__MACOSX" for part in path.relative_to(folder).parts
        )
    )


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype("uint8"))
    if image.has_transparency_data:  # Show it as a viewer does: on white.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")

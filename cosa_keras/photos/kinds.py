"""Paths, bytes, PIL images and arrays, as sources that `reading` takes.

A picture in memory is wrapped, uncompressed, as a file. So one decoder serves every kind, and the
caller may reuse an array or an image as soon as it has been taken.
"""

import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageFile

from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike
from cosa_keras.photos import colour_profiles, metadata
from cosa_keras.photos.decoding import FORMATS, upright
from cosa_keras.photos.reading import (
    InMemory,
    PhotoError,
    Source,
    check_bytes,
    check_size,
    encode_photo,
)

Photo = PathLike | bytes | bytearray | memoryview | Image.Image | np.ndarray
Photos = Photo | Iterable[Photo]
Result = TypeVar("Result")

_CHANNELS = (1, 3, 4)
_NOTES: dict[str, type] = {
    **dict.fromkeys(("exif", "xmp"), bytes),
    **dict.fromkeys((*metadata.RAW_EXIF, metadata.RAW_XMP), str),
}
_STORED_AS = {  # Pillow's modes that it can't write, or would not read back as they were.
    **dict.fromkeys(("RGBX", "HSV", "YCbCr"), "RGB"),
    **dict.fromkeys(("PA", "RGBa"), "RGBA"),
    "La": "LA",
    "I;16N": "I",
}


def sources_of(photos: Photos) -> Iterator[tuple[str, Source]]:
    """Each photo's name and source. One in memory is named by its place, as `<photo 0>`."""
    several: Any = photos if _are_several(photos) else [photos]
    return (source_of(photo, place) for place, photo in enumerate(several))


def source_of(photo: Photo, place: int = 0) -> tuple[str, Source]:
    """A wrong kind of thing raises `CosaError`. A bad photo fails only when it is read."""
    if isinstance(photo, str | os.PathLike):
        return os.fspath(photo), Path(photo)
    name = f"<photo {place}>"
    try:
        return name, InMemory(name, _as_file(photo, name))
    except PhotoError as error:
        return name, InMemory(name, error=str(error))


def by_name(
    work: Callable[[Iterator[Source]], Iterable[Result]], photos: Photos
) -> Iterator[tuple[str, Result]]:
    """Each photo's name with its result. `work` may read ahead, and alone holds the photos."""
    names = deque[str]()

    def taken() -> Iterator[Source]:
        for name, source in sources_of(photos):
            names.append(name)
            yield source

    return ((names.popleft(), result) for result in work(taken()))


def _are_several(photos: object) -> bool:
    if isinstance(photos, np.ndarray):
        return photos.ndim == (1 if photos.dtype.kind in "OU" else 4)
    is_one = isinstance(photos, str | bytes | bytearray | memoryview | os.PathLike)
    # An open file would give its lines, and a tensor its rows.
    is_tensor = len(getattr(photos, "shape", ())) > 1
    return isinstance(photos, Iterable) and not (is_one or is_tensor or hasattr(photos, "read"))


def _as_file(photo: object, name: str) -> bytes:
    if isinstance(photo, bytes | bytearray | memoryview):
        check_bytes(memoryview(photo).nbytes, name)
        return bytes(photo)
    if isinstance(photo, np.ndarray):
        return encode_photo(_image_of(photo, name), "TIFF")
    if not isinstance(photo, Image.Image):
        advice = " Give its `read()`." if hasattr(photo, "read") else ""
        raise CosaError(
            "A photo is a path, a file's bytes, a PIL image or a uint8 NumPy array. "
            f"Received: {type(photo).__name__}, as {name}.{advice}"
        )
    check_size(photo.size, name)
    try:
        return _unread_file(photo, name) or _wrapped(photo)
    except PhotoError:
        raise
    except Exception as error:  # Pillow raises many types for a damaged or a closed image.
        cause = str(error).strip() or "its file is closed"
        raise PhotoError(f"{name}: the image can't be loaded ({cause})") from None


def _image_of(pixels: np.ndarray, name: str) -> Image.Image:
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in _CHANNELS)
    if pixels.dtype != np.uint8 or not is_picture or not pixels.size:
        raise CosaError(
            "An array must be uint8, from 0 to 255, of shape [height, width, 3] for RGB, "
            "[height, width, 4] for RGBA or [height, width] for grey. "
            f"Received: {pixels.dtype} of shape {list(pixels.shape)}, as {name}."
        )
    check_size(pixels.shape[:2], name)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _unread_file(image: Image.Image, name: str) -> bytes | None:
    """The file of an image that is as `Image.open` left it. Its pixels stay unloaded."""
    if not (isinstance(image, ImageFile.ImageFile) and image.tile and image.fp):
        return None
    if image.tell() or image.format not in (*FORMATS, "MPO"):
        return None
    at = image.fp.tell()
    try:
        image.fp.seek(0, io.SEEK_END)
        check_bytes(image.fp.tell(), name)
        image.fp.seek(0)
        return bytes(image.fp.read())
    finally:
        image.fp.seek(at)


def _wrapped(image: Image.Image) -> bytes:
    image.load()  # A PNG's notes may follow its pixels.
    notes = {key: x for key, kind in _NOTES.items() if isinstance(x := image.info.get(key), kind)}
    picture = image.convert(_STORED_AS[image.mode]) if image.mode in _STORED_AS else image.copy()
    picture = upright(picture, metadata.orientation(notes))
    picture.info = {key: x for key, x in picture.info.items() if key == "transparency"}
    # TIFF holds every depth and colour space, but no transparent key or palette entry.
    kind = "PNG" if picture.info or picture.mode == "P" else "TIFF"
    return encode_photo(picture, kind, icc_profile=_profile(image, notes), compress_level=0)


def _profile(image: Image.Image, notes: metadata.Notes) -> bytes | None:
    if isinstance(embedded := image.info.get("icc_profile"), bytes) and embedded:
        return embedded
    if metadata.is_marked_adobe_rgb(notes):
        return colour_profiles.ADOBE_RGB
    return colour_profiles.BY_NUMBER.get(image.info.get("nclx_profile", {}).get("color_primaries"))

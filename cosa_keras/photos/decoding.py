"""One photo file: what its header says, and then its picture in upright sRGB."""

import io
import re
from contextlib import suppress

import numpy as np
import pi_heif
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from cosa_keras.photos import colour_profiles, metadata, tiff_layouts
from cosa_keras.photos.deep_levels import fills_its_scale, to_levels
from cosa_keras.photos.metadata import (
    ORIENTATION_TAG,
    PNG_COLOURS,
    PNG_DEPTH,
    PNG_GREYS,
    RAW_EXIF,
)

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PERCEPTUAL_QUANTIZER = 16  # The curve of HDR10, by its number in ITU-T H.273.

pi_heif.register_heif_opener()


class UnreadableKindError(Exception):
    """The file may be whole, but its picture can't be given rightly."""


class PhotoFile:
    """Making one reads the header alone; nothing is inflated before `picture`."""

    def __init__(self, data: bytes) -> None:
        self._data, self._notes = metadata.split_notes(data)
        self.image, self._overruled = self._open()
        kind = self.image.format
        if kind == "WEBP":
            self._notes = self.image.info
        elif kind == "AVIF":  # Pillow words the container's turn as EXIF, and leaves it to us.
            self._notes = {"exif": self.image.info.get("exif")}
        self._orientation = metadata.orientation(self._notes)  # TIFF and HEIC load upright.
        self._depth, self._is_signed = self._data[PNG_DEPTH] if kind == "PNG" else 8, False
        if isinstance(self.image, TiffImageFile):
            self._depth = tiff_layouts.depth(self.image)
            self._is_signed = tiff_layouts.is_signed(self.image)
        self._mode = self._colour_mode()
        self.profile = self._profile()
        self._to_srgb = colour_profiles.conversion(self.profile, self._mode)

    @property
    def is_deep(self) -> bool:
        """Whether its samples are other than unsigned bytes, and so need a scale."""
        return (self._depth > 8 and self._mode != "CMYK") or self._is_signed

    def is_plain(self) -> bool:
        """Whether its picture is what Pillow's own `exif_transpose` and `convert` make of it."""
        if self._to_srgb or self.is_deep or self._overruled or self._has_narrow_key():
            return False
        notes = {
            key: self._notes[key] for key in ("exif", "xmp", RAW_EXIF[0]) if key in self._notes
        }
        stand_in, pillows = Image.new("1", (1, 1)), 1  # A PNG's `getexif` would inflate it.
        stand_in.info.update(notes.items())
        with suppress(Exception):  # Odd EXIF raises many types.
            pillows = stand_in.getexif().get(ORIENTATION_TAG, 1)
        return _TURNS.get(pillows) == _TURNS.get(self._orientation)

    def picture(self) -> Image.Image:
        """In mode RGB. What is transparent is shown as a viewer does: on white."""
        image = self._levelled() if self.is_deep else self.image
        image.load()
        if self._has_narrow_key():
            most = 2**self._depth - 1
            image.info["transparency"] = (image.info["transparency"] & most) * 255 // most
        opacity = None
        if image.has_transparency_data:
            image = _in_mode(image.convert("LA") if image.mode == "La" else image, "RGBA")
            opacity = image.getchannel("A")
        if self._to_srgb:
            image = self._to_srgb(_in_mode(image, self._mode))
        image = _in_mode(image, "RGB")
        if opacity:
            image.putalpha(opacity)
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image).convert("RGB")
        return upright(image, self._orientation)

    def _open(self) -> tuple[Image.Image, bool]:
        if self._data.startswith(tiff_layouts.TIFF_MAGIC):
            return tiff_layouts.open_tiff(self._data)
        return Image.open(io.BytesIO(self._data), formats=FORMATS), False

    def _colour_mode(self) -> str:
        if self.image.format == "PNG":  # Pillow opens deep grey with opacity as RGBA.
            return "L" if self._data[PNG_COLOURS] in PNG_GREYS else "RGB"
        if self.image.mode in ("1", "L", "LA", "La", "F") or self.image.mode.startswith("I"):
            return "L"
        return "CMYK" if self.image.mode == "CMYK" else "RGB"

    def _profile(self) -> bytes:
        embedded = self._notes.get("icc_profile") or self.image.info.get("icc_profile")
        if embedded and isinstance(embedded, bytes) and self.image.mode != "LAB":
            return embedded
        if self.image.format == "JPEG" and metadata.is_marked_adobe_rgb(self._notes):
            return colour_profiles.ADOBE_RGB
        is_heif = self.image.format in ("AVIF", "HEIF")
        if is_heif and (numbers := re.search(rb"(?s)colrnclx\0(.)\0(.)", self._data)):
            if ord(numbers[2]) == _PERCEPTUAL_QUANTIZER:
                raise UnreadableKindError("an HDR (PQ) photo, which can't be read. Save it as JPEG")
            return colour_profiles.BY_NUMBER.get(ord(numbers[1]), b"")
        return b""

    def _has_narrow_key(self) -> bool:
        """Pillow widens grey of 2 or 4 bits, but not the one value that is to be transparent."""
        return self.image.mode == "L" and self._depth < 8 and "transparency" in self.image.info

    def _levelled(self) -> Image.Image:
        image, white_is_zero, key = self.image, False, self.image.info.get("transparency")
        if len(image.getbands()) > 1:  # Pillow keeps the high bytes.
            samples = np.asarray(image)[..., :3]
            if key is None and fills_its_scale(samples):
                return image
            samples = samples.astype("uint16") << 8 | self._low_bytes()
        elif isinstance(image, TiffImageFile):
            samples, white_is_zero = tiff_layouts.grey_samples(image)
        else:
            samples = np.asarray(image)
        is_short = self._depth == 16 and samples.dtype.kind == "u" and not white_is_zero
        if is_short and fills_its_scale(high := (samples >> 8).astype("uint8")):
            levelled = Image.fromarray(high)
        else:
            levelled = Image.fromarray(to_levels(samples, white_is_zero))
        if key is not None:
            levelled.putalpha(Image.fromarray((np.atleast_3d(samples) != key).any(-1)))
        elif image.mode == "RGBA":
            levelled.putalpha(image.getchannel("A"))
        return levelled

    def _low_bytes(self) -> np.ndarray:
        """Of 16-bit colour: what Pillow takes for the high ones in the other byte order."""
        image, _ = self._open()
        others = {"16B": "16L", "16L": "16B", "16N": "16B" if np.little_endian else "16L"}
        for number, tile in enumerate(tiles := getattr(image, "tile", [])):
            layout, *more = (tile.args,) if isinstance(tile.args, str) else tile.args
            bands, _, order = layout.partition(";")
            if bands == "LA":  # Read as RGBA, its second byte is the grey's low one.
                tiles[number] = tile._replace(args="RGBA")
            else:
                tiles[number] = tile._replace(args=(f"{bands};{others[order]}", *more))
        return np.asarray(image)[..., slice(1, 2) if self._mode == "L" else slice(3)]


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation > 1 else image


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)

"""The layouts of TIFF that Pillow opens, but on its own would give other pixels for."""

import io
import re
import threading

import numpy as np
from PIL import Image, TiffImagePlugin, TiffTags, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO, _RGB, _CMYK, _YCBCR = 0, 2, 5, 6
_UNSIGNED, _SIGNED = 1, 2
_PAGES_SEARCHED = 8
_CHOOSING_DECODER = threading.Lock()


class _Tiff(TiffImageFile):
    def getexif(self) -> Image.Exif:
        """Pillow calls it as it opens a page, and fails on XMP that is stored as text."""
        if not isinstance(self.info.get("xmp", b""), bytes):
            self.info["xmp"] = str(self.info["xmp"]).encode()
        return super().getexif()


def open_tiff(data: bytes) -> tuple[TiffImageFile, bool]:
    """Its first page that is no preview, and whether Pillow's own choices had to be overruled."""
    image = _main_page(data, libtiff=False)
    if needs_libtiff := _needs_libtiff(image):
        image = _main_page(data, libtiff=True)
    if image.use_load_libtiff:  # It gives the machine's byte order, whatever the file's.
        (tile,) = image.tile
        assert isinstance(tile.args, tuple)
        layout = re.sub(r"^([IF];\d+)B?([SF])$", r"\1N\2", tile.args[0])
        image.tile = [tile._replace(args=(layout, *tile.args[1:]))]
    exif = image.getexif()
    for pointer in TiffTags.TAGS_V2_GROUPS:  # Loading would follow them, and fail on an odd one.
        if pointer in exif:
            del exif[pointer]
    return image, needs_libtiff or image.tell() > 0


def depth(image: TiffImageFile) -> int:
    return int(image.tag_v2.get(Tag.BitsPerSample, (1,))[0])


def is_signed(image: TiffImageFile) -> bool:
    return bool(image.tag_v2.get(Tag.SampleFormat, (_UNSIGNED,))[0] == _SIGNED)


def grey_samples(image: TiffImageFile) -> tuple[np.ndarray, bool]:
    """A deep or signed grey image's numbers, and whether white is zero."""
    samples = np.asarray(image)
    if image.mode in ("L", "I"):  # Pillow has one type for each width.
        samples = samples.view(f"{'i' if is_signed(image) else 'u'}{samples.itemsize}")
    return samples, image.tag_v2.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO


def _first_page(data: bytes) -> TiffImageFile:
    try:
        return _Tiff(io.BytesIO(data))
    except SyntaxError as error:  # How a plugin of Pillow's says that it can't read a file.
        raise UnidentifiedImageError(str(error)) from None


def _main_page(data: bytes, libtiff: bool) -> TiffImageFile:
    with _CHOOSING_DECODER:  # Pillow has no switch for a single file.
        before, TiffImagePlugin.READ_LIBTIFF = TiffImagePlugin.READ_LIBTIFF, libtiff
        try:
            image = _first_page(data)
            for page in range(_PAGES_SEARCHED):
                try:
                    image.seek(page)
                except EOFError:
                    break
                if image.tag_v2.get(Tag.NewSubfileType) != 1:
                    return image
            image.seek(0)
            return image
        finally:
            TiffImagePlugin.READ_LIBTIFF = before


def _needs_libtiff(image: TiffImageFile) -> bool:
    """Pillow reads uncompressed files itself, and knows only the simplest separate planes."""
    colours = image.tag_v2.get(Tag.PhotometricInterpretation)
    simple = depth(image) == 8 and colours in (_RGB, _CMYK) and Tag.ExtraSamples not in image.tag_v2
    in_planes = image.tag_v2.get(Tag.PlanarConfiguration) == 2
    return not image.use_load_libtiff and (colours == _YCBCR or (in_planes and not simple))

"""Photo files as cameras and other programs write them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, PngImagePlugin

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda x: x,
    2: np.fliplr,
    3: lambda x: np.rot90(x, 2),
    4: np.flipud,
    5: lambda x: x.swapaxes(0, 1),
    6: np.rot90,
    7: lambda x: np.rot90(x, 2).swapaxes(0, 1),
    8: lambda x: np.rot90(x, -1),
}


def saved(pixels, kind, mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def turned(pixels, kind, orientation, endian=">"):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x010F], exif[0x0112] = "Camera", orientation
    return saved(STORED[orientation](pixels), kind, exif=exif)


def turned_by_xmp(pixels, kind, orientation, form='<x tiff:Orientation="{}"/>'):
    text, chunks = form.format(orientation), PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", text)
    return saved(STORED[orientation](pixels), kind, xmp=text.encode(), pnginfo=chunks)


def with_exif_last(png):
    start = png.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(png[start : start + 4])
    return png[:start] + png[end:-12] + png[start:end] + png[-12:]


def enormous_png():
    header = b"IHDR" + struct.pack(">II5B", 13_000, 13_000, 8, 2, 0, 0, 0)
    small = saved(np.zeros((8, 8, 3), "uint8"), "PNG")
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]

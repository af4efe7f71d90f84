"""Photo files as cameras and other programs write them."""

import io
import struct
import zlib

import numpy as np
import tifffile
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


def with_chunk(png, kind, body, last=False):
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    at = -12 if last else 33
    return png[:at] + chunk + png[at:]


def with_segment(jpeg, marker, body):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]


def png_of(samples, depth=16):
    """Grey or colour, with or without opacity, in depths that Pillow can't write."""
    height, width, channels = np.atleast_3d(samples).shape
    bits = np.unpackbits(samples.astype(">u2").reshape(-1, 1).view("uint8"), axis=1)[:, -depth:]
    rows = np.pad(np.packbits(bits.reshape(height, -1), axis=1), [(0, 0), (1, 0)])
    header = struct.pack(">II5B", width, height, depth, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    empty = b"\x89PNG\r\n\x1a\n" + saved(np.zeros((1, 1), "uint8"), "PNG")[-12:]
    headed = with_chunk(empty, b"IHDR", header, last=True)
    return with_chunk(headed, b"IDAT", zlib.compress(rows.tobytes()), last=True)


def tiff_of(samples, **options):
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


def exif_of(*entries, rest=b""):
    """A big-endian directory of (tag, type, count, value). `rest` starts with the next's place."""
    table = b"".join(struct.pack(">HHI4s", *entry) for entry in entries)
    return b"MM\0*\0\0\0\x08" + struct.pack(">H", len(entries)) + table + (rest or bytes(4))


# Linear RGB to XYZ in D50 light, as published for each space.
TO_XYZ = {
    "sRGB": [[0.43607, 0.38506, 0.14308], [0.22250, 0.71688, 0.06062], [0.01393, 0.09710, 0.71417]],
    "P3": [[0.51510, 0.29196, 0.15715], [0.24118, 0.69224, 0.06658], [-0.00105, 0.04188, 0.78438]],
    "Adobe": [
        [0.60976, 0.20524, 0.14922],
        [0.31112, 0.62566, 0.06322],
        [0.01948, 0.06089, 0.74484],
    ],
}


def _fixed(*numbers):
    return struct.pack(f">{len(numbers)}i", *(round(x * 65536) for x in numbers))


def srgb_light(levels):
    x = levels / 255
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def sampled_curve(light):
    return (
        struct.pack(">4s4xI", b"curv", len(light)) + np.round(light * 65535).astype(">u2").tobytes()
    )


def gamma_curve(gamma):
    return struct.pack(">4s4xIH2x", b"curv", 1, round(gamma * 256))


def parametric_curve(kind, *numbers):
    return struct.pack(">4s4xH2x", b"para", kind) + _fixed(*numbers)


SRGB_CURVE = parametric_curve(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def profile_of(tags, space=b"RGB "):
    white = _fixed(0.9642, 1, 0.8249)
    tags, table, body = {b"wtpt": b"XYZ \0\0\0\0" + white, **tags}, b"", b""
    for name, content in tags.items():
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(body), len(content))
        body += content
    size, kind = 132 + len(table + body), b"mntr" + space + b"XYZ "
    return (
        struct.pack(">I4xB3x12s12x4s28x12s48xI", size, 2, kind, b"acsp", white, len(tags))
        + table
        + body
    )


def rgb_profile(space, curve, **more):
    tags = {name.encode(): content for name, content in more.items()}
    for letter, column in zip("rgb", np.transpose(TO_XYZ[space]), strict=True):
        tags[f"{letter}XYZ".encode()] = b"XYZ \0\0\0\0" + _fixed(*column)
        tags[f"{letter}TRC".encode()] = curve
    return profile_of(tags)


def table_of(light):
    """A lookup table, from the linear sRGB at the corners [2, ..., 2, 3] of its inputs."""
    inputs, ramp = light.ndim - 1, b"\0\0\xff\xff"
    header = struct.pack(">4s4x3Bx36sHH", b"mft2", inputs, 3, 2, _fixed(*np.eye(3).flat), 2, 2)
    corners = np.round(light @ np.transpose(TO_XYZ["sRGB"]) * 32768).astype(">u2")
    return header + ramp * inputs + corners.tobytes() + ramp * 3


def as_srgb(light, space="sRGB"):
    """The sRGB levels of a space's linear light, by the textbook."""
    x = (light @ (np.linalg.inv(TO_XYZ["sRGB"]) @ TO_XYZ[space]).T).clip(0, 1)
    return np.round(255 * np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055))

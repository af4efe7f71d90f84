"""Odd photo files, each with the picture that it shows."""

import io
import struct
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

import photo_files as files
from photo_files import STORED, exif_of, png_of, tiff_of, with_chunk, with_segment
from places import DATA

FOLDER = DATA / "odd_photos"
COLOUR, GREY = (np.asarray(Image.open(FOLDER / f"{x}-right.png")) for x in ("colour", "grey"))
SIDEWAYS, DEEP, DEEP_GREY = STORED[6](COLOUR), np.uint16(COLOUR), np.uint16(GREY)
STRETCHED = (GREY - 60.0) * 255 / 140
_COARSE = ("colour-turned-odd-exif.jpg", "colour.avif", "colour-10-bit.heic")
HOLE = GREY[0, 0] == GREY


def saved(pixels, kind, mode=None, **options):
    finely = {"quality": 98, "subsampling": 0} if kind in ("JPEG", "MPO") else {}
    if kind == "AVIF":
        finely = {"quality": 98, "subsampling": "4:4:4", "speed": 10}
    return files.saved(pixels, kind, mode, **finely, **options)


class Odd(NamedTuple):
    """`served` is whether an export must read it, and not refuse it."""

    data: bytes
    picture: np.ndarray = COLOUR
    served: bool = True
    error: float = 2  # On average, in levels.

    @property
    def rgb(self):
        return np.broadcast_to(np.atleast_3d(self.picture), (*self.picture.shape[:2], 3))


def _kept():
    for path in sorted(FOLDER.iterdir()):
        picture = GREY if path.name.startswith("grey") else COLOUR
        if "p3" in path.name:
            picture = files.as_srgb(files.srgb_light(COLOUR), "P3")
        error = 5 if path.name in _COARSE else 2
        yield path.name, Odd(path.read_bytes(), picture, "12-bits" not in path.name, error)


def _deep():
    holed, opacity = np.where(HOLE, 255, GREY), np.where(HOLE, 0, 65535)
    for bits in (10, 12, 16):
        for name, samples, picture in [("grey", DEEP_GREY, GREY), ("colour", DEEP, COLOUR)]:
            wide = samples << (bits - 8)
            yield f"{name} of {bits} bits, PNG", Odd(png_of(wide), picture, bits == 16)
            shown = np.where(HOLE[..., None], 255, np.atleast_3d(picture))
            with_opacity = png_of(np.dstack([wide, opacity]))
            yield f"{name} of {bits} bits with opacity", Odd(with_opacity, shown, bits == 16)
    key = struct.pack(">H", DEEP_GREY[0, 0] * 256)
    yield "deep grey with a key", Odd(with_chunk(png_of(DEEP_GREY * 256), b"tRNS", key), holed)
    yield (
        "deep colour with a key",
        Odd(with_chunk(png_of(np.dstack([DEEP_GREY * 256] * 3)), b"tRNS", key * 3), holed),
    )
    for bits in (1, 2, 4, 8):
        few = GREY >> (8 - bits)
        yield f"grey of {bits} bits", Odd(png_of(few, bits), few * (255 // (2**bits - 1)))
        keyed = with_chunk(png_of(few, bits), b"tRNS", struct.pack(">H", few[0, 0]))
        yield (
            f"{bits} bits with a key",
            Odd(keyed, np.where(few == few[0, 0], 255, few * (255 // (2**bits - 1)))),
        )
    unknown = np.where(HOLE, np.nan, GREY / 255).astype("f4")
    for order in "<>":
        for packing in (None, "zlib"):
            for name, (samples, picture, options) in {
                "12 bits": (DEEP_GREY * 16, GREY, {}),
                "12 bits of colour": (DEEP * 16, COLOUR, {}),
                "signed": (np.int16(GREY) * 20 - 2000, STRETCHED, {}),
                "signed bytes": (np.int8(np.int16(GREY) - 128), STRETCHED, {}),
                "int32": (np.int32(GREY) * 256, GREY, {}),
                "float": (np.float32(GREY), GREY, {}),
                "float about zero": (np.float32(GREY / 100 - 1), STRETCHED, {}),
                "float past one": (np.float32(GREY / 100), STRETCHED, {}),
                "thermal": (DEEP_GREY + 29000, STRETCHED, {}),
                "NaN": (unknown, np.where(HOLE, 0, GREY), {}),
                "white is zero": (255 - GREY, GREY, {"photometric": "miniswhite"}),
                "float white is zero": (
                    np.float32(1 - GREY / 255),
                    GREY,
                    {"photometric": "miniswhite"},
                ),
                "planes": (np.moveaxis(COLOUR, 2, 0), COLOUR, {"planarconfig": "separate"}),
                "deep planes": (
                    np.moveaxis(DEEP * 257, 2, 0),
                    COLOUR,
                    {"planarconfig": "separate"},
                ),
                "deep tiles": (DEEP * 257, COLOUR, {"tile": (32, 32)}),
            }.items():
                options = {"photometric": "rgb" if samples.ndim == 3 else None, **options}
                data = tiff_of(samples, byteorder=order, compression=packing, **options)
                yield f"TIFF {name} {order} {packing}", Odd(data, picture)
    yield "TIFF uint32", Odd(tiff_of(np.uint32(GREY) << 24), STRETCHED)


def _kinds():
    lab = ImageCms.buildTransform(*map(ImageCms.createProfile, ("sRGB", "LAB")), "RGB", "LAB")
    lab.apply(Image.fromarray(COLOUR)).save(file := io.BytesIO(), "TIFF")
    yield "LAB", Odd(file.getvalue())
    for packing in ("raw", "tiff_lzw"):
        yield f"YCbCr {packing}", Odd(saved(COLOUR, "TIFF", "YCbCr", compression=packing))
        for n in (3, 6):
            data = saved(STORED[n](COLOUR), "TIFF", "YCbCr", compression=packing, tiffinfo={274: n})
            yield f"YCbCr {packing} turned {n}", Odd(data)
    more = {"save_all": True, "append_images": [Image.fromarray(255 - COLOUR)], "lossless": True}
    for kind in ("PNG", "TIFF", "WEBP", "MPO", "AVIF"):
        yield f"two frames of {kind}", Odd(saved(COLOUR, kind, **more))
    with files.tifffile.TiffWriter(file := io.BytesIO()) as pages:
        pages.write(COLOUR[::8, ::8], subfiletype=1)
        pages.write(COLOUR)
    yield "TIFF with its preview first", Odd(file.getvalue())


def _turned():
    six, jpeg, png = (0x0112, 3, 1, b"\0\6"), saved(SIDEWAYS, "JPEG"), saved(SIDEWAYS, "PNG")
    upright = {"JPEG": saved(COLOUR, "JPEG"), "PNG": saved(COLOUR, "PNG")}
    for name, (exif, turns) in {
        "a long orientation": (exif_of((0x0112, 4, 1, b"\0\0\0\6")), True),
        "a maker out of bounds": (exif_of((0x010F, 2, 99, b"\0\1\0\0"), six), True),
        "a pointer to nowhere": (exif_of(six, (0x8769, 4, 1, b"\x7f\0\0\0")), True),
        "a resolution in words": (
            exif_of(six, (0x011A, 2, 2, b"7"), (0x0128, 3, 1, b"\0\2")),
            True,
        ),
        "a cut end": (exif_of(six, (0x0131, 2, 2, b"a"))[:-9], True),
        "no header": (b"nonsense", False),
        "nothing": (b"", False),
        "orientation 9": (exif_of((0x0112, 3, 1, b"\0\x09")), False),
        "a turned thumbnail": (exif_of(rest=b"\0\0\0\x0e" + exif_of(six)[8:]), False),
    }.items():
        pixels, marked = SIDEWAYS if turns else COLOUR, b"Exif\0\0" + exif
        yield f"JPEG's EXIF has {name}", Odd(with_segment(saved(pixels, "JPEG"), 0xE1, marked))
        yield f"PNG's EXIF has {name}", Odd(with_chunk(saved(pixels, "PNG"), b"eXIf", exif))
        yield f"WebP's EXIF has {name}", Odd(saved(pixels, "WEBP", exif=marked, lossless=True))
    exif, xmp = b"Exif\0\0" + exif_of(six), b"<x tiff:Orientation='6'/>"
    preview = b"Photoshop 3.0\08BIM\x04\x0c" + with_segment(jpeg, 0xE1, exif)
    yield "a preview with its own EXIF", Odd(with_segment(upright["JPEG"], 0xED, preview))
    yield "a second photo at the end", Odd(upright["JPEG"] + with_segment(jpeg, 0xE1, exif))
    yield "a comment like XMP", Odd(with_segment(upright["JPEG"], 0xFE, b'tiff:Orientation="6"'))
    yield "a cut Photoshop block", Odd(with_segment(upright["JPEG"], 0xED, preview[:20]))
    late = with_segment(jpeg, 0xE1, exif)
    yield "fill bytes", Odd(late[:2] + b"\xff\xff" + late[2:])
    for _ in range(3):
        late = with_segment(late, 0xE4, bytes(65000))
    yield "EXIF far in", Odd(late)
    by_xmp = with_segment(jpeg, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + xmp)
    yield "XMP in single quotes", Odd(by_xmp)
    yield "XMP beside broken EXIF", Odd(with_segment(by_xmp, 0xE1, b"Exif\0\0nonsense"))
    yield (
        "EXIF over stale XMP",
        Odd(
            with_segment(
                saved(COLOUR, "JPEG", xmp=b'tiff:Orientation="6"'),
                0xE1,
                b"Exif\0\0" + exif_of((0x0112, 3, 1, b"\0\1")),
            )
        ),
    )
    yield "eXIf with JPEG's mark", Odd(with_chunk(png, b"eXIf", exif))
    yield (
        "packed XMP",
        Odd(
            with_chunk(
                png, b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(bytes(2**21) + xmp)
            )
        ),
    )
    for name, content in [("exif", exif), ("APP1", exif), ("xmp", xmp)]:
        key, text = (
            f"Raw profile type {name}\0".encode(),
            f"\n{name}\n{len(content):8}\n{content.hex(chr(10), 36)}\n".encode(),
        )
        yield f"raw {name}", Odd(with_chunk(png, b"tEXt", key + text))
        yield (
            f"raw {name}, packed, last",
            Odd(with_chunk(png, b"zTXt", key + b"\0" + zlib.compress(text), last=True)),
        )
    yield (
        "raw EXIF that is no hex",
        Odd(with_chunk(upright["PNG"], b"tEXt", b"Raw profile type exif\0\n\n\nzz"), served=False),
    )
    yield (
        "a note with a wrong checksum",
        Odd(with_chunk(upright["PNG"], b"tEXt", b"a\0mine").replace(b"mine", b"ours")),
    )
    yield (
        "TIFF with a pointer to nowhere",
        Odd(
            tiff_of(SIDEWAYS, extratags=[(274, "H", 1, 6), (40964, "I", 1, 2**30)]).replace(
                b"\x04\xa0\4\0", b"\x05\xa0\4\0"
            )
        ),
    )
    yield (
        "TIFF with XMP as text",
        Odd(tiff_of(SIDEWAYS, extratags=[(700, "s", 0, 'tiff:Orientation="6"')])),
    )
    for n in STORED:
        yield f"AVIF turned {n}", Odd(files.turned(COLOUR, "AVIF", n), error=5)
    yield "AVIF with stale XMP", Odd(saved(COLOUR, "AVIF", xmp=b'<x tiff:Orientation="6"/>'))
    avif = files.turned(COLOUR, "AVIF", 6)
    yield "AVIF with broken EXIF", Odd(avif.replace(b"MM\0*", b"????"), error=5)


P3 = files.rgb_profile("P3", files.SRGB_CURVE)
SRGB_PROFILES = {
    "LittleCMS": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
    "sampled": files.rgb_profile(
        "sRGB", files.sampled_curve(files.srgb_light(np.linspace(0, 255, 1024)))
    ),
    "coarse": files.rgb_profile(
        "sRGB", files.sampled_curve(files.srgb_light(np.linspace(0, 255, 26)))
    ),
}
IGNORED_PROFILES = {
    "nonsense": b"nonsense" * 40,
    "cut": P3[:-50],
    "for grey": files.profile_of({b"kTRC": files.gamma_curve(1)}, b"GRAY"),
}


def _profiled():
    light, shades = files.srgb_light(COLOUR), COLOUR / 255
    p3, adobe = files.as_srgb(light, "P3"), files.as_srgb(shades**2.2, "Adobe")
    for kind in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF"):
        yield f"Display P3 {kind}", Odd(saved(COLOUR, kind, icc_profile=P3, lossless=True), p3)
    for name, (curve, picture) in {
        "gamma": (files.gamma_curve(2.2), adobe),
        "sampled": (files.sampled_curve(np.linspace(0, 1, 999) ** 2.2), adobe),
        "straight": (files.sampled_curve(np.zeros(0)), files.as_srgb(shades, "Adobe")),
        "type 0": (files.parametric_curve(0, 2.2), adobe),
        "type 1": (
            files.parametric_curve(1, 2, 1.1, -0.1),
            files.as_srgb((1.1 * shades - 0.1) ** 2, "Adobe"),
        ),
        "type 2": (
            files.parametric_curve(2, 2, 0.98, 0.001, 0.0376),
            files.as_srgb(shades**2, "Adobe"),
        ),
        "type 4": (
            files.parametric_curve(4, 2, 1, 0, 0.3, 0.3, 0, 0),
            files.as_srgb(shades * shades.clip(0.3), "Adobe"),
        ),
    }.items():
        yield (
            f"Adobe RGB, curve {name}",
            Odd(saved(COLOUR, "PNG", icc_profile=files.rgb_profile("Adobe", curve)), picture),
        )
    long = files.rgb_profile("P3", files.SRGB_CURVE, note=bytes(70_000))
    yield "a profile in two segments", Odd(saved(COLOUR, "JPEG", icc_profile=long), p3)
    inner = exif_of((0xA005, 4, 1, b"\0\0\0\x2c"))[8:] + exif_of((1, 2, 4, b"R03"))[8:]
    marked = b"Exif\0\0" + exif_of((0x8769, 4, 1, b"\0\0\0\x1a")) + inner
    yield "a camera's mark for Adobe RGB", Odd(saved(COLOUR, "JPEG", exif=marked), adobe)
    clear = np.dstack([COLOUR, np.where(HOLE, 0, 255).astype("uint8")])
    yield (
        "P3 with opacity",
        Odd(saved(clear, "PNG", icc_profile=P3), np.where(HOLE[..., None], 255, p3)),
    )
    palette = Image.fromarray(COLOUR).quantize()
    palette.save(file := io.BytesIO(), "PNG", icc_profile=P3)
    yield (
        "P3 palette",
        Odd(
            file.getvalue(),
            files.as_srgb(files.srgb_light(np.asarray(palette.convert("RGB"))), "P3"),
        ),
    )
    linear, bright = IGNORED_PROFILES["for grey"], files.as_srgb(np.dstack([GREY / 255] * 3))
    for kind in ("JPEG", "PNG", "TIFF"):
        yield f"linear grey {kind}", Odd(saved(GREY, kind, icc_profile=linear), bright)
    yield "deep linear grey", Odd(saved(DEEP_GREY * 257, "PNG", icc_profile=linear), bright)
    dark = files.rgb_profile("P3", files.sampled_curve(np.zeros(9)))
    yield (
        "a profile that makes all black",
        Odd(saved(COLOUR, "PNG", icc_profile=dark), served=False),
    )
    corners = np.stack(np.indices((2, 2, 2)), -1).astype(float)
    tabled = files.rgb_profile("sRGB", files.SRGB_CURVE, A2B0=files.table_of(corners))
    yield (
        "RGB by a table",
        Odd(saved(COLOUR, "PNG", icc_profile=tabled), files.as_srgb(shades), False),
    )
    inks = files.table_of(np.stack([1 - corners, 0 * corners], 3))
    press = files.profile_of({b"A2B0": inks}, b"CMYK")
    for kind in ("JPEG", "TIFF"):
        yield (
            f"CMYK {kind}",
            Odd(saved(COLOUR, kind, "CMYK", icc_profile=press), files.as_srgb(shades), False),
        )


ODD = {name: odd for group in (_kept, _deep, _kinds, _turned, _profiled) for name, odd in group()}

"""From the colours of a photo's ICC profile to sRGB, which is what encoders were trained on."""

import io
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from PIL import Image, ImageCms

# The XYZ, in the profiles' D50 light, of full red, green and blue.
SRGB = ((0.43604, 0.22248, 0.01392), (0.38511, 0.71690, 0.09707), (0.14305, 0.06061, 0.71391))
_ADOBE = ((0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457))
_P3 = ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407))
_BT2020 = ((0.67348, 0.27904, -0.00193), (0.16566, 0.67534, 0.02998), (0.12505, 0.04561, 0.79684))
_D50 = (0.9642, 1.0, 0.8249)
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)

# Makers round sRGB each in their own way. A profile that moves no probe further than this is sRGB.
SRGB_TOLERANCE = 3
END_TOLERANCE = 64  # One that moves black or white, the first and last probes, further is broken.
_STEPS = (0, 8, 24, 64, 128, 192, 255)
PROBES = np.stack(np.meshgrid(_STEPS, _STEPS, _STEPS), -1).reshape(1, -1, 3).astype("uint8")

SPACES = {"L": b"GRAY", "RGB": b"RGB ", "CMYK": b"CMYK"}
TABLE_TAGS = (b"A2B0", b"A2B1", b"D2B1")  # Where a profile has these, they replace its matrix.

Conversion = Callable[[Image.Image], Image.Image]


def _matrix_profile(primaries: Sequence[Sequence[float]], curve: Sequence[float]) -> bytes:
    """An ICC profile. `curve` has the five parameters of its parametric type 3."""

    def fixed(numbers: Sequence[float]) -> bytes:
        return b"".join(struct.pack(">i", round(x * 2**16)) for x in numbers)

    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(_D50)}
    for letter, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[letter + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(primary)
        tags[letter + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed(curve)
    table, at = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, at, len(content))
        at += len(content)
    header = struct.pack(">I4xB3x12s12x4s28x12s48x", at, 4, b"mntrRGB XYZ ", b"acsp", fixed(_D50))
    return header + table + b"".join(tags.values())


ADOBE_RGB = _matrix_profile(_ADOBE, (563 / 256, 1, 0, 0, 0))
# HEIC and AVIF may name their primaries by a number of ITU-T H.273, in place of a profile.
BY_NUMBER = {9: _matrix_profile(_BT2020, _SRGB_CURVE), 12: _matrix_profile(_P3, _SRGB_CURVE)}


@lru_cache(maxsize=8)
def conversion(profile: bytes, mode: str) -> Conversion | None:
    """What takes an image of `mode`, one of `SPACES`, to sRGB.

    There is none if the profile is sRGB already, is broken, or is for another kind of colour.
    """
    if profile[16:20] != SPACES[mode]:
        return None
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            flags | ImageCms.Flags.NOOPTIMIZE if mode == "L" else flags,
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "CMYK":
        return transform.apply
    probes = np.arange(256, dtype="uint8")[None] if mode == "L" else PROBES
    found = np.asarray(transform.apply(Image.fromarray(probes)), int)
    moves = np.abs(found - np.atleast_3d(probes))[0]
    if moves.max() <= SRGB_TOLERANCE or moves[[0, -1]].max() > END_TOLERANCE:
        return None
    # Optimised, a grey transform is several levels off in the shadows; otherwise it is slow.
    return (
        partial(Image.Image.point, lut=found[0, :, 1].tolist()) if mode == "L" else transform.apply
    )


def has_tables(profile: bytes) -> bool:
    """Whether its colours are in lookup tables, as a printer's are. An export can't apply those."""
    end = min(len(profile), 132 + 12 * int.from_bytes(profile[128:132]))
    return any(profile[at : at + 4] in TABLE_TAGS for at in range(132, end, 12))

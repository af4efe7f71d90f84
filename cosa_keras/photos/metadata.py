"""What a file says of its pixels: which way is up, and in which colours they are.

Pillow gives up on a whole JPEG or PNG over one odd note in it, so it gets them without their
notes, and the few that bear on the picture are read here. `graph_metadata.py` does the same.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

JPEG_MAGIC, PNG_MAGIC = b"\xff\xd8\xff", b"\x89PNG"  # The formats that an export takes.
EXIF_MARK, XMP_MARK, PROFILE_MARK = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
START_OF_SCAN, APP1, APP2 = 0xDA, 0xE1, 0xE2
PNG_DEPTH, PNG_COLOURS, PNG_GREYS = 24, 25, (0, 4)  # Two places in the header; the grey types.

# A PNG's text chunks. ImageMagick, GIMP and Exiv2 write the raw ones, in hex.
XMP_TEXT, RAW_XMP = "XML:com.adobe.xmp", "Raw profile type xmp"
RAW_EXIF = ("Raw profile type exif", "Raw profile type APP1")
XMP_ORIENTATION, XMP_VALUE_START = b"tiff:Orientation", r"""^\s*(?:=\s*["']|>)\s*"""

ORIENTATION_TAG, EXIF_TAG, INTEROPERABILITY_TAG, INDEX_TAG = 0x0112, 0x8769, 0xA005, 0x0001
WHOLE_NUMBER_BYTES = {1: 1, 3: 2, 4: 4, 8: 2, 9: 4, 13: 4}  # By the type of an EXIF entry.
ADOBE_RGB_INDEX = b"R03"

_SEGMENT = re.compile(rb"\xff[^\x00\x01\xd0-\xd9\xff]")  # Other markers have no length.
_JPEG_NOTES = {*range(APP1, 0xEE), 0xEF, 0xFE}  # APP0 and APP14 say how the colours are coded.
_PNG_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_NOTE_BYTES = 2**24

Notes = dict[Any, Any]  # Under the keys of Pillow's `Image.info`.


def split_notes(data: bytes) -> tuple[bytes, Notes]:
    """A JPEG or PNG without its notes, and those that matter. Other formats keep theirs."""
    if data.startswith(JPEG_MAGIC):
        return _split_jpeg(data)
    if data.startswith(PNG_MAGIC):
        return _split_png(data)
    if data[4:12] in (b"ftypavif", b"ftypavis"):  # Its container turns it, so EXIF has no say.
        return re.sub(rb"(?s)(infe\x02.{7})Exif", rb"\1skip", data, count=1), {}
    return data, {}


def orientation(notes: Notes) -> int:
    """EXIF's 1 to 8, for the photo itself and not its thumbnail. EXIF goes before XMP."""
    if 1 <= (number := _Exif(notes).number(ORIENTATION_TAG)) <= 8:
        return number
    xmp = notes.get("xmp") or _from_hex(notes.get(RAW_XMP, ""))
    rest = xmp.partition(XMP_ORIENTATION)[2]
    found = re.match(XMP_VALUE_START.encode() + b"([1-8])", rest)
    return int(found[1]) if found else 1


def is_marked_adobe_rgb(notes: Notes) -> bool:
    """Cameras embed no profile for Adobe RGB, but mark the photo as the DCF standard says."""
    exif = _Exif(notes)
    return exif.entry(EXIF_TAG, INTEROPERABILITY_TAG, INDEX_TAG)[8:11] == ADOBE_RGB_INDEX


class _Exif:
    """Finds single entries, whatever is wrong with the others."""

    def __init__(self, notes: Notes) -> None:
        raw = next((notes[key] for key in RAW_EXIF if notes.get(key)), "")
        self._data: bytes = (notes.get("exif") or _from_hex(raw)).removeprefix(EXIF_MARK)
        self._order: Literal["big", "little"] = "big" if self._data[:2] == b"MM" else "little"

    def entry(self, *tags: int) -> bytes:
        """The 12 bytes of the last tag's entry. Each tag before it points to a directory."""
        start = self.number(*tags[:-1]) if tags[1:] else self._whole(self._data[4:8])
        if start and self._data[:2] in (b"II", b"MM"):
            end = start + 2 + 12 * self._whole(self._data[start : start + 2])
            for at in range(start + 2, min(end, len(self._data) - 11), 12):
                if self._whole(self._data[at : at + 2]) == tags[-1]:
                    return self._data[at : at + 12]
        return b""

    def number(self, *tags: int) -> int:
        entry = self.entry(*tags)
        return self._whole(entry[8 : 8 + WHOLE_NUMBER_BYTES.get(self._whole(entry[2:4]), 0)])

    def _whole(self, data: bytes) -> int:
        return int.from_bytes(data, self._order)


def _split_jpeg(data: bytes) -> tuple[bytes, Notes]:
    view, notes = memoryview(data), Notes()
    kept, parts, at = [view[:2]], [], 2
    while (found := _SEGMENT.search(data, at)) and (kind := found[0][1]) != START_OF_SCAN:
        start = found.end()
        at = start + max(2, int.from_bytes(data[start : start + 2]))
        body = data[start + 2 : at]
        if kind not in _JPEG_NOTES:
            kept.append(view[found.start() : at])
        elif kind == APP1 and body.startswith(EXIF_MARK):
            notes.setdefault("exif", body)
        elif kind == APP1 and body.startswith(XMP_MARK):
            notes["xmp"] = body
        elif kind == APP2 and body.startswith(PROFILE_MARK):
            parts.append(body.removeprefix(PROFILE_MARK))  # Its number, their count, its share.
    notes["icc_profile"] = b"".join(part[2:] for part in sorted(parts, key=lambda x: x[:1]))
    return b"".join([*kept, view[at:]]), notes


def _split_png(data: bytes) -> tuple[bytes, Notes]:
    kept, notes, packed = [memoryview(data)[:8]], Notes(), {}
    for kind, chunk in _chunks(data):
        if kind in _PNG_PICTURE:
            kept.append(chunk)
        elif kind == b"eXIf":
            notes["exif"] = bytes(chunk[8:-4])
        elif kind in (b"iCCP", b"tEXt", b"zTXt", b"iTXt"):
            keyword, _, rest = bytes(chunk[8:-4]).partition(b"\0")
            packed["icc_profile" if kind == b"iCCP" else keyword.decode("latin-1")] = kind, rest
    for name in packed.keys() & {"icc_profile", XMP_TEXT, RAW_XMP, *RAW_EXIF}:
        text = _unpacked(*packed[name])
        is_hex = name in (RAW_XMP, *RAW_EXIF)
        notes["xmp" if name == XMP_TEXT else name] = text.decode("latin-1") if is_hex else text
    return b"".join(kept), notes


def _chunks(png: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at, kind = 8, b""
    while at + 8 <= len(png) and kind != b"IEND":
        kind, end = png[at + 4 : at + 8], at + 12 + int.from_bytes(png[at : at + 4])
        yield kind, memoryview(png)[at:end]
        at = end


def _unpacked(kind: bytes, rest: bytes) -> bytes:
    if kind == b"tEXt":
        return rest
    content = rest[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else rest[1:]
    if kind == b"iTXt" and rest[:1] == b"\0":
        return content
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(content, _NOTE_BYTES)
    return b""


def _from_hex(text: str) -> bytes:
    with suppress(ValueError):
        return bytes.fromhex(text.split("\n", 3)[-1])  # After an empty line, a name and a length.
    return b""

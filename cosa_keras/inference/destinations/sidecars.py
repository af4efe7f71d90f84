"""Captions beside their photos: `a.txt` or `a.xmp` for `a.jpg`.

They have no receipts. A sidecar that holds a caption is kept, whoever wrote it.
"""

import codecs
import errno
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from cosa_keras import limits
from cosa_keras.annotations.locating import folded
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import read_text
from cosa_keras.inference.destinations.xmp import Packet
from cosa_keras.outputs import replacing, sweep
from cosa_keras.photos.files import is_photo_name
from cosa_keras.terminal import printable

_KINDS = (".txt", ".xmp")


class Sidecars:
    """The sidecars of these photos. A `CosaError` from a method concerns that photo alone.

    Args:
        suffix: `.txt` or `.xmp`.
        photos: All that will be asked about.
        overwrite: Replace the captions that are there.
        keep_suffix: Name a new sidecar `a.jpg.txt`. One that exists is used under either name,
            unless the short one may be a raw file's or a video's.
    """

    def __init__(
        self, suffix: str, photos: Iterable[Path], overwrite: bool, keep_suffix: bool
    ) -> None:
        self._suffix, self._overwrite, self._keep_suffix = suffix, overwrite, keep_suffix
        self._paths: dict[Path, Path] = {}
        self._claims: dict[tuple[str, str], list[Path]] = defaultdict(list)
        self._real_folder = cache(os.path.realpath)
        folders = defaultdict(list)
        for photo in photos:
            folders[photo.parent].append(photo.name)
        for folder, names in folders.items():
            with suppress(OSError):  # Each of its photos is named later.
                self._survey(folder, names)

    def is_one(self, file: Path) -> bool:
        """Whether it is some photo's sidecar, such as the shell finds for `album/*`."""
        return file.suffix.lower() == self._suffix and self._place(file) in self._claims

    def need_caption(self, photo: Path) -> bool:
        """Whether one is to be written. Raises if it could not be. The photo is not opened."""
        with _blaming(photo):
            self._check_alone(photo)
            content = _content(sidecar := self._paths[photo])
            there = Packet(content, sidecar).description if self._suffix == ".xmp" else content
            if there and not self._overwrite:
                return False
            if sidecar.is_symlink():
                raise CosaError(f"{sidecar} is a link, and is not written through. Move it away")
            if not os.access(photo.parent, os.W_OK):
                raise CosaError("its folder can't be written")
            return True

    def read(self, photo: Path) -> list[str]:
        with _blaming(photo):
            sidecar = self._paths[photo]
            if self._suffix == ".xmp":
                return [Packet(_content(sidecar), sidecar).description]
            return list(filter(None, map(str.strip, read_text(sidecar).split("\n"))))

    def write(self, photo: Path, captions: Sequence[str]) -> None:
        """A `.txt` gets a line for each caption, and XMP the first."""
        with _blaming(photo):
            sidecar, lines = self._paths[photo], list(map(printable, captions))
            if self._suffix == ".xmp":
                packet = Packet(_content(sidecar), sidecar)
                packet.describe(lines[0], self._overwrite)
                content = packet.content()
            else:
                content = "".join(f"{line}\n" for line in lines).encode()
            with replacing(sidecar) as partial:
                partial.write_bytes(content)
                with suppress(OSError):  # It is new, or its disk has no permissions.
                    shutil.copymode(sidecar, partial)

    def _survey(self, folder: Path, given: list[str]) -> None:
        """Name the sidecars of the given photos, and of the folder's others that could clash."""
        starts = set(map(_start, given))
        photos, there, others = set(given), defaultdict(list), set()
        for name in sorted(x for x in os.listdir(folder) if _start(x) in starts):
            there[folded(name)].append(name)
            if is_photo_name(name):
                photos.add(name)
            elif self._keep_suffix and name not in photos and name[-4:].lower() not in _KINDS:
                others.add(folded(os.path.splitext(name)[0] + self._suffix))
        for name in sorted(x for x in photos if not x.lower().endswith(self._suffix)):
            long, short = name + self._suffix, os.path.splitext(name)[0] + self._suffix
            found = there[folded(long)] or ([] if folded(short) in others else there[folded(short)])
            found = found or [long if self._keep_suffix else short]
            sidecar = folder / next((x for x in (long, short) if x in found), found[0])
            self._paths[folder / name] = sidecar
            # Readers try the long name first, so it must not be another photo's short one.
            for place in {self._place(sidecar), self._place(folder / long)}:
                self._claims[place].append(folder / name)
        sweep(folder)  # Even if nothing is left to write.

    def _place(self, sidecar: Path) -> tuple[str, str]:
        """Without the name's case, which readers and many disks ignore."""
        path = Path(os.path.realpath(sidecar)) if os.path.islink(sidecar) else sidecar
        return self._real_folder(path.parent), folded(path.name)

    def _check_alone(self, photo: Path) -> None:
        photo.stat()
        if photo.name.lower().endswith(self._suffix) or not photo.is_file():
            raise CosaError("not a photo's file")
        if photo not in self._paths:
            raise CosaError("its folder can't be listed")
        sidecar = self._paths[photo]
        if rivals := [x for x in self._claims[self._place(sidecar)] if self._clash(photo, x)]:
            advice = "Rename one" + ", or pass --keep-suffix" * (not os.path.lexists(sidecar))
            raise CosaError(f"it would share {sidecar.name} with {first_few(rivals)}. {advice}")

    def _clash(self, photo: Path, other: Path) -> bool:
        """Of two that claim one place. A video or a raw file does not stand in a photo's way."""
        if other == photo or (is_photo_name(photo.name) and not is_photo_name(other.name)):
            return False
        if not os.path.isfile(other) or photo.samefile(other):
            return False
        mine, theirs = self._paths[photo], self._paths[other]
        return not (os.path.exists(mine) and os.path.exists(theirs)) or mine.samefile(theirs)


def _start(name: str) -> str:
    return folded(name).partition(".")[0]


def _content(sidecar: Path) -> bytes:
    """Nothing, if there is no such file or it is blank."""
    if not sidecar.exists():
        return b""
    if not sidecar.is_file():
        raise CosaError(f"{sidecar} is not a file. Move it away")
    if sidecar.stat().st_size > limits.SIDECAR_BYTES:
        raise CosaError(f"{sidecar} is over the limit of {limits.SIDECAR_BYTES >> 20} MiB")
    content = sidecar.read_bytes().removeprefix(codecs.BOM_UTF8)
    return content if content.strip() else b""


@contextmanager
def _blaming(photo: Path) -> Iterator[None]:
    """A full disk is no photo's fault, and ends the job."""
    try:
        yield
    except CosaError as error:
        raise CosaError(f"{photo}: {error}") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        other = "" if error.filename in (None, str(photo)) else f"{error.filename}: "
        raise CosaError(f"{photo}: {other}{error.strerror}") from None

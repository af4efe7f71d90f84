"""One file for the captions of a job, which may be stopped and begun again."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.inference.destinations.journal import Entry, Journal
from cosa_keras.inference.destinations.layouts import LAYOUTS, text_of
from cosa_keras.outputs import Output

log = logging.getLogger(__name__)

_UNFINISHED = "unfinished"


class CaptionFile:
    """`out`, in the layout of its suffix. A stopped job goes on if its `settings` are the same."""

    def __init__(self, out: Output, settings: str) -> None:
        if out.path.suffix.lower() not in LAYOUTS:
            raise CosaError(
                f"--out takes a name that ends in {', '.join(LAYOUTS)}: not {out.path}."
            )
        self._out, self._settings = out, settings
        self._entries: dict[Path, list[Entry]] = {}

    def is_at(self, file: Path) -> bool:
        """Whether that is this file, such as the shell finds for `album/*`."""
        path = self._out.path
        return file.name == path.name and file.resolve() == path.resolve()

    @contextmanager
    def filling(self, photos: Sequence[Path], remember: bool) -> Iterator[None]:
        """Check the path, and write it at the end. The other methods are for the time between.

        To `remember` keeps the journal of a finished job too, for the numbers that sidecars lack.
        """
        self._out.check(photos)
        self._journal, written = Journal(self._out.journal, self._settings), False
        try:
            try:
                yield
            except BaseException:
                self._write_unfinished(photos)
                raise
            if self._entries:
                self._write(photos, self._out)
                written = True
        finally:
            self._journal.close(needed=remember or not written)
            if self._entries and not written:
                log.info("The captions so far are kept, and the same command goes on from them.")

    def recall(self, photo: Path) -> list[Entry]:
        """What a stopped job had found. Raises for a photo that the file could not name."""
        try:
            str(photo.absolute()).encode()
        except UnicodeEncodeError:
            raise CosaError(f"{photo}: --out needs a path that is UTF-8. Rename it") from None
        return self._journal.recall(photo)

    def add(self, photo: Path, entries: list[Entry], new: bool) -> None:
        """`new` ones took work to find."""
        if new:
            self._journal.add(photo, entries)
        if entries:
            self._entries[photo] = entries

    def _write_unfinished(self, photos: Sequence[Path]) -> None:
        """A part of the captions never takes the place of a whole file."""
        with suppress(CosaError, OSError):  # What stopped the job is the error to tell.
            free = not self._out.path.exists() or self._out.kept_note() == _UNFINISHED
            if self._entries and free:
                self._write(photos, replace(self._out, note=_UNFINISHED))

    def _write(self, photos: Sequence[Path], out: Output) -> None:
        content = text_of(out.path, photos, self._entries).encode()
        with out.writing() as partial:
            partial.write_bytes(content)

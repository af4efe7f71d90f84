"""Captioning many photos: which of them need it, and where each result goes."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

from cosa_keras.errors import CosaError, first_few
from cosa_keras.inference.destinations.caption_file import CaptionFile
from cosa_keras.inference.destinations.journal import Entry, entry_of
from cosa_keras.inference.destinations.punctuation import as_sentence
from cosa_keras.inference.destinations.sidecars import Sidecars
from cosa_keras.inference.results import Caption
from cosa_keras.progress import counted

log = logging.getLogger(__name__)

Method = Callable[[list[Path]], Iterable[list[Caption]]]


class Job:
    """It counts the photos that it `captioned` and `skipped`, and keeps the others' `errors`.

    Args:
        photos: Their files. With `sidecars` or a `file`, each counts once.
        sidecars, file: Where the captions go.
        sentence: Add the capital and the full stop.
        show: Is given each new caption and each error, as it comes.
    """

    def __init__(
        self,
        photos: Sequence[Path],
        sidecars: Sidecars | None = None,
        file: CaptionFile | None = None,
        sentence: bool = False,
        show: Callable[[Caption], None] | None = None,
    ) -> None:
        photos = [photo for photo in photos if not (sidecars and sidecars.is_one(photo))]
        photos = [photo for photo in photos if not (file and file.is_at(photo))]
        self.photos = _once_each(photos) if sidecars or file else photos
        self._sidecars, self._file, self._sentence = sidecars, file, sentence
        self._show = show or (lambda _: None)
        self.captioned, self.skipped, self.errors = 0, 0, list[str]()

    def run(self, method: Method) -> None:
        """`method` gives each photo's captions, in order. It is called only if any is needed."""
        file = self._file
        with file.filling(self.photos, bool(self._sidecars)) if file else nullcontext():
            with closing(counted(self.photos, "Looking", len(self.photos), "photo")) as photos:
                needy = [photo for photo in photos if self._is_needy(photo)]
            if not needy:
                return
            with closing(counted(method(needy), "Captioning", len(needy), "photo")) as results:
                for photo, captions in zip(needy, results, strict=True):
                    self._deliver(photo, captions)

    def _is_needy(self, photo: Path) -> bool:
        try:
            recalled = self._file.recall(photo) if self._file else []
            if not self._kept_sidecar(photo, recalled):
                if not recalled:
                    return True
                self._store(photo, recalled, new=False)
            self.skipped += 1
        except CosaError as error:
            self._fail(photo, str(error))
        return False

    def _deliver(self, photo: Path, captions: list[Caption]) -> None:
        if error := captions[0].error:
            self._fail(photo, error)
            return
        if self._sentence:
            captions = [replace(x, caption=as_sentence(x.caption, x.finished)) for x in captions]
        try:
            if self._kept_sidecar(photo, []):  # Somebody wrote it since the job began.
                self.skipped += 1
                return
            self._store(photo, list(map(entry_of, captions)), new=True)
        except CosaError as failure:
            self._fail(photo, str(failure))
            return
        self.captioned += 1
        for caption in captions:
            self._show(caption)

    def _kept_sidecar(self, photo: Path, recalled: list[Entry]) -> bool:
        """Whether its sidecar has a caption that stays. The file then gets that one."""
        if self._sidecars is None or self._sidecars.need_caption(photo):
            return False
        if self._file:
            known = {entry["caption"]: entry for entry in recalled}
            entries = [known.get(text, {"caption": text}) for text in self._sidecars.read(photo)]
            # XMP holds only the first of several captions.
            self._file.add(photo, recalled if entries == recalled[:1] else entries, new=False)
        return True

    def _store(self, photo: Path, entries: list[Entry], new: bool) -> None:
        if self._sidecars:
            self._sidecars.write(photo, [entry["caption"] for entry in entries])
        if self._file:
            self._file.add(photo, entries, new)

    def _fail(self, photo: Path, error: str) -> None:
        self.errors.append(error)
        self._show(Caption(str(photo), error=error))


def _once_each(photos: Sequence[Path]) -> list[Path]:
    real_folder, firsts, again = cache(os.path.realpath), dict[tuple[str, str], Path](), []
    for photo in photos:
        if (place := (real_folder(photo.parent), photo.name)) in firsts:
            again.append(photo)
        else:
            firsts[place] = photo
    if again:
        log.warning("These photos were given twice, and count once: %s.", first_few(again))
    return list(firsts.values())

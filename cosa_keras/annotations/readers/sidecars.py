"""A folder of photos, each with its captions in a `.txt` or `.caption` beside it, one to a line."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cosa_keras.annotations.locating import folded, without_twins
from cosa_keras.annotations.record import Reading, Record, by_photo
from cosa_keras.errors import CosaError
from cosa_keras.files import read_text
from cosa_keras.photos.files import is_debris, is_photo_name, walk

SIDECARS = (".txt", ".caption")


def chosen_sidecars(reading: Reading) -> list[str]:
    """The suffixes that the user named in place of columns."""
    return [suffix for suffix in SIDECARS if suffix in reading.caption_columns]


def read_sidecars(folder: Path, reading: Reading) -> list[Record]:
    chosen = chosen_sidecars(reading)
    files, records, used = files_in(folder), [], set()
    for photo, sidecars in pairs(files, chosen or SIDECARS).items():
        if len(sidecars) > 1 and not chosen:
            raise CosaError(
                f"{photo} has both a .txt and a .caption beside it. Name the right kind with "
                "--caption-column .txt or --caption-column .caption, or pass both."
            )
        used.update(sidecars)
        for file in sidecars:
            lines = enumerate(read_text(file, reading.encoding).split("\n"), 1)
            filled = [(f"{file}, line {n}", line) for n, line in lines if line.strip()]
            for where, line in filled or [(str(file), "")]:
                name = photo.relative_to(folder).as_posix()
                records.append(Record("", name, reading.captions([line], where), None, str(file)))
    for file in files:
        if file.suffix.lower() in (chosen or SIDECARS) and file not in used:
            reading.note("not_a_photo", str(file), "there is no photo of that name beside it")
    return by_photo(records)


def files_in(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if not is_debris(path.relative_to(folder))]


def pairs(files: Sequence[Path], suffixes: Sequence[str] = SIDECARS) -> dict[Path, list[Path]]:
    """Each photo, such as `a.jpg`, with its `a.jpg.txt` or else its `a.txt`, of each suffix."""
    twins, texts = defaultdict(list), defaultdict(list)
    for path in files:
        stem = os.path.splitext(path)[0]
        if is_photo_name(path.name):
            twins[stem].append(str(path))
        elif path.suffix.lower() in suffixes:
            texts[folded(stem), path.suffix.lower()].append(path)

    def beside(photo: str, suffix: str) -> list[Path]:
        for stem in (photo, os.path.splitext(photo)[0]):
            found = texts.get((folded(stem), suffix), [])
            # `a.txt` is `A.jpg`'s only if there is no `a.jpg`.
            exact = [path for path in found if os.path.splitext(path)[0] == stem]
            if found := exact or [x for x in found if os.path.splitext(x)[0] not in twins]:
                return found[:1]
        return []

    photos = sorted((x for names in twins.values() for x in without_twins(names)), key=Path)
    return {Path(x): [text for suffix in suffixes for text in beside(x, suffix)] for x in photos}

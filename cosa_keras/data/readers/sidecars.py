"""A folder of photos, each with its captions in a `.txt` beside it, one to a line."""

import os
from collections.abc import Iterator
from pathlib import Path

from cosa_keras.data.readers.record import Reading, Record, by_photo
from cosa_keras.files import read_text
from cosa_keras.vision.photo_files import is_debris, is_photo_name, walk


def has_sidecars(folder: Path) -> bool:
    return any(sidecars for _, sidecars in _pairs(folder))


def read_sidecars(folder: Path, reading: Reading) -> list[Record]:
    records, used = [], set()
    for photo, sidecars in _pairs(folder):
        used.update(sidecars)
        for file in sidecars:
            lines = enumerate(read_text(file, reading.encoding).split("\n"), 1)
            filled = [(f"{file}, line {n}", line) for n, line in lines if line.strip()]
            for where, line in filled or [(str(file), "")]:
                name = photo.relative_to(folder).as_posix()
                records.append(Record("", name, reading.captions([line], where), None, str(file)))
    for file in _files(folder):
        if file.suffix.lower() == ".txt" and file not in used:
            reading.note("not_a_photo", str(file), "there is no photo of that name beside it")
    return by_photo(records)


def _files(folder: Path) -> list[Path]:
    return [path for path in walk(folder) if not is_debris(path.relative_to(folder))]


def _pairs(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each photo, such as `a.jpg`, with its `a.jpg.txt` or else its `a.txt`."""
    files = _files(folder)
    texts = {os.path.splitext(path)[0]: path for path in files if path.suffix.lower() == ".txt"}
    for photo in files:
        if is_photo_name(photo.name):
            stems = (str(photo), os.path.splitext(photo)[0])
            yield photo, [texts[stem] for stem in stems if stem in texts][:1]

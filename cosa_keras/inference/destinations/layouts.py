"""Photos' captions as CSV, JSON Lines or a COCO result file, each as our own readers take it."""

import csv
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from cosa_keras.annotations.defusing import SIGN, defused, is_acted_on
from cosa_keras.annotations.locating import best_folder, likely_folders
from cosa_keras.inference.destinations.journal import Entry
from cosa_keras.outputs import json_text

Named = Sequence[tuple[str, list[Entry]]]


def text_of(file: Path, photos: Sequence[Path], entries: Mapping[Path, list[Entry]]) -> str:
    """The content of `file`, by its suffix. Photos with no entries are left out."""
    naming, layout = LAYOUTS[file.suffix.lower()]
    names = naming([_absolute(photo) for photo in photos], _absolute(file))
    return layout([(x, entries[y]) for x, y in zip(names, photos, strict=True) if y in entries])


def _absolute(path: Path) -> Path:
    """Links are followed only where `..` makes that necessary."""
    if ".." in path.parts:
        return Path(os.path.realpath(path.parent), path.name)
    return path.absolute()


def _paths(photos: list[Path], file: Path) -> list[str]:
    """From the file's folder, so that the two can move together, if reading will look there."""
    if not file.is_symlink() and all(photo.is_relative_to(file.parent) for photo in photos):
        names = [photo.relative_to(file.parent).as_posix() for photo in photos]
        if best_folder(names, likely_folders(file)) == file.parent:
            return names
    return [photo.as_posix() for photo in photos]


def _ids(photos: list[Path], _: Path) -> list[str]:
    """The file's name, after as many folders as differ among the photos."""
    shared = os.path.commonpath([photo.parent for photo in photos])
    return [photo.relative_to(shared).as_posix() for photo in photos]


def _csv(photos: Named) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel does not read UTF-8.
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    plain.writerow(["image", "caption", SIGN])
    for name, entries in photos:
        image = f"./{name}" if is_acted_on(name) else name
        for entry in entries:
            caption = defused(" ".join(entry["caption"].split()))
            confidence = f"{entry['confidence']:.4f}" if "confidence" in entry else ""
            # A spreadsheet may be set to split at these too, and a formula could follow one.
            writer = quoting if {";", "\t"} & {*image, *caption} else plain
            writer.writerow([image, caption, confidence])
    return text.getvalue()


def _json_lines(photos: Named) -> str:
    rows = ({"image": name, **entry} for name, entries in photos for entry in entries)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _coco(photos: Named) -> str:
    return json_text([{"image_id": name, "caption": x[0]["caption"]} for name, x in photos])


LAYOUTS: dict[str, tuple[Callable[[list[Path], Path], list[str]], Callable[[Named], str]]] = {
    ".csv": (_paths, _csv),
    ".jsonl": (_paths, _json_lines),
    ".json": (_ids, _coco),
}

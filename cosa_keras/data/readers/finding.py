"""The annotations in a folder."""

from pathlib import Path

from cosa_keras.data.dataset import SPLIT_NAMES
from cosa_keras.data.readers.sidecars import has_sidecars
from cosa_keras.errors import CosaError, first_few
from cosa_keras.vision.photo_files import is_debris

FORMATS = (
    "CSV, TSV, JSON Lines, COCO or Karpathy JSON, a Flickr token file, or a .txt beside each photo"
)
_SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".txt", ".token"}
_METADATA = ("metadata.jsonl", "metadata.csv")
_USUAL = (
    ("Flickr8k.token.txt",),
    ("*/Flickr8k.token.txt",),
    ("dataset*.json",),
    ("caption*", *_METADATA),
    ("annotations/captions*.json",),
)
_OTHERS = (("*.json", "*.jsonl", "*.csv", "*.tsv", "*.token", "*.token.txt"), ("*.txt",))


def find_annotations(data: Path) -> list[Path]:
    """The file `data`, or that folder's file, or one for each split. A folder means sidecars."""
    if not data.is_dir():
        return [data]
    if found := _only(data, _USUAL):
        return found
    parts = [part for part in sorted(data.iterdir()) if part.name.lower() in SPLIT_NAMES]
    if found := [file for part in parts for file in _only(part, (_METADATA,))]:
        return found
    if has_sidecars(data):
        return [data]
    if found := _only(data, _OTHERS):
        return found
    raise CosaError(f"{data} holds no annotation file, such as captions.csv. Expected {FORMATS}.")


def _only(folder: Path, choices: tuple[tuple[str, ...], ...]) -> list[Path]:
    """The one file that fits the first of the choices that any file fits."""
    for patterns in choices:
        paths = (path.relative_to(folder) for x in patterns for path in folder.glob(_caseless(x)))
        found = sorted(p for p in paths if p.suffix.lower() in _SUFFIXES and not is_debris(p))
        if len(found) > 1:
            names = first_few(found)
            raise CosaError(f"{folder} holds several annotation files ({names}). Name one of them.")
        if found:
            return [folder / found[0]]
    return []


def _caseless(pattern: str) -> str:
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in pattern)

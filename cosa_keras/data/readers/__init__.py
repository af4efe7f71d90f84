"""Annotation formats. A reader turns one file into records; `load_data` does the rest."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cosa_keras.data.readers.coco import read_coco
from cosa_keras.data.readers.flickr import read_flickr
from cosa_keras.data.readers.karpathy import read_karpathy
from cosa_keras.data.readers.record import Record
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import read_json

_FORMATS = "COCO caption JSON, Karpathy JSON or Flickr8k's token file"
_PATTERNS = (
    "Flickr8k.token.txt",
    "*/Flickr8k.token.txt",
    "dataset*.json",
    "captions*.json",
    "annotations/captions*.json",
    "*.json",
)


def find_annotations(data: Path) -> Path:
    """`data` itself, or the one annotation file in that folder."""
    if not data.is_dir():
        return data
    for pattern in _PATTERNS:
        found = sorted(path for path in data.glob(pattern) if not path.name.startswith("."))
        if len(found) > 1:
            names = first_few([path.relative_to(data) for path in found])
            raise CosaError(f"{data} holds several annotation files ({names}). Name one of them.")
        if found:
            return found[0]
    raise CosaError(f"{data} holds no annotation file, such as captions.json. Expected {_FORMATS}.")


def read_records(file: Path) -> list[Record]:
    records = list(_read(file))
    if not records:
        raise CosaError(f"{file} lists no photos.")
    repeated = [key for key, count in Counter(str(r.id) for r in records).items() if count > 1]
    if repeated:
        raise CosaError(f"{file}: several photos have the same id ({first_few(repeated)}).")
    return records


def _read(file: Path) -> Iterable[Record]:
    if file.suffix.lower() != ".json":
        return read_flickr(file)
    content = read_json(file)
    images = content.get("images") if isinstance(content, dict) else None
    if not isinstance(images, list) or not all(isinstance(image, dict) for image in images):
        raise CosaError(f"{file} has no list of `images`. Expected {_FORMATS}.")
    karpathy = any("sentences" in image for image in images[:1])
    return (read_karpathy if karpathy else read_coco)(file, content)

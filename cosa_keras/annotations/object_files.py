"""Files that say which words name an object, and which objects a photo holds."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cosa_keras.annotations.dataset import Example
from cosa_keras.annotations.locating import folded
from cosa_keras.annotations.record import Record, clean_name, required
from cosa_keras.errors import CosaError, first_few
from cosa_keras.files import PathLike, read_json, read_text
from cosa_keras.metrics.objects import ObjectWords, spelling
from cosa_keras.photos.files import bare_name, is_photo_name

_BETWEEN_WORDS = re.compile("[,;|\t\uff0c\u3001]")
_LONGEST_WORD = 100

log = logging.getLogger(__name__)


def read_object_words(file: PathLike) -> ObjectWords:
    """A line for each object: its name and then its other words, with commas between them."""
    text, words = read_text(Path(file)), defaultdict[str, list[str]](list)
    if text.lstrip().startswith(("{", "[")):
        raise CosaError(f"{file} is JSON. Expected a line for each object, as in `dog, puppy`.")
    for number, line in enumerate(text.split("\n"), 1):
        cells = [] if line.lstrip(' "').startswith("#") else _BETWEEN_WORDS.split(line)
        if any(len(cell.strip()) > _LONGEST_WORD for cell in cells):
            raise CosaError(
                f"{file}, line {number}: a word is over the limit of {_LONGEST_WORD} characters. "
                "Put commas between an object's words."
            )
        if own := list(filter(None, map(spelling, cells))):
            words[own[0]] += own
    if not words:
        raise CosaError(f"{file} names no object. Expected lines such as `dog, puppy`.")
    log.info("%s names %d objects: %s.", file, len(words), first_few(list(words), 3))
    try:
        return ObjectWords(words)
    except CosaError as error:
        raise CosaError(f"{file}: {error}") from None


class _Labelled(NamedTuple):
    id: str
    name: str
    objects: list[str]


def read_labels(
    file: PathLike, photos: Sequence[Example | Record], objects: ObjectWords
) -> list[list[str] | None]:
    """The objects in each photo; None for one that the file lacks.

    It is COCO's instances file, or JSON such as `{"a.jpg": ["dog", "bed"]}`. It knows photos by
    name or, failing that, by id.
    """
    content = read_json(Path(file))
    if not isinstance(content, dict):
        raise CosaError(
            f'{file} is neither COCO\'s instances file nor JSON such as {{"a.jpg": ["dog"]}}.'
        )
    entries = _instances(content, file) if "images" in content else _lists(content, file)
    if not any(found := _by_name(entries, photos, file)):
        found = _by_id(entries, photos)
    if not any(found):
        raise CosaError(
            f"{file} has labels for none of the photos that are scored. It knows "
            f"{first_few([x.name for x in entries], 2) or 'none'}; "
            f"they are {first_few([x.name for x in photos], 2)}."
        )
    labels = {label for entry in found if entry for label in entry.objects}
    if strange := sorted(label for label in labels if not objects.object_of(label)):
        log.warning(
            "%s: no object has these words, so they are ignored: %s.", file, first_few(strange)
        )
    return [entry.objects if entry else None for entry in found]


def _lists(content: dict[str, Any], file: PathLike) -> list[_Labelled]:
    for key, labels in content.items():
        if not isinstance(labels, list) or not all(isinstance(x, str) for x in labels):
            raise CosaError(
                f'{file}: the labels of {key[:200]} must be a list of words, as in ["dog"]. '
                f"Received: {labels!r:.60}."
            )
    return [_Labelled(key.strip(), clean_name(key), labels) for key, labels in content.items()]


def _instances(content: dict[str, Any], file: PathLike) -> list[_Labelled]:
    def rows(part: str, *keys: str) -> list[Any]:
        return [
            [str(required(row, key, (int, str), f"{file}, {part}[{number}]")) for key in keys]
            for number, row in enumerate(required(content, part, (list,), str(file)))
        ]

    if "categories" not in content:
        raise CosaError(f"{file} has no `categories`. Labels are in COCO's instances file.")
    names = dict(rows("categories", "id", "name"))
    held = defaultdict(list)
    for number, (image, kind) in enumerate(rows("annotations", "image_id", "category_id")):
        if kind not in names:
            raise CosaError(f"{file}, annotations[{number}]: no category has the id {kind}.")
        held[image].append(names[kind])
    return [
        _Labelled(key, clean_name(str(image.get("file_name") or key)), held[key])
        for (key,), image in zip(rows("images", "id"), content["images"], strict=True)
    ]


def _by_name(
    entries: list[_Labelled], photos: Sequence[Example | Record], file: PathLike
) -> list[_Labelled | None]:
    """Either name may lack the other's folders or suffix, as long as no other could be meant."""
    namesakes, claims = defaultdict(list), dict[str, str]()
    for entry in entries:
        namesakes[posixpath.basename(_bare(entry.name))].append(entry)
    exact, found = {folded(photo.name) for photo in photos}, list[_Labelled | None]()
    for photo in photos:
        name = _bare(photo.name)
        near = [x for x in namesakes[posixpath.basename(name)] if _nested(name, _bare(x.name))]
        fits = [x for x in near if folded(x.name) == folded(photo.name)]
        fits = fits or [x for x in near if folded(x.name) not in exact]
        if fits[1:]:
            raise CosaError(
                f"{file}: the labels of {photo.name} could be those of "
                f"{first_few([x.name for x in fits], 3, ' or ')}. Keep one, or name it in full."
            )
        if fits and claims.setdefault(fits[0].name, photo.name) != photo.name:
            raise CosaError(
                f"{file}: {fits[0].name} could be {claims[fits[0].name]} or {photo.name}. "
                "Name it in full."
            )
        found.append(fits[0] if fits else None)
    return found


def _by_id(entries: list[_Labelled], photos: Sequence[Example | Record]) -> list[_Labelled | None]:
    """Two files may each count their photos from 0, so names must not say otherwise."""

    def agree(*names: str) -> bool:
        short, long = sorted((posixpath.basename(_bare(name)) for name in names), key=len)
        return not all(map(is_photo_name, names)) or long.endswith(f"_{short}")

    known = {entry.id: entry for entry in entries}
    pairs = ((photo, known.get(str(photo.id))) for photo in photos)
    return [x if x and agree(x.name, photo.name) else None for photo, x in pairs]


def _bare(name: str) -> str:
    return bare_name(folded(name))


def _nested(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")

"""Which columns of a table, or keys of a JSON line, hold the photo, its captions and its split."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cosa_keras.data.readers.record import Reading
from cosa_keras.errors import CosaError, first_few

_PHOTO = r"(?:image|img|photo|picture)"
# Patterns for names without case, spaces or punctuation. The first that any column fits is taken.
_IMAGES = (
    rf"{_PHOTO}?(?:file(?:name|path)?|path)s?|{_PHOTO}names?",
    rf"{_PHOTO}s?",
    rf"{_PHOTO}id|name",
    r"id",
)
_CAPTIONS = (
    rf"{_PHOTO}?(?:caption|text|comment|sentence|description|alttext)s?\d*",
    r"raw|prompt|alt",
)
_LIKE_CAPTIONS = (r"caption(?!.*(?:ids?|num|number|index|len|length|count)$).*",)  # caption_en
_SPLITS = (r"split",)


class Columns(NamedTuple):
    """Places in a row."""

    image: int
    captions: list[int]
    split: int | None


def is_header(names: Sequence[str], reading: Reading) -> bool:
    return bool(_images(names, reading) and _captions(names, reading))


def find_columns(names: Sequence[str], reading: Reading, where: str) -> Columns:
    images, captions = _images(names, reading), _captions(names, reading)
    splits = _matching(names, [reading.split_column] if reading.split_column else [], _SPLITS)
    given = reading.caption_columns
    # caption_1 to caption_5 are one kind of column; `caption` beside `text` is a choice.
    kinds = {_plain(names[n]).rstrip("0123456789") for n in captions}
    complete = bool(captions) and all(_matching(names, [name], ()) for name in given)
    for part, found, settled in (
        ("image", images, len(images) == 1),
        ("caption", captions, complete and (bool(given) or len(kinds) == 1)),
        ("split", splits, len(splits) == 1 or not (splits or reading.split_column)),
    ):
        if settled:
            continue
        several = len(found) > 1 and not (part == "caption" and given)
        shown = [names[n] for n in found] if several else names
        cause = "several columns could hold" if several else "no column was found for"
        raise CosaError(
            f"{where}: {cause} the {part} ({first_few([repr(x[:40]) for x in shown], 12)}). "
            f"Name the right one with --{part}-column."
        )
    return Columns(images[0], captions, splits[0] if splits else None)


def _images(names: Sequence[str], reading: Reading) -> list[int]:
    return _matching(names, [reading.image_column] if reading.image_column else [], _IMAGES)


def _captions(names: Sequence[str], reading: Reading) -> list[int]:
    found = _matching(names, reading.caption_columns, _CAPTIONS)
    if reading.caption_columns or any("caption" in _plain(names[n]) for n in found):
        return found
    return sorted({*found, *_matching(names, (), _LIKE_CAPTIONS)})


def _matching(names: Sequence[str], given: Sequence[str], usual: Sequence[str]) -> list[int]:
    plain = [_plain(name) for name in names]
    for pattern in ["|".join(re.escape(_plain(name)) for name in given)] if given else usual:
        if found := [n for n, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            return found
    return []


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())

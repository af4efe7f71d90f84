"""What a column's name says that it holds. Patterns are for names as `plain` gives them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cosa_keras.annotations.record import Reading

_IMAGE = r"(?:image|img|photo|picture)"
_PATH = r"(?:file(?:name|path)?|path)s?"
FILE = re.compile(rf"{_IMAGE}?{_PATH}|{_IMAGE}names?")
PHOTO = re.compile(rf"{FILE.pattern}|{_IMAGE}s?")
PHOTO_ID = re.compile(rf"{_IMAGE}id|cocoid")
SOME_ID = re.compile(r"id|name")
ABOUT_PHOTO = re.compile(r".*(?:image|img|photo(?!graph)|pic|file).*")
SECOND_PHOTO = re.compile(r".*(?:thumb|mask|conditioning|depth|preview|avatar).*")

CAPTION = re.compile(rf"{_IMAGE}?captions?\d*")
LIKE_CAPTION = re.compile(
    r".*caption(?!.*(?:ids?|num|number|index|len|length|count|by|type|style|source|model|lang"
    r"|language|score)$).*"
)
TEXT = re.compile(rf"{_IMAGE}?(?:text|sentence|description|alttext)s?\d*|raw|alt")
COMMENT = re.compile(rf"{_IMAGE}?comments?\d*")
SEVERAL = re.compile(r".*(?:caption|sentence|description|text|reference)s")
# These hold the captions of some files, and something else in others.
PERHAPS_TEXT = re.compile(r"(?:prompt|title|headline|answer|response|output|summary)s?")
ASIDE = re.compile(
    r"(?:note|remark|question|instruction|prefix|query|input|tag|keyword|conversation|message)s?"
)

LABEL = re.compile(r"(?:label|class)(?:e?s|name|id)?")

SPLIT = re.compile(r"split")
LIKE_SPLIT = re.compile(r".*split.*|(?:sub|data)?set|partition|fold|phase|usage")
IS_SPLIT = re.compile(r"is(train|training|val|valid|validation|dev|test)")
FLAG = re.compile(r"is(?:precanned|rejected)")

# Facts about a photo or a row, which are never the photo or its caption.
FACT = re.compile(
    r"(?:.*(?:author|photographer|annotator|creator|artist|owner|user|worker|reviewer|credit"
    r"|licen[cs]e|copyright|source|location|place|city|country|camera|lens|album|category|status"
    r"|language|date|time|width|height|size|score|rating|count|index)(?:s|name|id)?)"
    r"|(?:created|updated|taken|captioned)(?:at|on|by)?|year|lang|row|unnamed0|confidence"
    r"|(?:caption|comment|sentence|sent)(?:ids?|num|number)"
)


@lru_cache(4096)
def plain(name: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_named(name: str, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(plain(name)) for pattern in patterns)


def names_photos(name: str) -> bool:
    return is_named(name, PHOTO, PHOTO_ID, SOME_ID)


def names_captions(name: str) -> bool:
    return is_named(name, LIKE_CAPTION, TEXT, COMMENT)


def is_header(cells: Sequence[str], reading: Reading) -> bool:
    """Whether a row has a name for photos and one for captions: usual ones, or the user's."""
    names = [cell for cell in cells if 0 < len(cell) < 60]

    def given(*options: str | None) -> bool:
        wanted = {plain(option) for option in options if option and not option.isdigit()}
        return any(plain(name) in wanted for name in names)

    return (given(reading.image_column) or any(map(names_photos, names))) and (
        given(*reading.caption_columns)
        or any(names_captions(x) or is_named(x, PERHAPS_TEXT) for x in names if x.count(" ") < 3)
    )

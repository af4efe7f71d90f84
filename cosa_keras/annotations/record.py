"""What every reader takes and gives."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cosa_keras import limits
from cosa_keras.annotations.dataset import split_named
from cosa_keras.annotations.problems import Kind, Problem
from cosa_keras.errors import CosaError
from cosa_keras.photos.files import is_photo_name

EVAL = "eval"  # A split whose meaning depends on which others there are.
# What spreadsheets and pandas put where there is no value. `NA`, `null` and `None` are words.
MISSING = frozenset(
    {"nan", "NaN", "<NA>", "#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}
    | {"#SPILL!", "#CALC!", "#ERROR!"}
)
TRUE, FALSE = ("true", "yes", "1"), ("false", "no", "0")
NUMBER = r"(?:#[A-Za-z][A-Za-z_-]{1,7})?#\d+"  # A caption's, perhaps after its language.
_NUMBER = re.compile(rf"{NUMBER}$")
_KINDS = {str: "text", int: "a whole number", list: "a list"}


class Record(NamedTuple):
    """A photo as its annotation file has it. `split` is None where the file doesn't say.

    `alias` is a second id that result files may use. `flagged` says that the file itself rejects
    some of its captions. `path` is where a photo from inside the file was unpacked.
    """

    id: int | str
    name: str
    captions: list[str]
    split: str | None = None
    where: str = ""
    alias: str | None = None
    flagged: bool = False
    path: Path | None = None


class Taken(NamedTuple):
    """The columns that were read of a table, and those that were `left`."""

    file: str
    image: str
    captions: list[str]
    split: str | None
    image_id: str | None
    left: list[str]

    def __str__(self) -> str:
        def listed(names: Iterable[str]) -> str:
            return ", ".join(repr(name[:60]) for name in names)

        split = f", splits from {listed([self.split])}" if self.split else ""
        ids = f", ids from {listed([self.image_id])}" if self.image_id else ""
        return (
            f"{self.file}: took photos from column {listed([self.image])}, captions from "
            f"{listed(self.captions)}{split}{ids}. Left: {listed(self.left) or 'none'}."
        )


@dataclass
class Reading:
    """The user's options for reading annotations, and what the readers met on the way."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    image_column: str | None = None
    caption_columns: Sequence[str] = ()
    split_column: str | None = None
    sheet: str | None = None
    unpack_to: Path | None = None
    columns: list[Taken] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in ' "\r\n'):
            raise CosaError(f"--delimiter takes one mark, as in ':'. Received: {self.delimiter!r}.")

    def note(self, kind: Kind, where: str, message: str) -> None:
        self.problems.append(Problem(kind, where, message))

    def flagged(self, flag: str, where: str) -> None:
        self.note("flagged", where, f"a caption that is flagged `{flag}` is left out")

    def captions(self, texts: Iterable[str], where: str) -> list[str]:
        """Each on one line. Empty ones are noted and left out."""
        captions, empty = [], False
        for text in texts:
            if not (caption := clean_caption(text, where)):
                empty = True
            elif caption in MISSING:
                self.note(
                    "empty_caption", where, f"{caption!r} stands for no value, and is left out"
                )
            else:
                captions.append(caption)
        if empty:
            self.note("empty_caption", where, "an empty caption is left out")
        return captions


def clean_caption(text: str, where: str) -> str:
    if len(text) > limits.CAPTION_CHARACTERS:
        raise CosaError(
            f"{where}: the caption is over the limit of {limits.CAPTION_CHARACTERS:,} characters."
        )
    if text.isprintable() and "  " not in text:  # As most are; splitting takes longer.
        return text.strip()
    return " ".join(text.split())


def clean_name(name: str) -> str:
    """One spelling for a path, however it was typed."""
    name = unicodedata.normalize("NFC", name).strip().replace("\\", "/")
    return posixpath.normpath(name) if "/" in name or not name else name


def without_number(name: str) -> str:
    """The photo of a key such as `a.jpg#0`."""
    photo = _NUMBER.sub("", name) if "#" in name else name
    return photo if photo is name or is_photo_name(photo) else name


def by_photo(rows: Iterable[Record]) -> list[Record]:
    """Join the rows that name one photo. If they differ in their split, that is a leak to keep."""
    rows = list(rows)
    names = {name: clean_name(name) for name in {row.name for row in rows}}
    splits: dict[str, str] = {}
    for row in rows:
        if row.split:  # A row with no split follows its photo, and is held out if any row is.
            known = splits.get(names[row.name], row.split)
            splits[names[row.name]] = min(known, row.split, key=lambda x: (x == "train", x))
    photos: dict[tuple[str, str | None], Record] = {}
    for row in rows:
        name = names[row.name]
        key = name, row.split or splits.get(name)
        if (photo := photos.get(key)) is None:
            photos[key] = Record(name, name, [*row.captions], key[1], *row[4:])
            continue
        photo.captions.extend(row.captions)
        if row.flagged or row.alias != photo.alias:
            alias = photo.alias if row.alias == photo.alias else None
            photos[key] = photo._replace(flagged=photo.flagged or row.flagged, alias=alias)
    return list(photos.values())


def required(entry: object, key: str, kinds: tuple[type, ...], where: str) -> Any:
    """A value that a JSON object must have."""
    if not isinstance(entry, dict) or key not in entry:
        raise CosaError(f"{where} has no `{key}`.")
    if int in kinds and isinstance(entry[key], float) and entry[key].is_integer():
        return int(entry[key])  # As pandas writes ids.
    if type(entry[key]) not in kinds:
        expected = " or ".join(_KINDS[kind] for kind in kinds)
        raise CosaError(f"{where}: `{key}` must be {expected}. Received: {entry[key]!r:.60}.")
    return entry[key]


def split_at(name: str, where: str) -> str:
    try:
        return EVAL if name.strip().lower() in (EVAL, "evaluation") else split_named(name)
    except CosaError as error:
        raise CosaError(f"{where}: {error}") from None

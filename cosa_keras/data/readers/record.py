"""What every reader takes and gives."""

import posixpath
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cosa_keras import limits
from cosa_keras.data.dataset import split_named
from cosa_keras.data.problems import Kind, Problem
from cosa_keras.errors import CosaError

_KINDS = {str: "text", int: "a whole number", list: "a list"}


class Record(NamedTuple):
    """A photo as its annotation file has it. `split` is None where the file doesn't say."""

    id: int | str
    name: str
    captions: list[str]
    split: str | None = None
    where: str = ""


@dataclass
class Reading:
    """The user's options for reading annotations, and what the readers met on the way."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    image_column: str | None = None
    caption_columns: Sequence[str] = ()
    split_column: str | None = None
    problems: list[Problem] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in ' "\r\n'):
            raise CosaError(f"--delimiter takes one mark, as in ':'. Received: {self.delimiter!r}.")

    def note(self, kind: Kind, where: str, message: str) -> None:
        self.problems.append(Problem(kind, where, message))

    def captions(self, texts: Iterable[str], where: str) -> list[str]:
        """Each on one line. Empty ones are noted and left out."""
        captions = [clean_caption(text, where) for text in texts]
        if not all(captions):
            self.note("empty_caption", where, "an empty caption is left out")
        return [caption for caption in captions if caption]


def clean_caption(text: str, where: str) -> str:
    if len(text) > limits.CAPTION_CHARACTERS:
        raise CosaError(
            f"{where}: the caption is over the limit of {limits.CAPTION_CHARACTERS:,} characters."
        )
    return " ".join(text.split())


def clean_name(name: str) -> str:
    """One spelling for a path, however it was typed."""
    return posixpath.normpath(unicodedata.normalize("NFC", name).strip().replace("\\", "/"))


def by_photo(rows: Iterable[Record]) -> list[Record]:
    """Join the rows that name one photo. If they differ in their split, that is a leak to keep."""
    named = [(clean_name(row.name), row) for row in rows]
    splits = {name: row.split for name, row in reversed(named) if row.split}
    photos: dict[tuple[str, str | None], Record] = {}
    for name, row in named:
        new = Record(name, name, [], row.split or splits.get(name), row.where)
        photos.setdefault((name, new.split), new).captions.extend(row.captions)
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
        return split_named(name)
    except CosaError as error:
        raise CosaError(f"{where}: {error}") from None

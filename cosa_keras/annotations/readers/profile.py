"""What a column's cells say that it holds. The order of the rows changes nothing here."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from cosa_keras.annotations.dataset import SPLIT_NAMES
from cosa_keras.annotations.readers.cells import as_name, count_words, texts_in
from cosa_keras.annotations.readers.headings import is_named, plain
from cosa_keras.annotations.record import FALSE, MISSING, TRUE, without_number
from cosa_keras.photos.files import is_photo_name

_SAMPLE = 100
_URL = re.compile(r"\w+://\S*")


class Profile:
    """A column at a `place` in the rows. Its `label` is what selects it: its name, or number."""

    def __init__(self, place: int, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self.place, self.name, self._rows = place, names[place].strip(), rows
        alone = self.name and sum(name.strip() == self.name for name in names) == 1
        self.label = self.name if alone else str(place + 1)

    def named(self, *patterns: re.Pattern[str]) -> bool:
        return is_named(self.name, *patterns)

    @property
    def stem(self) -> str:
        """What `caption_1` and `caption_2` share."""
        return plain(self.name).rstrip("0123456789")

    @cached_property
    def cells(self) -> list[Any]:
        return [row[self.place] if self.place < len(row) else None for row in self._rows]

    @cached_property
    def values(self) -> list[str]:
        """An even sample of the different things in it."""
        found = {cell.strip() if isinstance(cell, str) else _gist(cell) for cell in self.cells}
        ordered = sorted(found - {"", *MISSING})
        return ordered[:: 1 + len(ordered) // _SAMPLE]

    @cached_property
    def constant(self) -> bool:
        """Whether it says one thing, and in most rows."""
        return len(self.values) == 1 and 2 * sum(map(bool, self.cells)) > len(self.cells)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(1 for value in self.values if test(value)) > len(self.values)

    @cached_property
    def photos(self) -> bool:
        """File names or addresses of photos."""
        named = sum(is_photo_name(without_number(value.partition("?")[0])) for value in self.values)
        return 2 * named >= len(self.values) > 0

    @cached_property
    def addresses(self) -> bool:
        return self.mostly(_URL.fullmatch)

    @cached_property
    def identifiers(self) -> bool:
        return self.mostly(re.compile(r"[\w./\\-]+").fullmatch) and not self.truths

    @cached_property
    def truths(self) -> bool:
        words = {value.lower() for value in self.values}
        return bool(words - {"0", "1"}) and words <= {*TRUE, *FALSE}

    @cached_property
    def splits(self) -> set[str]:
        return {SPLIT_NAMES[x.lower()] for x in self.values if x.lower() in SPLIT_NAMES}

    @cached_property
    def words(self) -> float:
        """The mean number of words in a text; 0 for numbers, file names and the like."""
        if not self.values or self.photos or self.addresses or self.truths:
            return 0
        texts = (texts_in(value) or [""] for value in self.values)
        return sum(max(map(count_words, cell)) for cell in texts) / len(self.values)

    @property
    def prose(self) -> bool:
        return self.words > 1.5


def _gist(cell: Any) -> str:
    if isinstance(cell, dict) and "path" in cell:
        return as_name(cell)
    return str(cell) if isinstance(cell, bool) else max(texts_in(cell) or [""], key=len).strip()

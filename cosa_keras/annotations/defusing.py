"""Keeping a caption text in a spreadsheet, by an apostrophe that reading takes off again."""

import re

SIGN = "confidence"  # The column by which our tables are known. In others an apostrophe is text.

_SIGNS = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
# What would be saved again with another spelling, such as 007, 3/4 or 12:30. Not 1984.
_NUMBER = r"(?![1-9]\d{0,10}$)\d[\d .,:/%eE+-]*"
_ACTED_ON = re.compile(rf"'*\s*(?:{_SIGNS}.*|{_NUMBER})", re.DOTALL)
# Where a spreadsheet splits at semicolons, a cell begins after each, whatever the quotes.
_INNER = rf"(?=['\"\s]*{_SIGNS})"


def is_acted_on(text: str) -> bool:
    return bool(_ACTED_ON.fullmatch(text))


def defused(text: str) -> str:
    text = re.sub(f";{_INNER}", ";'", text)
    return f"'{text}" if is_acted_on(text) else text


def restored(cell: str) -> str:
    cell = re.sub(f";'{_INNER}", ";", cell)
    return cell[1:] if cell.startswith("'") and is_acted_on(cell) else cell

"""Keeping a caption text in a spreadsheet, by an apostrophe that reading takes off again."""

import re

SIGN = "confidence"  # The column by which our tables are known. In others an apostrophe is text.

_FORMULA = r"[=+\-@\uff1d\uff0b\uff0d\uff20].*"
# What would be saved again with another spelling, such as 007, 3/4 or 12:30. Not 1984.
_NUMBER = r"(?![1-9]\d{0,10}$)\d[\d .,:/%eE+-]*"
_ACTED_ON = re.compile(rf"'*\s*(?:{_FORMULA}|{_NUMBER})", re.DOTALL)


def defused(text: str) -> str:
    return f"'{text}" if _ACTED_ON.fullmatch(text) else text


def restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _ACTED_ON.fullmatch(cell) else cell

"""What some scripts need. In those written without spaces, a letter with its marks is a word."""

import re
import unicodedata

# Code points and not script names, so that RE2 and Python agree whatever their Unicode version.
_RANGES = (
    *((0x0E01, 0x0E30), (0x0E32, 0x0E33), (0x0E40, 0x0E46)),  # Thai
    *((0x0E81, 0x0EB0), (0x0EB2, 0x0EB3), (0x0EBD, 0x0EC6), (0x0EDC, 0x0EDF)),  # Lao
    *((0x1000, 0x102A), (0x103F, 0x103F)),  # Myanmar
    (0x1780, 0x17B3),  # Khmer
    *((0x3041, 0x3096), (0x309D, 0x309F)),  # Hiragana
    *((0x30A1, 0x30FA), (0x30FC, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9F)),  # Katakana
    *((0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF)),  # Han
    (0x20000, 0x323AF),  # Han's extensions
)
UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last in _RANGES)
UNSPACED_WORD = rf"[{UNSPACED}]\p{{M}}*"

TWICE_DOTTED_I = "i\u0307"  # What Unicode makes of a Turkish İ in lower case.

_LETTER = re.compile(f"[{UNSPACED}]")


def lowered(text: str) -> str:
    return text.lower().replace(TWICE_DOTTED_I, "i")


def is_unspaced(word: str) -> bool:
    return bool(_LETTER.match(word)) and all(unicodedata.category(x)[0] == "M" for x in word[1:])

"""The marks that other programs wrap captions in, such as `<start>` and `<end>`."""

import re
from collections.abc import Iterable

_OPENING = re.compile(
    r"(?:(?:[<\[]\|?(?:start|sos|bos|cls|startseq|startoftext)\|?[>\]]|<s>|startseq\b) ?)+", re.I
)
_CLOSING = re.compile(
    r"(?:[<\[]\|?(?:end|eos|sep|pad|endseq|endoftext)\|?[>\]]|</s>|\bendseq)(?: ?\.)?$", re.I
)
_LONGEST_MARK = 20
_FIRSTS, _LASTS = ("<", "[", "startseq", "STARTSEQ"), (">", "]", "seq", "SEQ", "> .", ">.")


def unwrapped(captions: Iterable[str]) -> dict[str, str]:
    """Those of a file's captions that are wrapped in marks, each with its text alone.

    A mark at one end only is text, unless most of the captions have one.
    """
    every = list(captions)
    ends = [(x, *_stripped(x)) for x in every if x.startswith(_FIRSTS) or x.endswith(_LASTS)]
    marked = sum(sides > 0 for _, _, sides in ends)
    needed = 1 if marked > max(1, len(every) / 2) else 2
    return {caption: text for caption, text, sides in ends if sides >= needed}


def dropped(count: int) -> str:
    return f"marks such as <start> and <end> are dropped from {count:,} caption{'s' * (count > 1)}"


def _stripped(caption: str) -> tuple[str, int]:
    """The text between the marks, and at how many of its ends there were any."""
    opening = _OPENING.match(caption)
    text = inner = caption[opening.end() :] if opening else caption
    while closing := _CLOSING.search(text, max(0, len(text) - _LONGEST_MARK)):
        text = text[: closing.start()].rstrip()
    return text, bool(opening) + (text != inner)

"""Judging captions of the drawn scenes."""

import re

_THING = re.compile(r"(red|green|blue|yellow|purple) (circle|square|triangle|cross)")


def share_right(captions, examples):
    """The share of captions that name just the scene's things, each in its colour."""
    right = [
        sorted(_THING.findall(caption)) == sorted(_THING.findall(example.captions[0]))
        for caption, example in zip(captions, examples, strict=True)
    ]
    return sum(right) / len(right)

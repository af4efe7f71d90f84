"""Users' text, made safe to print."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

# Control codes, marks that reorder or break a line, and the stand-ins for a name's stray bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, keep: str = "") -> str:
    """The text with each character that a terminal would act on spelt out, but those to `keep`."""
    return _UNSAFE.sub(lambda x: x[0] if x[0] in keep else ascii(x[0])[1:-1], str(text))


def columns(*cells: object) -> str:
    """One line with tabs between its cells, whatever they hold."""
    return "\t".join(map(printable, cells))


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what libraries write straight to the descriptor of stderr."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)

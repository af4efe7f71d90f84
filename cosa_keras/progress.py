"""Progress bars, on stderr."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None, unit: str, done: int = 0) -> "tqdm[Any]":
    """A bar that appears once work has lasted a moment, and updates rarely in a log file."""
    in_file = not sys.stderr.isatty()
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        initial=done,
        delay=1,
        mininterval=30.0 if in_file else 0.2,
        leave=in_file,  # A file's line can't be cleared, so it is ended.
    )

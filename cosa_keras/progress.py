"""Progress bars, on stderr."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None, unit: str, done: int = 0) -> "tqdm[Any]":
    """A bar that appears once work has lasted a moment, and updates rarely in a log file."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        desc=label, total=total, unit=unit, initial=done, delay=1, mininterval=interval, leave=False
    )

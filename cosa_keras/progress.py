"""Progress bars, on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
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


@contextmanager
def stopwatch(label: str) -> Iterator[None]:
    """On a terminal, the time so far of work whose progress is unknown."""
    done = Event()

    def tick() -> None:
        with tqdm(desc=label, bar_format="{desc}: {elapsed}", leave=False, disable=None) as line:
            while not done.wait(0.5):
                line.refresh()

    (clock := Thread(target=tick)).start()
    try:
        yield
    finally:
        done.set()
        clock.join()

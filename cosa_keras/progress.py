"""Progress bars, on stderr."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from threading import Event, Thread
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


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


def counted(
    items: Iterable[Item], label: str, total: int, unit: str
) -> Generator[Item, None, None]:
    """The items, under a bar that makes way for what is printed between them.

    It starts with the first item, so that the time left does not count the loading of a model.
    """
    rest, on_terminal, in_the_way = iter(items), sys.stderr.isatty(), False
    first = list(islice(rest, 1))
    with progress_bar(label, total, unit) as bar:
        for item in chain(first, rest):
            if in_the_way:
                bar.clear()
            yield item
            if bar.update():
                in_the_way = on_terminal
            elif in_the_way:
                bar.refresh()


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

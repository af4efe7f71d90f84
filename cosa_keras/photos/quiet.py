"""Ignoring warnings in one thread. `warnings.catch_warnings` would ignore those of all."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_IGNORING = ContextVar("ignoring", default=False)


class _ByContext(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _IGNORING.get()


class _IgnoredWarning(Warning, metaclass=_ByContext):
    """To a filter, every warning is of this category within `ignoring_warnings`, and else none."""


@contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes that are within our limit."""
    if not warnings.filters or warnings.filters[0][2] is not _IgnoredWarning:
        warnings.simplefilter("ignore", _IgnoredWarning)
    before = _IGNORING.set(True)
    try:
        yield
    finally:
        _IGNORING.reset(before)

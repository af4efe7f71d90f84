"""Ctrl-C and SIGTERM, put off until the training step is over."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Interruption:
    """The `signal` that has come, if any."""

    signal: int | None = None

    def deliver(self) -> None:
        """Let the signal take the course that it would have taken."""
        number, self.signal = self.signal, None
        if number is not None:
            signal.raise_signal(number)


@contextmanager
def deferred_interrupts() -> Iterator[Interruption]:
    """Note the first signal, for the block to act on. A second one is not put off."""
    pending = Interruption()
    if threading.current_thread() is not threading.main_thread():
        yield pending
        return
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {n: old for n, old in handlers.items() if old not in (signal.SIG_IGN, None)}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        pending.signal = number
        restore()

    for number in handlers:
        signal.signal(number, note)
    try:
        yield pending
    finally:
        restore()
    pending.deliver()

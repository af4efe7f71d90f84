"""Contenders that have the machine a second at a time, so that its drift slows them all alike."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

TURN_SECONDS = 1.0


@dataclass
class Contender:
    """The leader of a process group. Its clock stands still while the group is stopped.

    Attributes:
        pid: The leader's.
        done: Whether it has finished.
        paused: Shared memory whose `value` is kept at the seconds that it has been stopped.
    """

    pid: int
    done: Callable[[], bool]
    paused: Any = None
    resumed: list[tuple[float, float]] = field(default_factory=lambda: [(0.0, 0.0)])

    def own_time(self, moment: float) -> float:
        """What its clock showed at a `time.time()` at which it ran."""
        times, pauses = zip(*self.resumed, strict=True)
        return float(moment - pauses[np.searchsorted(times, moment, "right") - 1])

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)


def take_turns(contenders: Sequence[Contender]) -> None:
    """Until all are done."""
    waiting = [(contender, time.time()) for contender in contenders]
    try:
        for contender in contenders:
            contender.send(signal.SIGSTOP)
        while waiting:
            (contender, since), now = waiting.pop(0), time.time()
            contender.resumed.append((now, paused := contender.resumed[-1][1] + now - since))
            if contender.paused is not None:
                contender.paused.value = paused
            contender.send(signal.SIGCONT)
            time.sleep(TURN_SECONDS)
            if not contender.done():
                contender.send(signal.SIGSTOP)
                waiting.append((contender, time.time()))
    except BaseException:  # Ctrl-C does not reach other groups.
        for contender in contenders:
            contender.send(signal.SIGKILL)
        raise

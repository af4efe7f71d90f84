"""The time and memory of a whole command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchmarks.measuring import MIB, Figures


class Finished(NamedTuple):
    """`peak_mib` is the most that was resident in the process, or in any one of its children."""

    seconds: float
    peak_mib: float
    lines: list[str]


def python(*arguments: object, environment: Mapping[str, str]) -> Finished:
    command = [sys.executable, "-P", *map(str, arguments)]
    print(*command[2:5], file=sys.stderr, flush=True)
    with tempfile.TemporaryFile("w+") as said, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=said, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        said.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Finished(seconds, usage.ru_maxrss * unit / MIB, said.read().splitlines())


def figures_of(runs: Sequence[Finished]) -> Figures:
    return {
        "median_seconds": statistics.median(run.seconds for run in runs),
        "seconds": [run.seconds for run in runs],
        "peak_resident_mib": max(run.peak_mib for run in runs),
    }

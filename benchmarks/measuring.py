"""Clocks, memory, and a process of its own for each contender."""

import importlib
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.turns import Contender, take_turns
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output

Figures = dict[str, Any]

MIB = 2**20
PRECISIONS = ("float32", "mixed_bfloat16", "mixed_float16")

_paused: Any = None  # In a process that takes turns.


def _guarded(context: click.Context, _: click.Parameter, path: Path) -> Output:
    try:
        (out := Output(path, "python -m benchmarks")).check()
    except CosaError as error:
        raise click.UsageError(str(error)) from None
    return out


out_argument = click.argument("out", type=click.Path(path_type=Path), callback=_guarded)


def apart(job: str, *arguments: Any) -> Any:
    """Run `module.function` in a new process, so that it shares no memory and no threads."""
    print(job, *(x for x in arguments if isinstance(x, str | int)), file=sys.stderr, flush=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, job, *arguments).result()


def in_turns(jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
    """As `apart` of each, taking turns. They time themselves by `now`."""
    context, results, contenders = multiprocessing.get_context("spawn"), [], []
    print(len(jobs), "jobs in turns", file=sys.stderr, flush=True)
    with ExitStack() as stack:
        for job in jobs:
            paused = context.RawValue("d")
            process = stack.enter_context(ProcessPoolExecutor(1, context, _lead, (paused,)))
            pid = process.submit(os.getpid).result()
            results.append(process.submit(_run, *job))
            contenders.append(Contender(pid, results[-1].done, paused))
        take_turns(contenders)
    return [result.result() for result in results]


def _lead(paused: Any) -> None:
    global _paused
    _paused = paused
    os.setpgrp()


def now() -> float:
    """Seconds on a clock that stands still while it is another's turn."""
    return time.perf_counter() - (0.0 if _paused is None else float(_paused.value))


def _run(job: str, *arguments: Any) -> Any:
    module, function = job.rsplit(".", 1)
    return getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments)


def timed(work: Callable[[], object]) -> float:
    start = now()
    work()
    return now() - start


def summary(seconds: Sequence[float], warm_up: Sequence[float]) -> Figures:
    """`compile_seconds` is what the warm-up calls took beyond as many ordinary ones."""
    low, median, high = np.percentile(seconds, [25, 50, 75]).tolist()
    return {
        "median_seconds": median,
        "quartile_seconds": [low, high],
        "count": len(seconds),
        "compile_seconds": max(0.0, sum(warm_up) - len(warm_up) * median),
        "peak_resident_mib": peak_resident_mib(),
    }


def repeated(work: Callable[[], object], repeats: int) -> Figures:
    first, *seconds = (timed(work) for _ in range(1 + repeats))
    return summary(seconds, [first])


def matmul_gflops(product: Callable[[int], Callable[[], object]]) -> float:
    """The best rate of `product(side)()`, on growing squares until one takes a while."""
    rates = []
    for side in 2 ** np.arange(8, 14):
        work = product(int(side))
        seconds = min(timed(work) for _ in range(5))
        rates.append(2 * float(side) ** 3 / seconds / 1e9)
        if seconds > 0.1:
            break
    return max(rates)


def resident_mib(process: int | str = "self") -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / MIB


def peak_resident_mib() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB

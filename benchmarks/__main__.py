"""Run the benchmark's parts in turn, and write their figures as JSON."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict

import click

from benchmarks import contest, serving_load, step, storage, workload
from benchmarks.measuring import Figures, apart, out_argument
from cosa_keras.backend import pool_memory
from cosa_keras.hardware import processor
from cosa_keras.outputs import Output

CONTESTS = ("training", "search")
PARTS = (*CONTESTS, "step", "pipeline", "photo", "folder", "memory", "serve")


@click.command()
@out_argument
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run these parts alone.")
@click.option("--tiny", is_flag=True, help="Try the benchmark out; its figures mean nothing.")
def main(out: Output, only: tuple[str, ...], tiny: bool) -> None:
    """Measure cosa-keras beside tuned PyTorch and the release, and write the figures to OUT.

    With --only, an OUT that exists keeps its other parts.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    pool_memory()  # As the `cosa` command does.
    size = workload.TINY if tiny else workload.PAPER
    figures = _begun(out, size, keep=bool(only))
    # The pipeline, the encoders and `cosa train` are TensorFlow's.
    possible = CONTESTS if os.environ.get("KERAS_BACKEND") == "jax" else PARTS
    chosen = [part for part in possible if not only or part in only]
    machine, on_gpu = figures["machine"], False
    if set(chosen) & set(CONTESTS):
        machine |= contest.machines()
        figures["agreement"] = contest.agreement(size)
        on_gpu = machine["ours"]["gpu"] is not None
    parts: dict[str, Callable[[], tuple[Figures, Figures]]] = {
        "training": lambda: contest.training(size, machine, steps=100 if on_gpu else 5),
        "search": lambda: contest.searching(size, repeats=50 if on_gpu else 5),
        "step": lambda: step.measure(size),
        "pipeline": lambda: storage.measure(size),
        "photo": lambda: apart("photos.contest.one_photo", size),
        "folder": lambda: apart("photos.contest.folder", size),
        "memory": lambda: apart("photos.contest.memory", size),
        "serve": lambda: serving_load.measure(size),
    }
    for part in chosen:
        started = time.monotonic()
        figures[part], ratios = parts[part]()
        figures["ratios"] |= ratios
        figures["seconds"][part] = time.monotonic() - started
        out.write_json(figures)
    for name, ratio in figures["ratios"].items():
        click.echo(f"{name:<22} {ratio:.2f}")


def _begun(out: Output, size: workload.Size, keep: bool) -> Figures:
    """What OUT holds, or a new record. One file has the figures of one machine and one size."""
    machine = {"processor": processor(), "cores": os.cpu_count()}
    if not (keep and out.path.exists()):
        return {"ratios": {}, "machine": machine, "size": asdict(size), "seconds": {}}
    kept: Figures = json.loads(out.path.read_text())
    if kept["size"] != asdict(size) or not machine.items() <= kept["machine"].items():
        raise click.UsageError(f"{out.path} is of another machine or size. Choose another OUT.")
    if not isinstance(kept["seconds"], dict):
        raise click.UsageError(f"{out.path} is of an older benchmark. Choose another OUT.")
    return kept


if __name__ == "__main__":
    main()

"""Run the benchmark's parts in turn, and write their figures as JSON."""

import os
import time
from dataclasses import asdict

import click

from benchmarks import contest, storage, workload
from benchmarks.measuring import Figures, apart, out_argument
from cosa_keras.backend import pool_memory
from cosa_keras.hardware import processor
from cosa_keras.outputs import Output

PARTS = ("training", "search", "pipeline", "photo", "folder", "memory")


@click.command()
@out_argument
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run these parts alone.")
@click.option("--tiny", is_flag=True, help="Try the benchmark out; its figures mean nothing.")
def main(out: Output, only: tuple[str, ...], tiny: bool) -> None:
    """Measure cosa-keras beside plain PyTorch, and write the figures to OUT."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    pool_memory()  # As the `cosa` command does.
    started, size = time.monotonic(), workload.TINY if tiny else workload.PAPER
    machine = contest.machines()
    figures: Figures = {
        "ratios": {},
        "machine": {"processor": processor(), "cores": os.cpu_count(), **machine},
        "size": asdict(size),
        "agreement": contest.agreement(size),
    }
    on_gpu = machine["ours"]["gpu"] is not None
    parts = {
        "training": lambda: contest.training(size, machine, steps=100 if on_gpu else 9),
        "search": lambda: contest.searching(size, repeats=50 if on_gpu else 7),
        "pipeline": lambda: storage.measure(size),
        "photo": lambda: apart("photos.contest.one_photo", size),
        "folder": lambda: apart("photos.contest.folder", size),
        "memory": lambda: apart("photos.contest.memory", size),
    }
    # The pipeline and the encoders are TensorFlow's.
    possible = PARTS if "tensorflow" in machine["ours"]["library"] else PARTS[:2]
    for part in (part for part in possible if not only or part in only):
        figures[part], ratios = parts[part]()
        figures["ratios"] |= ratios
        figures["seconds"] = time.monotonic() - started
        out.write_json(figures)
    for name, ratio in figures["ratios"].items():
        click.echo(f"{name:<22} {ratio:.2f}")


if __name__ == "__main__":
    main()

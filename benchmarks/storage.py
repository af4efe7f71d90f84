"""The input pipeline alone, and whether a ten times larger store slows a step."""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import Figures, apart
from benchmarks.workload import LAPTOP, PAPER, Size


def measure(size: Size) -> tuple[Figures, Figures]:
    """The figures, and their ratios."""
    small = LAPTOP if size == PAPER else size  # Its steps are short, so a slow pipeline shows.
    large = replace(small, stored_images=10 * small.stored_images)
    found = {
        "alone": _on_a_store("reading", size),
        "small_store": _on_a_store("training", small),
        "large_store": _on_a_store("training", large),
    }
    slower = found["large_store"]["median_seconds"] / found["small_store"]["median_seconds"]
    return found, {"large_store_step_time": slower}


def _on_a_store(job: str, size: Size) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        apart("storage_jobs.fill", size, Path(folder))
        stored = sum(file.stat().st_size for file in Path(folder).rglob("*.safetensors"))
        figures: Figures = apart(f"storage_jobs.{job}", size, Path(folder))
    return {"images": size.stored_images, "store_mib": stored / 2**20, **figures}

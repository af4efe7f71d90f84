"""Both sides run SigLIP with the same random weights, which cost what trained ones do."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.contest import speed_ratio
from benchmarks.measuring import Figures, apart
from benchmarks.workload import PAPER, Size

PHOTOS_A_BATCH = 8


def measure(size: Size) -> tuple[Figures, Figures]:
    """The figures, and their ratios."""
    repeats = 7 if size == PAPER else 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = [_draw(folder / f"{seed}.jpg", seed) for seed in range(PHOTOS_A_BATCH)]
        theirs, expected = apart("photos.baseline.extracting", folder, photos, repeats)
        ours, features = apart("photos.ours.extracting", folder, photos, repeats)
        latency = apart("photos.ours.captioning", size, folder, photos[0], repeats)
    difference = float(np.linalg.norm(features - expected) / np.linalg.norm(expected))
    if not difference < 0.02:  # The two resize a photo to within a grey level of each other.
        raise SystemExit(f"Our features differ from those of transformers by {difference:.1%}.")
    sides = {"ours": ours, "baseline": theirs}
    for figures in sides.values():
        figures["photos_a_second"] = len(photos) / figures["median_seconds"]
    found = {"extraction": {**sides, "relative_difference": difference}, "one_photo": latency}
    return found, {"extraction": speed_ratio(sides)}


def _draw(path: Path, seed: int) -> Path:
    """A JPEG of COCO's usual size."""
    blotches = np.random.default_rng(seed).integers(256, size=(48, 64, 3), dtype="uint8")
    Image.fromarray(blotches).resize((640, 480), Image.Resampling.BICUBIC).save(path, quality=90)
    return path

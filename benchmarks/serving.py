"""An export's speed and memory, in TensorFlow's own loader."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from math import isqrt
from pathlib import Path
from typing import Any

import click
from PIL import Image

from benchmarks.measuring import (
    Figures,
    apart,
    out_argument,
    peak_resident_mib,
    repeated,
    resident_mib,
)
from cosa_keras import limits
from cosa_keras.hardware import processor
from cosa_keras.outputs import Output
from cosa_keras.photos.files import find_photos

_THREADS = 8
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("export", type=_FOLDER)
@click.argument("photos", type=_FOLDER)
@out_argument
@click.option("--calls", default=0, help="Also make this many from eight threads, and send giants.")
def main(export: Path, photos: Path, out: Output, calls: int) -> None:
    """Time the version folder EXPORT on the first of PHOTOS, and write the figures to OUT."""
    files = [path.read_bytes() for path in find_photos(photos)[:32]]
    figures = {"processor": processor(), "batches": apart("serving.batches", export, files)}
    if calls:
        figures["threads"] = apart("serving.threads", export, files, calls)
        with tempfile.TemporaryDirectory() as folder:
            giants = apart("serving.draw_giants", Path(folder))
            figures["giants"] = {x.name: apart("serving.giant", export, x) for x in giants}
    out.write_json(figures)


def batches(export: Path, files: list[bytes]) -> Figures:
    call, found = _load(export), {}
    for size in (1, 8, 32):
        timing = repeated(partial(call, list(islice(cycle(files), size))), repeats=3 + 32 // size)
        found[str(size)] = {**timing, "photos_a_second": size / timing["median_seconds"]}
    return found


def threads(export: Path, files: list[bytes], calls: int) -> Figures:
    """Resident memory after each fifth of the calls. Every fourth has a broken photo too."""
    call = _load(export)
    requests = [[file] + [file[:99]] * (n % 4 == 0) for n, file in enumerate(files)]
    alone = [call(request) for request in requests]
    differing, resident = 0, []
    with ThreadPoolExecutor(_THREADS) as pool:
        for _ in range(5):
            answers = pool.map(call, islice(cycle(requests), calls // 5))
            differing += sum(x != y for x, y in zip(answers, cycle(alone)))
            resident.append(resident_mib())
    return {"calls": calls, "differing": differing, "resident_mib": resident}


def draw_giants(folder: Path) -> list[Path]:
    """Small files of the most pixels that are taken, and of a few more."""
    side = isqrt(limits.PHOTO_PIXELS)
    Image.new("RGB", (side, side)).save(folder / "largest.jpg")
    Image.new("LA", (side, side)).save(folder / "largest-transparent.png")
    Image.new("1", (side + 1, side + 1)).save(folder / "too-large.png")
    return sorted(folder.iterdir())


def giant(export: Path, file: Path) -> Figures:
    """How far the peak has risen after one such photo, and after a batch of four."""
    call, data = _load(export), file.read_bytes()
    call([b""])
    before, found = peak_resident_mib(), {}
    for count in (1, 4):
        ok = call([data] * count)["ok"]
        found[str(count)] = {"ok": ok, "added_mib": peak_resident_mib() - before}
    return found


def _load(export: Path) -> Callable[[list[bytes]], dict[str, Any]]:
    import tensorflow as tf

    model = tf.saved_model.load(str(export))

    def call(files: list[bytes]) -> dict[str, Any]:
        found = model.signatures["serving_default"](tf.constant(files))
        return {name: x.numpy().tolist() for name, x in found.items()}

    return call


if __name__ == "__main__":
    main()

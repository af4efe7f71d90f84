"""`cosa caption` and `cosa extract` with the bundled model, on JPEGs of COCO's usual size."""

import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import release
from benchmarks.measuring import Figures
from benchmarks.photos.processes import Finished, figures_of, python
from benchmarks.workload import PAPER, Size
from cosa_keras.hardware import processor
from cosa_keras.models.snapshot import Snapshot

_BLIP = Path(__file__).with_name("blip.py")
_RELEASES_ENCODER = "siglip-pooled"  # That of its own bundled model, and of the same size as ours.
_BLIP_PHOTOS = 8  # Two batches: the first warms up.


@dataclass(frozen=True)
class Bench:
    """A scratch folder, and the trees of `ours` and the `release`."""

    folder: Path
    trees: dict[str, Path]

    def cosa(self, side: str, *arguments: object) -> Finished:
        environment = release.importing_from(self.trees[side]) | {"CUDA_VISIBLE_DEVICES": "-1"}
        return python("-m", "cosa_keras", *arguments, environment=environment)

    def album(self, count: int) -> Path:
        """A folder of so many different photos, with a caption file."""
        (album := self.folder / f"album-{count}").mkdir()
        rows = [f"{_draw(album / f'{n:04}.jpg', n).name},photo {n}" for n in range(count)]
        (album / "captions.csv").write_text("\n".join(["image,caption", *rows]))
        return album


@contextmanager
def _bench(*sides: str) -> Iterator[Bench]:
    """Each side has run once, so its downloads and preparation are behind it."""
    with tempfile.TemporaryDirectory() as name:
        trees = {"ours": release.CHECKOUT, "release": release.unpacked(Path(name))}
        bench = Bench(Path(name), trees)
        for side in sides:
            bench.cosa(side, "caption", _draw(bench.folder / "photo.jpg", 0))
        yield bench


def one_photo(size: Size) -> tuple[Figures, Figures]:
    """The figures, and their ratios. The sides take turns."""
    with _bench("ours", "release") as bench:
        photo, rounds = bench.folder / "photo.jpg", range(5 if size == PAPER else 1)
        runs = [{x: bench.cosa(x, "caption", photo) for x in bench.trees} for _ in rounds]
        found = {side: figures_of([run[side] for run in runs]) for side in bench.trees}
        unprepared = release.importing_from(release.CHECKOUT) | {"COSA_CACHE": str(bench.folder)}
        first = python("-m", "cosa_keras", "caption", photo, environment=unprepared)
        found |= {"first_use": figures_of([first]), "blip": _blip(bench)}
    fastest = min(x["median_seconds"] for x in found["blip"]["precisions"].values())
    ours, theirs = (found[side]["median_seconds"] for side in ("ours", "release"))
    return found, {"one_photo": theirs / ours, "one_photo_blip": fastest / ours}


def folder(size: Size) -> tuple[Figures, Figures]:
    count, found = 1000 if size == PAPER else 4, dict[str, Figures]()
    with _bench("ours", "release") as bench:
        album, encoder = bench.album(count), _bundled().encoder
        for side, name in {"ours": encoder.name, "release": _RELEASES_ENCODER}.items():
            flags = ("--encoder", name, "--grid", encoder.grid, "--cache", bench.folder / side)
            for command, *more in (("caption",), ("extract", *flags)):
                run = bench.cosa(side, command, album, *more)
                rate = {"photos": count, "photos_a_second": count / run.seconds}
                found.setdefault(command, {})[side] = figures_of([run]) | rate
    return found, {
        f"{command}_folder": x["ours"]["photos_a_second"] / x["release"]["photos_a_second"]
        for command, x in found.items()
    }


def memory(size: Size) -> tuple[Figures, Figures]:
    with _bench("ours") as bench:
        counts = (300, 3000) if size == PAPER else (2, 4)
        few, many = (bench.cosa("ours", "caption", bench.album(count)) for count in counts)
    found = {str(len(run.lines)): {"peak_resident_mib": run.peak_mib} for run in (few, many)}
    return found, {"memory_growth": many.peak_mib / few.peak_mib}


def _blip(bench: Bench) -> Figures:
    """With our beam, and as many tokens as our captions of the same photos have."""
    album, weights = bench.album(_BLIP_PHOTOS), bench.folder / "blip"
    said = map(json.loads, bench.cosa("ours", "caption", album, "--json").lines)
    tokens = 1 + round(statistics.mean(len(line["caption"].split()) for line in said))
    photos, beam, found = sorted(album.glob("*.jpg")), _bundled().decoding.beam, {}
    python(_BLIP, weights, environment=os.environ)
    # Without units for it, bfloat16 is many times slower.
    for precision in ("float32", "int8", *["bfloat16"] * ("bf16" in processor())):
        command = (_BLIP, weights, precision, beam, tokens)
        many = python(*command, *photos, environment=os.environ)
        one = [python(*command, photos[0], environment=os.environ) for _ in range(2)]
        found[precision] = figures_of(one) | {"photos_a_second": 1 / float(many.lines[-1])}
    return {"beam": beam, "tokens": tokens, "precisions": found}


def _bundled() -> Snapshot:
    snapshot = Snapshot.of(["bundled"])
    assert snapshot is not None
    return snapshot


def _draw(path: Path, seed: int) -> Path:
    blotches = np.random.default_rng(seed).integers(256, size=(48, 64, 3), dtype="uint8")
    Image.fromarray(blotches).resize((640, 480), Image.Resampling.BICUBIC).save(path, quality=90)
    return path

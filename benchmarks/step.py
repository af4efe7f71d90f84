"""A training step of the `cosa` recipe, in `cosa train` of the checkout and of the release."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks import release, workload
from benchmarks.measuring import Figures, apart
from benchmarks.workload import CAPTIONS_AN_IMAGE, LAPTOP, PAPER, Size

_TRY_OUT = ("cell.units=8", "batch_size=1")


def measure(size: Size) -> tuple[Figures, Figures]:
    """The figures, and their ratios."""
    size, photos, settings = (LAPTOP, 1200, ()) if size == PAPER else (size, 40, _TRY_OUT)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder, size, photos)
        trees = {"ours": release.CHECKOUT, "release": release.unpacked(folder)}
        found = {
            side: _trained(tree, folder, folder / side, photos, settings)
            for side, tree in trees.items()
        }
    share = found["ours"]["seconds_a_caption"] / found["release"]["seconds_a_caption"]
    return found, {"step_time_of_release": share}


def write_data(folder: Path, size: Size, photos: int) -> None:
    """Features to import, and captions of COCO's lengths that use all words equally often."""
    chance = np.random.default_rng(0)
    (folder / "features").mkdir()
    for number, features in enumerate(workload.images(size, photos)["features"]):
        np.save(folder / "features" / f"photo{number}.npy", features)
    lengths = workload.caption_lengths(chance, photos * CAPTIONS_AN_IMAGE)
    ids = chance.permutation(lengths.sum()) % (size.vocabulary - workload.FIRST_WORD)
    with (folder / "captions.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "caption", "split"])
        for row, caption in enumerate(np.split(ids, lengths.cumsum()[:-1])):
            words = " ".join(f"w{n}" for n in caption)
            table.writerow([f"photo{row // CAPTIONS_AN_IMAGE}.jpg", words, "train"])


def _trained(
    tree: Path, data: Path, folder: Path, photos: int, settings: tuple[str, ...]
) -> Figures:
    """One epoch, timed from its first TensorBoard point to its last. That leaves out tracing."""
    print("cosa train of", folder.name, file=sys.stderr, flush=True)
    run = folder / "run"
    command = [sys.executable, "-P", "-m", "cosa_keras", "train", "cosa", "--out", str(run)]
    command += [
        "--data",
        "captions.csv",
        "--features",
        "features",
        "--cache",
        str(folder / "cache"),
    ]
    command += [f"--set={setting}" for setting in ("epochs=1", *settings)]
    done = subprocess.run(
        command, cwd=data, env=release.importing_from(tree), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"`cosa train` of {tree} failed:\n{done.stderr}")
    batch_size = yaml.safe_load((run / "recipe.yaml").read_text())["batch_size"]
    return rates(apart("step.points", run / "logs"), photos, batch_size)


def points(logs: Path) -> list[tuple[int, float]]:
    """The step and the time of each point on a run's curves."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(logs), {"tensors": 0}).Reload()
    return [(x.step, x.wall_time) for x in events.Tensors("speed/words_per_second")]


def rates(points: list[tuple[int, float]], photos: int, batch_size: int) -> Figures:
    steps, times = np.transpose(points)
    captions = np.minimum(steps * batch_size, photos) * CAPTIONS_AN_IMAGE
    return {
        "batch_size": batch_size,
        "captions": int(captions[-1] - captions[0]),
        "seconds_a_caption": float((times[-1] - times[0]) / (captions[-1] - captions[0])),
        "between_points": (np.diff(times) / np.diff(captions)).tolist(),
    }

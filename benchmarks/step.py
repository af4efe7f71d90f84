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
from benchmarks.turns import Contender, take_turns
from benchmarks.workload import CAPTIONS_AN_IMAGE, LAPTOP, PAPER, Size

_TRY_OUT = ("cell.units=8", "batch_size=1")


def measure(size: Size) -> tuple[Figures, Figures]:
    """The figures, and their ratios."""
    size, photos, settings = (LAPTOP, 1200, ()) if size == PAPER else (size, 40, _TRY_OUT)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder, size, photos)
        trees = {"ours": release.CHECKOUT, "release": release.unpacked(folder)}
        runs = {
            side: _started(tree, folder, folder / side, settings) for side, tree in trees.items()
        }
        contenders = {side: _contender(process) for side, process in runs.items()}
        take_turns(list(contenders.values()))
        found = {x: _figures(folder / x, runs[x], contenders[x], photos) for x in trees}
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


def _started(
    tree: Path, data: Path, folder: Path, settings: tuple[str, ...]
) -> "subprocess.Popen[bytes]":
    print("cosa train of", folder.name, file=sys.stderr, flush=True)
    command = [sys.executable, "-P", "-m", "cosa_keras", "train", "cosa", f"--out={folder / 'run'}"]
    command += ["--data=captions.csv", "--features=features", f"--cache={folder / 'cache'}"]
    command += [f"--set={setting}" for setting in ("epochs=1", *settings)]
    folder.mkdir()
    with (folder / "output").open("wb") as said:
        environment = release.importing_from(tree)
        return subprocess.Popen(
            command, cwd=data, env=environment, stdout=said, stderr=said, process_group=0
        )


def _contender(process: "subprocess.Popen[bytes]") -> Contender:
    return Contender(process.pid, lambda: process.poll() is not None)


def _figures(
    folder: Path, process: "subprocess.Popen[bytes]", contender: Contender, photos: int
) -> Figures:
    """One epoch, timed from its first TensorBoard point to its last. That leaves out tracing."""
    if process.returncode:
        raise SystemExit(
            f"`cosa train` of {folder.name} failed:\n{(folder / 'output').read_text()}"
        )
    batch_size = yaml.safe_load((folder / "run/recipe.yaml").read_text())["batch_size"]
    logged = apart("step.points", folder / "run/logs")
    return rates([(step, contender.own_time(at)) for step, at in logged], photos, batch_size)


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

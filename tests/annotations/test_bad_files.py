"""Input past a limit, and files that are damaged at random."""

import io
import json
import random
import resource
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import suppress

import h5py
import numpy as np
import pytest
from PIL import Image

from cosa_keras import CosaError
from cosa_keras.annotations.checking import Inspection
from cosa_keras.annotations.loading import load
from cosa_keras.annotations.result_files import read_results
from cosa_keras.annotations.statistics import Counting, describe
from cosa_keras.features.importers import read_features
from cosa_keras.photos.reading import FORMATS as PHOTO_FORMATS
from cosa_keras.photos.reading import decode_photo, verify_photo

from feature_files import LAYOUTS, made_up, written
from formats import FORMATS, write, write_folder
from odd_photos import FOLDER as ODD_PHOTOS

CAPTIONS = {"a.jpg": ["A dog, running", 'The "big" é'], "one/b.jpg": ["Two\nlines"]}
ROUNDS = [100, pytest.param(3000, marks=pytest.mark.full)]
_INSERTS = [
    *(bytes([x]) for x in b'",;|\t\n\r\\/#[]{}:.\0-'),
    b"null",
    b"9" * 30,
    b"\\ud800",
    b"..",
]


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def with_photo(photo):
    return "check", write(photo.with_name("c.csv"), f"image,text,split\n{photo.name},a,train")


def huge_png(folder):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 13_000, 13_000, 8, 6, 0, 0, 0))
    (folder / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    return with_photo(folder / "a.png")


def huge_npz(folder):
    with (
        zipfile.ZipFile(folder / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("x.npy", "w") as file,
    ):
        np.save(file, np.broadcast_to(np.float32(0), (20_000, 2048)))
    return "extract", folder / "a.npz"


def huge_npy(folder, shape):
    np.lib.format.open_memmap(folder / "a.npy", "w+", "float32", shape)
    return "extract", folder / "a.npy"


def huge_hdf5(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("7", (10**7, 2048), "float32", chunks=True)
    return "extract", folder / "a.h5"


TSV = b"7\t640\t480\t%d\t" + b"A" * 64 + b"\t"
PAST_A_LIMIT = {
    "file": lambda x: ("check", sparse(x / "c.csv", 2**30 + 1)),
    "caption": lambda x: ("check", write(x / "c.csv", "image,text\na.jpg," + "dog " * 10**7)),
    "result": lambda x: (
        "score",
        write(x / "r.json", [{"image_id": 1, "caption": "a" * 10_001}]),
        x,
    ),
    "photo bytes": lambda x: with_photo(sparse(x / "a.jpg", 2**31)),
    "photo pixels": huge_png,
    "npz": huge_npz,
    "npy regions": lambda x: huge_npy(x, (1025, 8)),
    "npy width": lambda x: huge_npy(x, (1, 16_385)),
    "hdf5": huge_hdf5,
    "tsv regions": lambda x: ("extract", sparse(x / "a.tsv", 100, TSV % 10**9)),
    "tsv line": lambda x: ("extract", sparse(x / "a.tsv", 2**32, TSV % 36)),
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap")
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path, case):
    done = subprocess.run(
        [sys.executable, "-m", "cosa_keras", *map(str, PAST_A_LIMIT[case](tmp_path))],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29)),
    )
    assert done.returncode == 2, done.stderr
    assert "over the limit of" in done.stderr


def test_a_photo_of_100_megapixels_and_a_long_caption_pass(tmp_path):
    Image.new("L", (11_552, 8_672)).save(tmp_path / "a.jpg")
    file = write(tmp_path / "c.csv", "image,text\na.jpg," + "dog " * 2500)
    inspection = Inspection(load(file))
    inspection.photos()
    assert (len(inspection.usable), inspection.problems) == (1, [])


def mutations(content, rounds):
    chance = random.Random(0)
    for _ in range(rounds):
        changed = bytearray(content)
        for _ in range(chance.choice([1, 1, 2, 5])):
            start, other = (chance.randrange(len(changed) + 1) for _ in range(2))
            new = [b"", chance.randbytes(1), chance.choice(_INSERTS), changed[other : other + 20]]
            new = chance.choice(new)
            changed[start : start + chance.choice([0, 1, len(new), len(new), 9, 10**6])] = new
        yield bytes(changed)


def outcomes(file, rounds, read):
    """Whether each mutation was read. Any error but ours fails the test."""
    found = set()
    for content in mutations(file.read_bytes(), rounds):
        file.write_bytes(content)
        try:
            found.add(read() is not False)
        except CosaError:
            found.add(False)
    return found


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("kind", FORMATS)
def test_damaged_annotations_give_a_result_or_a_message(tmp_path, kind, rounds):
    data = write_folder(tmp_path, kind, CAPTIONS)

    def check():
        inspection = Inspection(load(data))
        inspection.photos()
        inspection.folders()
        report = [describe(inspection.loaded.data, [Counting("any", 1, 24)]), inspection.problems]
        json.dumps(report, ensure_ascii=False).encode()

    assert outcomes(tmp_path / next(iter(FORMATS[kind](CAPTIONS))), rounds, check) == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_results_give_a_result_or_a_message(tmp_path, rounds):
    file = write(tmp_path / "r.json", [{"image_id": n, "caption": "a dog"} for n in (1, "2")])
    assert outcomes(file, rounds, lambda: read_results(file)) == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_features_give_finite_values_or_a_message(tmp_path, layout, rounds):
    images = {key: (x[:10], b[:10]) for key, (x, b) in made_up([1, 2], width=2).items()}
    file = min(written(tmp_path, layout, images).iterdir())

    def read():
        entries = list(read_features(file, "1"))
        good = [entry.regions.features for entry in entries if hasattr(entry, "regions")]
        assert all(np.isfinite(features).all() for features in good)
        return len(good) == len(entries)

    assert outcomes(file, rounds, read) == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("kind", PHOTO_FORMATS)
@pytest.mark.filterwarnings("ignore:::PIL")
def test_check_refuses_just_the_damaged_photos_that_training_refuses(kind, rounds):
    def passes(read, content):
        with suppress(CosaError):
            read(content, "photo")
            return True
        return False

    pixels = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype="uint8")
    if kind == "HEIF":  # There is no encoder.
        file = io.BytesIO((ODD_PHOTOS / "colour.heic").read_bytes())
    else:
        Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    verdicts = {
        (passes(verify_photo, content), passes(decode_photo, content))
        for content in mutations(file.getvalue(), rounds)
    }
    assert verdicts == {(True, True), (False, False)}

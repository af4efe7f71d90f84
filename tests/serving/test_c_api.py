"""An export runs with no Python and no op library but TensorFlow's own, as in a server."""

import shutil
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from cosa_keras import Captioner, Ensemble, export, load_encoder

from commands import shell
from photo_files import enormous_png, saved, turned
from places import SUPPORT
from zoo import tiny

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(
        sys.platform != "linux" or not shutil.which("gcc"), reason="needs gcc on Linux"
    ),
]

OF_SERVING = "2.20.0"  # The image in savedmodels/compose.yaml.
LIBRARIES = ("libtensorflow_cc.so.2", "libtensorflow_framework.so.2")
MODELS = {
    "single": ("patches", ["cosa"]),
    "ensemble": ("patches", ["updown-cosa", "anet", "sat-hard", "cosa-full"]),
    "siglip": ("siglip-base", ["cosa"]),
}


@pytest.fixture(scope="module", params=[tf.__version__, OF_SERVING])
def program(request, tmp_path_factory):
    """The version of a TensorFlow, and `run_export.c` linked against its libraries."""
    folder, home = tmp_path_factory.mktemp("c"), Path(tf.__file__).parent
    if request.param == OF_SERVING:
        wanted = f"tensorflow-cpu=={OF_SERVING}"
        shell(sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, wanted)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            names = [x for x in wheel.namelist() if "/lib" in x or "/include/" in x]
            wheel.extractall(folder, names)
        home = folder / "tensorflow"
    source = SUPPORT / "run_export.c"
    linked = [*(home / name for name in LIBRARIES), f"-Wl,-rpath,{home}"]
    shell("gcc", source, "-I", home / "include", *linked, "-o", folder / "run_export")
    return request.param, folder / "run_export"


@pytest.fixture(scope="module")
def files(photos, tmp_path_factory):
    pixels, folder = np.asarray(Image.open(photos[0])), tmp_path_factory.mktemp("files")
    half_clear = np.dstack([pixels, np.full(pixels.shape[:2], 128, "uint8")])
    contents = [photos[1].read_bytes(), turned(pixels, "JPEG", 6), saved(half_clear, "PNG")]
    contents += [saved(pixels, "JPEG")[:-200], b"", enormous_png()]
    for number, content in enumerate(contents):
        (folder / f"{number}.jpg").write_bytes(content)
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def exports(files, tmp_path_factory):
    """By name, a model's export and the captions that it gives in Python."""

    @cache
    def made(name):
        kind, recipes = MODELS[name]
        encoder = load_encoder(kind, 2)
        members = [tiny(recipe, encoder=encoder.identity) for recipe in recipes]
        model = Ensemble(members) if len(members) > 1 else members[0]
        captioner = Captioner(model, encoder, float32=True)  # As an export computes.
        return export(captioner, tmp_path_factory.mktemp(name)), captioner.caption(files)

    return made


@pytest.mark.parametrize("model", MODELS)
def test_it_gives_pythons_captions(program, exports, model, files):
    (version, runner), (folder, expected) = program, exports(model)
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
    for name in ("serving_default", "attention"):
        signature = graph.signature_def[name]
        outputs = [signature.outputs[key].name for key in ("caption", "log_prob", "ok")]
        printed = shell(runner, folder, signature.inputs["image_bytes"].name, *outputs, *files)
        first, *rows = (line.split("\t") for line in printed.splitlines())
        ok, log_probs, captions = zip(*rows, strict=True)
        assert (first, "".join(ok)) == ([version], "111000")
        assert list(captions) == [x.caption for x in expected]
        found = np.array(log_probs[:3], float)
        assert found == pytest.approx([x.log_prob for x in expected[:3]], abs=5e-3)

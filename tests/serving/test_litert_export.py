"""`cosa export --format litert`, and the example that comes with it."""

import json

import keras
import pytest
import tensorflow as tf

from cosa_keras import Captioner, CosaError, Encoder, Vocabulary, export, load_encoder
from cosa_keras.cells import SATCell

from checkpoints import PHOTO
from commands import cosa, json_lines, mistake, python, snapshot
from helpers import SIZES, model_of

# The example, where nothing can be imported but what it names and the standard library.
ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["cosa_keras", "keras", "tensorflow", "keras_hub"]))
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def said_by(folder, *photos):
    return python(ALONE, folder / "caption.py", *photos).splitlines()


def test_its_example_says_what_the_command_does(run, photos, tmp_path):
    search = ("--beam", "2", "--max-length", "5")
    (tmp_path / "card.json").write_text("{}")
    assert "card.json exists" in mistake("export", run, tmp_path, "--format", "litert")
    out = tmp_path / "small"
    assert cosa("export", run, out, "--format", "litert", *search).stdout == f"{out}\n"
    expected = json_lines(cosa("caption", *photos, "--model", run, "--json", *search).stdout)
    assert said_by(out, *photos) == [line["caption"] for line in expected]


@pytest.mark.full
def test_the_bundled_model_takes_about_120_mb(tmp_path):
    cosa("export", "bundled", tmp_path, "--format", "litert")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 130e6
    assert json.loads((tmp_path / "card.json").read_text())["encoder_precision"] == "int8"
    assert said_by(tmp_path, PHOTO) == [Captioner("bundled").caption(PHOTO)[0].caption]


@pytest.mark.full
def test_an_own_encoder_and_another_script_export_and_an_edited_example_stays(tmp_path):
    network = keras.Sequential([keras.Input((12, 12, 3)), keras.layers.Conv2D(7, 2, 2)])
    encoder = Encoder(network, name="own", size=12, preprocess=lambda x: x / 255)
    model = model_of(SATCell(**SIZES), Vocabulary(["一", "只", "狗", "ok", "跑"]), encoder.identity)
    captioner = Captioner(model, encoder, length_penalty=3)
    export(captioner, tmp_path, "litert")
    with (tmp_path / "caption.py").open("a") as example:
        example.write("print('mine')\n")
    export(captioner, tmp_path, "litert")
    assert said_by(tmp_path, PHOTO) == [captioner.caption(PHOTO)[0].caption, "mine"]


class Bessel(SATCell):
    def embed(self, words, seed):
        return tf.math.bessel_i0e(super().embed(words, seed))


@pytest.mark.full
def test_a_cell_that_will_not_convert_is_told_why_and_still_captions(tmp_path):
    model = model_of(Bessel(**SIZES), encoder=load_encoder("patches", 2).identity)
    model.save(file := tmp_path / "model.keras")
    before = snapshot(tmp_path)
    with pytest.raises(CosaError, match="LiteRT lacks the operation BesselI0e"):
        export(Captioner(file), tmp_path / "small", "litert")
    assert snapshot(tmp_path) == before
    assert Captioner(file).caption(PHOTO)[0].caption

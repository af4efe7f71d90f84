"""The plain `model.fit` scripts in recipes/scripts."""

import re
import runpy

import pytest
import tensorflow as tf

from cosa_keras import load_data

from places import ROOT

SCRIPTS = ROOT / "recipes" / "scripts"


@pytest.mark.full
@pytest.mark.parametrize("script", ["whole_job.py", "own_cell.py"])
def test_a_script_trains_captions_and_exports(script, scenes, tmp_path, capsys):
    runpy.run_path(SCRIPTS / script)["main"](str(scenes), str(tmp_path), "patches")
    shown = capsys.readouterr().out
    losses = [float(loss) for loss in re.findall(r"loss: ([\d.]+)", shown)]
    assert losses[-1] < 0.8 * losses[0]
    photo = load_data(scenes).split("val").examples[0].path
    served = tf.saved_model.load(str(tmp_path / "1"))
    found = served.signatures["serving_default"](tf.constant([photo.read_bytes()]))
    assert f"caption='{found['caption'].numpy()[0].decode()}'" in shown


def test_the_association_encoder_learns_to_find_neighbours(capsys):
    runpy.run_path(SCRIPTS / "set_classifier.py")["main"]()
    assert float(capsys.readouterr().out.split()[-1]) > 0.9

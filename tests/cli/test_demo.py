"""The demo's model has learned to look at the picture, and its explanations show where."""

import random

import numpy as np
import pytest
from PIL import Image

from cosa_keras import Captioner, load_data, save_explanation
from cosa_keras.annotations.scenes import Thing, draw_scene

from photo_files import turned
from scene_scores import share_right
from sheets import brightest_cell, tiles

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def captioner(demo):
    return Captioner(demo)


def test_the_demo_learns_to_look_at_the_picture(demo, captioner):
    assert (demo / "export" / "1" / "saved_model.pb").is_file()
    unseen = load_data(demo / "data").split("test").examples
    captions = [result.caption for result in captioner.caption(e.path for e in unseen)]
    right = share_right(captions, unseen)
    shuffled = share_right(captions[1:] + captions[:1], unseen)
    print(f"right: {right}; with the photos shuffled: {shuffled}")
    assert right >= 0.9
    assert shuffled < 0.3


@pytest.mark.parametrize("place", [0, 2, 6, 8])
@pytest.mark.parametrize(
    ("size", "orientation"), [((96, 96), 1), ((240, 96), 1), ((96, 160), 6), ((160, 96), 3)]
)
def test_the_map_of_a_things_colour_is_drawn_on_it(captioner, tmp_path, place, size, orientation):
    upright = draw_scene((Thing(place, "green", "square"),), random.Random(0)).resize(size)
    (photo := tmp_path / "scene.png").write_bytes(turned(np.asarray(upright), "PNG", orientation))
    explanation = captioner.explain(photo)
    save_explanation(explanation, tmp_path / "sheet.png")
    word = explanation.words.index("green")
    alpha, beta = tiles(Image.open(tmp_path / "sheet.png"), size)[2 * word : 2 * word + 2]
    assert brightest_cell(alpha, upright, grid=3) == explanation.attention[word].argmax()
    assert brightest_cell(beta, upright, grid=3) == place

"""Each recipe from the command line, at a useful size."""

import json

import pytest

from cosa_keras import Captioner, load_data
from cosa_keras.annotations.scenes import write_scenes

from commands import cosa, json_lines, sets
from scene_scores import share_right
from zoo import RECIPES

pytestmark = [pytest.mark.full, pytest.mark.parametrize("name", RECIPES)]


@pytest.fixture(scope="module")
def all_scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="module")
def fifty_photos(real_data, tmp_path_factory):
    photos = load_data(real_data / "flickr8k").split("train").examples[:50]
    images = [
        {"filename": str(p.path), "sentences": [{"raw": c} for c in p.captions]} for p in photos
    ]
    file = tmp_path_factory.mktemp("photos") / "dataset.json"
    file.write_text(json.dumps({"images": images}))
    return file


def test_it_learns_the_scenes(name, all_scenes, tmp_path):
    (tmp_path / "scenes.yaml").write_text(f"extends: [{name}, shared/scenes]")
    longer = sets("epochs=36", "lr_decay.epochs=12") if name == "sat-hard" else []  # REINFORCE.
    cosa("train", tmp_path / "scenes.yaml", "--data", all_scenes, "--out", tmp_path, *longer)
    unseen = load_data(all_scenes).split("test").examples
    captions = [result.caption for result in Captioner(tmp_path).caption(e.path for e in unseen)]
    right = share_right(captions, unseen)
    print(f"{name}: {right}")
    assert right >= 0.8
    assert share_right(captions[1:] + captions[:1], unseen) < 0.3


def test_it_trains_by_name_on_real_photos(name, fifty_photos, tmp_path):
    cosa("train", name, "--data", fifty_photos, "--out", tmp_path, "--set", "epochs=2")
    first, second = json.loads((tmp_path / "history.json").read_text())["history"]
    assert second["loss"] < first["loss"]
    scores = cosa("evaluate", tmp_path, "--data", fifty_photos, "--split", "train", "--json")
    assert "CIDEr-D" in json_lines(scores.stdout)[0]

"""The trained model in the package."""

import json
import re
import shutil
from pathlib import Path

import pytest
import tensorflow as tf
from PIL import Image

from cosa_keras import Captioner, extract, load_data, load_model
from cosa_keras.presets import BUNDLED_CARD, BUNDLED_MODEL
from cosa_keras.training.building import build_model
from cosa_keras.training.origin import check_origin
from cosa_keras.training.plan import make_plan
from cosa_keras.training.recipes.reading import read_request
from cosa_keras.training.runs.folder import RunFolder

from commands import cosa, history, json_lines, sets
from formats import table, write
from places import DATA, ROOT

PHOTO = DATA / "astronaut.jpg"
KEPT = ROOT / "results" / "bundled"


@pytest.fixture(scope="module")
def model():
    return load_model("bundled")


def test_it_is_small_and_names_no_local_folder(model):
    assert BUNDLED_MODEL.stat().st_size < 30e6
    assert model.encoder.folder is None


@pytest.mark.parametrize("name", ["fine-tune"])
def test_its_recipes_fit_it_with_no_warning(model, name, caplog, tmp_path):
    recipe = make_plan(read_request(name), "bundled", RunFolder(tmp_path)).recipe
    check_origin(model, build_model(recipe, model.vocabulary, model.encoder))
    assert not caplog.records


def test_a_run_of_that_name_comes_first_and_another_folder_does_not(
    model, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("bundled").mkdir()
    assert load_model("bundled").encoder == model.encoder
    shutil.copy(run / "model.keras", "bundled")
    assert load_model("bundled").encoder.name == "patches"


@pytest.mark.full
def test_it_captions_and_exports_with_no_training(tmp_path):
    (said,) = json_lines(cosa("caption", PHOTO, "--json", "--float32").stdout)
    assert {"woman", "man", "person"} & set(said["caption"].split())
    cosa("export", "bundled", tmp_path)
    served = tf.saved_model.load(str(tmp_path / "1"))
    answer = served.signatures["serving_default"](tf.constant([PHOTO.read_bytes()]))
    assert answer["caption"].numpy()[0].decode() == said["caption"]


@pytest.mark.full
def test_it_is_scored_and_fine_tuned_outside_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (64, 64), "grey").save("wall.png")
    rows = [(str(PHOTO), "an astronaut smiles", "train"), ("wall.png", "a grey wall", "train")]
    data = write(Path("c.csv"), table([("image", "caption", "split"), *rows]))
    cosa("evaluate", "bundled", "--data", data, "--split", "all")
    assert Path("bundled-predictions-all.json").is_file()
    quick = sets("epochs=30", "lr=2e-3", "lr_decay.factor=1")
    cosa("train", "fine-tune", "--from", "bundled", "--data", data, "--out", "run", *quick)
    assert Captioner("run").caption(PHOTO)[0].caption == "an astronaut smiles"


@pytest.mark.full
def test_it_made_the_kept_predictions(real_data):
    data, captioner = load_data(real_data / "flickr8k").split("dev"), Captioner("bundled")
    features = extract(type(data)(data.examples[:24]), captioner.encoder, float32=True)
    kept = json.loads((KEPT / "dev.json").read_text())[:24]
    found = captioner.caption_features(features)
    # Another processor may round a near tie the other way.
    assert sum(a.caption == b["caption"] for a, b in zip(found, kept, strict=True)) >= 23


@pytest.mark.full
def test_its_card_s_commands_train_a_model_of_its_kind(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("FLICKR8K").mkdir()
    rows = [("image", "caption", "split")]
    for colour, split in {"red": "train", "blue": "train", "green": "val"}.items():
        Image.new("RGB", (64, 64), colour).save(f"FLICKR8K/{colour}.png")
        for thing in ("wall", "door", "sheet", "card", "screen"):
            rows.append((f"{colour}.png", f"a {colour} {thing}", split))
    write(Path("FLICKR8K/captions.csv"), table(rows))
    for command in re.findall(r"^cosa (train .*)", BUNDLED_CARD.read_text(), re.MULTILINE):
        cosa(*command.split())
    assert history(Path("RUN"))["stage"] == "self_critical"
    trained = load_model("RUN")
    assert trained.encoder == model.encoder
    check_origin(model, trained)

"""The trained model in the package."""

import re
import shutil
from pathlib import Path

import pytest
import tensorflow as tf
from PIL import Image

from cosa_keras import Captioner, load_data, load_model
from cosa_keras.annotations.result_files import read_results
from cosa_keras.models.provenance import Provenance
from cosa_keras.presets import BUNDLED_CARD, BUNDLED_MODEL
from cosa_keras.training.building import build_model
from cosa_keras.training.origin import check_origin
from cosa_keras.training.plan import make_plan
from cosa_keras.training.recipes.loading import load_recipe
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


@pytest.mark.parametrize("name", ["fine-tune", "everyday"])
def test_its_recipes_fit_it_with_no_warning(model, name, caplog, tmp_path):
    recipe = make_plan(read_request(name), "bundled", RunFolder(tmp_path)).recipe
    check_origin(model, build_model(recipe, model.vocabulary, model.encoder))
    assert not caplog.records


def test_it_carries_its_terms_its_veto_and_a_bridge_for_sentences(model):
    assert model.provenance == Provenance(terms=(load_recipe("everyday").terms,))
    assert model.veto.bars.numpy().any()
    assert model.bridge is not None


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
    quick = sets("epoch_steps.least=10", "average_epochs=0")
    cosa("train", "fine-tune", "--from", "bundled", "--data", data, "--out", "run", *quick)
    assert Captioner("run").caption(PHOTO)[0].caption == "an astronaut smiles"


@pytest.mark.full
def test_it_made_the_kept_predictions(real_data):
    photos = load_data(real_data / "everyday" / "dataset.json").split("val").examples[:24]
    kept = read_results(KEPT / "val-float32.json")
    found = Captioner("bundled", float32=True).caption([x.path for x in photos])
    # Another processor may round a near tie the other way.
    assert sum(a.caption == kept[str(b.id)] for a, b in zip(found, photos, strict=True)) >= 23


@pytest.mark.full
def test_it_says_of_the_readmes_photos_what_the_readme_shows():
    pattern = r'<img src="(docs/photos/\w+.jpg)"[^>]*><br>([^|]+?) \|'
    shown = dict(re.findall(pattern, (ROOT / "README.md").read_text()))
    assert len(shown) == 8
    found = Captioner("bundled").caption([ROOT / photo for photo in shown])
    # int8 rounds differently from one kind of processor to another.
    assert sum(a.caption == b for a, b in zip(found, shown.values(), strict=True)) >= 6


@pytest.mark.full
def test_its_cards_command_trains_a_model_of_its_kind(model, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [f"{n}\ta photo of {n} things" for n in range(12)]
    Path("text_only.tsv").write_text("\n".join(["cocoid\tcaption", *texts]))
    shutil.copytree(scenes, ".", dirs_exist_ok=True)
    (command,) = re.findall(r"^cosa (train everyday .*)", BUNDLED_CARD.read_text(), re.MULTILINE)
    cosa(*command.split())
    assert history(Path("RUN"))["stage"] == "self_critical"
    trained = load_model("RUN")
    assert (trained.encoder, trained.decoding) == (model.encoder, model.decoding)
    assert trained.cell.units == model.cell.units

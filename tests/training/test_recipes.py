import re

import pytest

from cosa_keras import CosaError
from cosa_keras.training.recipes.loading import load_recipe, teacher_recipe
from cosa_keras.training.recipes.schema import flatten

from zoo import RECIPES, tiny


def test_the_default_recipe_is_the_whole_of_cosa_net():
    cell = load_recipe("cosa").cell
    assert cell["memory"] is cell["hybrid"] is cell["refine"] is True
    assert cell["k"] >= 6


@pytest.mark.parametrize(("name", "averaged"), [("cosa", 2), ("fine-tune", 0)])
def test_a_teacher_is_averaged_as_its_student_unless_that_is_to_keep_a_start(name, averaged):
    student = load_recipe(name, ["cell.type=sat-kvsa", "average_epochs=2"])
    assert teacher_recipe(student).average_epochs == averaged


def test_a_file_extends_a_recipe_and_set_overrides_both(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_bytes(b"\xef\xbb\xbfextends: demo\r\nlr: 2e-4\r\ncell.k: 4\r\nepochs: 7\r\n")
    recipe = load_recipe(str(file), ["epochs=2", "cell.threshold=0.3"])
    assert (recipe.lr, recipe.epochs, recipe.encoder) == (0.0002, 2, "patches")
    assert (recipe.cell["k"], recipe.cell["threshold"]) == (4, 0.3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("epohcs=2", "Did you mean `epochs`"),
        ("units=8", "Did you mean `cell.units`"),
        ("cell.treshold=0", "Did you mean `cell.threshold`"),
        ("learning_rate=1", "Did you mean `lr`"),
        ("lr=fast", "`lr`: .*number.* Received: 'fast'"),
        ("batch_size=0", "`batch_size`: .*greater than 0"),
        ("average_epochs=some", "`average_epochs`: .*number"),
        ("cell.type=gpt", "`cell.type` must be one of"),
        ("epochs", "key=value"),
        ("format=2", "format version 2"),
    ],
)
def test_a_wrong_setting_is_named(change, message):
    with pytest.raises(CosaError, match=message):
        load_recipe("cosa", [change])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: mine.yaml", "extends itself"),
        ("extends: nothing", "neither a file nor one of"),
        ("extends:", "`extends` is empty"),
        ("lr: 1\n\tepochs: 2", "line 2: not valid YAML"),
        ("- a list", "key: value"),
        ("lr: 1\nepochs: 2\nlr: 2", "line 3: `lr` is already set in line 1"),
        ("cell: {k: 2}\ncell.k: 3", "line 2: `cell.k` is already set in line 1"),
        ("cell: {k: 2}\ncell: {units: 3}", "line 2: `cell` is already set"),
        ("cell: &own {cell: *own}", "nested too deeply"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(CosaError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))


MENDS = ("feature_scale", "frequency_bias", "label_smoothing", "length_penalty", "repeat_penalty")
SWITCHES = ("memory", "hybrid", "refine", "residual", "shortcut")


def test_every_recipe_but_the_papers_own_has_the_same_mends():
    names = [*RECIPES, "everyday", "fine-tune", "flickr8k", "sweep/k-3"]
    (shared,) = {tuple(getattr(load_recipe(name), key) for key in MENDS) for name in names}
    assert all(shared)


COSA_PAPER = {"cell.units": 1000, "cell.k": 12, "cell.threshold": 0.1, "min_count": 5}
COSA_PAPER |= {"lr": 2e-4, "batch_size": 10, "epochs": 30, "beam": 2}
SUPPORTIVE_PAPER = {"encoder": "vgg19", "grid": 14}


@pytest.mark.parametrize(
    "name", [name for name in RECIPES if not re.match("cosa-full|transformer", name)]
)
def test_a_papers_recipe_is_the_same_model_at_the_papers_settings(name):
    laptop, paper = (flatten(load_recipe(n).model_dump()) for n in (name, f"paper/{name}"))
    stated = SUPPORTIVE_PAPER if name.startswith(("sat", "anet")) else COSA_PAPER
    assert {key: paper[key] for key in stated} == stated
    assert (paper["cell.dropout"], laptop["cell.dropout"]) == (0.5, 0.25)
    assert not any(paper[key] for key in (*MENDS, "self_critical.average_epochs"))
    switches = ["cell.type", *(f"cell.{x}" for x in SWITCHES if f"cell.{x}" in laptop)]
    assert [paper[key] for key in switches] == [laptop[key] for key in switches]
    assert tiny(f"paper/{name}").count_params() == tiny(name).count_params()

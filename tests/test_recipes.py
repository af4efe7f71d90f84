import pytest

from cosa_keras import CosaError
from cosa_keras.training.recipe_loading import load_recipe


def test_the_default_recipe_is_the_whole_of_cosa_net():
    cell = load_recipe("cosa").cell
    assert cell["memory"] is cell["hybrid"] is cell["refine"] is True
    assert cell["k"] >= 6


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
        ("lr: 1\n\tepochs: 2", "line 2: not valid YAML"),
        ("- a list", "key: value"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(CosaError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))

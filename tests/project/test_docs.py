"""The docs say what the code does."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import load_data
from cosa_keras.cells.catalogue import bundled_cells
from cosa_keras.presets import BUNDLED_CARD
from cosa_keras.training.recipes.schema import Recipe

from commands import cosa
from formats import table, write
from places import ROOT, blocks

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", BUNDLED_CARD, *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert f"# {anchor}\n".replace("-", " ") in target.read_text().lower().replace("-", " ")


@pytest.mark.parametrize(
    "code",
    [x for x in blocks("docs/python.md", "python") if "keras.Model(" in x],
    ids=["layers", "rnn"],
)
def test_the_python_examples_build_a_model_of_word_probabilities(code):
    exec(code, names := {})
    model, chance = names["model"], np.random.default_rng(0)
    inputs = [
        chance.integers(1, 3, (2, *(size or 3 for size in x.shape[1:]))).astype(x.dtype)
        for x in model.inputs
    ]
    np.testing.assert_allclose(np.exp(model(inputs)).sum(axis=-1), 1, rtol=1e-5)


def test_the_readmes_annotation_file_is_read(tmp_path):
    (tmp_path / "captions.csv").write_text(blocks("README.md", "csv")[0])
    assert [len(example.captions) for example in load_data(tmp_path)] == [1, 2]


def test_every_recipe_key_is_explained():
    keys = {
        *Recipe.model_fields,
        *(name for cell in bundled_cells().values() for name in cell.arguments()),
    }
    page = (ROOT / "docs" / "training.md").read_text()
    assert {key for key in keys if f"`{key}`" not in page} == {"format", "vocabulary_size"}


@pytest.mark.full
def test_the_readmes_path_from_own_photos_ends_in_a_served_model(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *album, new = load_data(real_data / "flickr8k").split("test").examples[:101]
    Path("album/images").mkdir(parents=True)
    for example in album:
        shutil.copy(example.path, "album/images")
    rows = [("image", "caption"), *((x.path.name, x.captions[0]) for x in album)]
    write(Path("album/captions.csv"), table(rows))
    shutil.copy(new.path, "new-photo.jpg")
    (commands,) = (x for x in blocks("README.md", "sh") if "--data album" in x)
    lines = (shlex.split(line, comments=True) for line in commands.splitlines())
    said = {words[1]: cosa(*words[1:]).stdout for words in lines if words[0] == "cosa"}
    version = Path(said["export"].strip())
    assert (version.parent / "compose.yaml").is_file()
    shipped = (ROOT / "savedmodels" / "models.config").read_text()
    assert f'"/models/{version.parent.relative_to("savedmodels")}"' in shipped
    served = tf.saved_model.load(str(version))
    answer = served.signatures["serving_default"](tf.constant([new.path.read_bytes()]))
    assert said["caption"].startswith("new-photo.jpg\t")
    exact = cosa("caption", "new-photo.jpg", "--model", "runs/mine", "--float32").stdout
    assert exact == f"new-photo.jpg\t{answer['caption'].numpy()[0].decode()}\n"


def test_the_results_quote_the_kept_tables():
    gain = re.compile(r"\d+\.\d+ ± \d+\.\d+")
    quoted = {*gain.findall((ROOT / "docs/results.md").read_text())}
    assert quoted
    assert quoted <= {*gain.findall((ROOT / "results/study/README.md").read_text())}

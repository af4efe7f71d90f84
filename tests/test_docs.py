"""The docs say what the code does."""

import re
from pathlib import Path

import pytest

from cosa_keras import load_data
from cosa_keras.cells.catalogue import CELLS
from cosa_keras.presets import BUNDLED_CARD
from cosa_keras.training.recipes.schema import Recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", BUNDLED_CARD, *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert f"# {anchor}\n".replace("-", " ") in target.read_text().lower().replace("-", " ")


@pytest.mark.parametrize("code", blocks("docs/python.md", "python"), ids=["layers", "rnn"])
def test_the_python_examples_build_a_model(code):
    exec(code, names := {})
    assert names["model"].count_params() > 0


def test_the_readmes_annotation_file_is_read(tmp_path):
    (tmp_path / "captions.csv").write_text(blocks("README.md", "csv")[0])
    assert [len(example.captions) for example in load_data(tmp_path)] == [1, 2]


def test_every_recipe_key_is_explained():
    keys = {*Recipe.model_fields, *(name for cell in CELLS.values() for name in cell.arguments())}
    page = (ROOT / "docs" / "training.md").read_text()
    assert {key for key in keys if f"`{key}`" not in page} == {"format", "vocabulary_size"}

"""The kept predictions bear out the tables."""

import re
import shutil

import pytest

from cosa_keras import load_data
from cosa_keras.presets import BUNDLED_CARD
from study.__main__ import main
from study.findings import Findings
from study.records import Results
from study.rows import SPLITS

from commands import invoke
from official import needs_java, official_scores
from places import ROOT

KEPT, BUNDLED = ROOT / "results" / "study", ROOT / "results" / "bundled"

pytestmark = [pytest.mark.full, needs_java]


def test_the_tables_are_those_of_the_kept_predictions(real_data, tmp_path):
    copy = shutil.copytree(KEPT, tmp_path / "study", ignore=shutil.ignore_patterns("README.md"))
    invoke(main, "report", real_data / "flickr8k", "--results", copy)
    assert (copy / "README.md").read_text() == (KEPT / "README.md").read_text()


@pytest.mark.parametrize("split", SPLITS)
def test_every_row_has_the_official_scores(real_data, split):
    data, results = load_data(real_data / "flickr8k"), Results(KEPT)
    found = Findings(results, data, [split])
    assert found.draws
    for row, draws in found.draws.items():
        official = official_scores(results.predictions(row, split), data.split(split))
        for metric, value in official.items():
            assert draws[metric][0] == pytest.approx(value, abs=0.01)


@pytest.mark.parametrize("split", ["val", "test"])
def test_the_card_has_the_bundled_models_official_scores(real_data, split):
    examples = load_data(real_data / "everyday" / "dataset.json").split(split)
    official = official_scores(BUNDLED / f"{split}.json", examples)
    card = BUNDLED_CARD.read_text()
    for metric, value in official.items():
        row = re.search(rf"\| {metric} \| (?P<val>\S+) \| (?P<test>\S+) \|", card)
        assert row[split] == f"{value:.1f}"


def test_the_card_has_the_kept_predictions_scores_by_kind(real_data):
    files = (real_data / "everyday" / name for name in ("dataset.json", "object_synonyms.txt"))
    table = invoke(main, "kinds", *files, BUNDLED / "val.json", BUNDLED / "test.json").stdout
    assert table in BUNDLED_CARD.read_text()

"""The study's rows, verdicts and tables."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor

from cosa_keras import load_data, load_model
from cosa_keras.metrics.scores import Scored
from cosa_keras.outputs import Output
from cosa_keras.training.recipes.loading import load_recipe
from study.__main__ import main
from study.claims import CLAIMS, verdict
from study.meteor import meteor, meteor_counts
from study.records import WRITER, Record, Results
from study.rows import BASE, COSA, ROWS, SPLITS, Trained

from commands import TINY, invoke, sets
from formats import write
from official import needs_java
from places import ROOT

PHOTOS = 60


def study(*arguments, status=0):
    return invoke(main, *arguments, status=status).output


def truth(photo):
    return f"a dog{photo} runs past cat{photo} today"


def said(photo, right):
    return truth(photo) if photo < right else "a bird flies"


@pytest.fixture
def data(tmp_path):
    images = [
        {"filename": f"{split}{n}.jpg", "split": split, "sentences": [{"raw": truth(n)}]}
        for split in ("val", "test")
        for n in range(PHOTOS)
    ]
    (tmp_path / "data.json").write_text(json.dumps({"images": images}))
    return tmp_path / "data.json"


def keep(data, rights):
    """Results in which each row captions so many photos rightly."""
    results = Results(data.parent / "results")
    for row, right in rights.items():
        results.keep(row, Record(method="drawn", weights=2_500_000, seconds=600, processor="Z80"))
        for split in SPLITS:
            examples = enumerate(load_data(data).split(split))
            captions = [{"image_id": e.id, "caption": said(n, right)} for n, e in examples]
            results.predictions(row, split).write_text(json.dumps(captions))
    return results.folder


def table(folder, title):
    section = (folder / "README.md").read_text().split(f"## {title}\n\n")[1].split("\n\n")[0]
    head, _, *rows = ([x.strip() for x in line.split("|")[1:-1]] for line in section.splitlines())
    return {row[0]: dict(zip(head, row, strict=True)) for row in rows}


def cider(right):
    references = {n: [truth(n)] for n in range(PHOTOS)}
    return 100 * Cider().compute_score(references, {n: [said(n, right)] for n in references})[0]


def test_every_claim_is_about_rows():
    assert {row for claim in CLAIMS for row in claim.better + claim.worse} <= ROWS.keys()


def test_the_rows_differ_in_neither_encoder_size_nor_schedule():
    shared = {}
    for name, row in ROWS.items():
        if isinstance(row, Trained) and not row.origin:
            x = load_recipe(row.recipe, row.settings)
            facts = (x.encoder, x.grid, x.cell["units"], x.epochs, x.lr, x.lr_decay, x.beam)
            assert shared.setdefault(row.splits, facts) == facts, name


@pytest.mark.parametrize(
    ("gain", "low", "high", "spread", "expected"),
    [
        (3, 1, 5, 2, "holds"),
        (-3, -5, -1, 2, "reversed"),
        (3, -1, 7, 2, "undecided"),
        (3, 1, 5, 4, "undecided"),
        (3, 1, 5, None, "undecided"),
    ],
)
def test_a_gain_must_pass_its_interval_and_the_seeds(gain, low, high, spread, expected):
    assert verdict(gain, low, high, spread) == expected


def test_the_report_weighs_gains_against_the_seeds(data):
    rights = dict(zip(BASE + COSA, (20, 22, 30, 50, 51, 52), strict=True))
    folder = keep(data, rights | {"base-sdm": 33, "base-ham": 5, "base-ham-refine": 5})
    study("report", data, "--results", folder, "--no-meteor")
    assert table(folder, "Scores on test")["cosa"]["CIDEr-D"].startswith(f"{cider(50):.1f} (")
    gains = table(folder, "Gains on test")
    assert {claim: row["Verdict"] for claim, row in gains.items()} == {
        "cosa over base": "holds",
        "base-ham over base": "reversed",
        "base-sdm over base": "undecided",  # Surely above the mean, but by less than the spread.
        "base-ham-refine over base-ham": "undecided",
    }
    assert gains["base-ham-refine over base-ham"]["Ours"] == "+0.0 (+0.0 to +0.0)"
    assert gains["base-sdm over base"]["Ours"].split()[1].startswith("(+")
    cosa = gains["cosa over base"]
    assert float(cosa["Ours"].split()[0]) == pytest.approx(cider(51) - cider(24), abs=0.06)
    assert float(cosa["Seeds' spread"]) == pytest.approx(cider(30) - cider(20), abs=0.06)
    assert cosa["Paper"] == "+2.9"
    assert table(folder, "Size and training time")["cosa"]["Minutes"] == "10"
    assert "cosa-self-critical" not in table(folder, "Scores on test")
    with Image.open(folder / "gains.png") as plot:
        colours = {tuple(pixel) for pixel in np.asarray(plot)[..., :3].reshape(-1, 3)}
    assert {(31, 119, 180), (255, 127, 14)} <= colours  # Matplotlib's first two: dev and test.


def test_predictions_of_other_photos_are_refused(data):
    folder = keep(data, {"base": 3})
    (folder / "base" / "test.json").write_text('[{"image_id": "x", "caption": "a"}]')
    message = study("report", data, "--results", folder, "--no-meteor", status=2)
    assert "test.json does not caption exactly" in message


def test_a_photos_kind_is_what_most_references_name_and_people_come_last(tmp_path):
    objects = write(tmp_path / "objects.txt", "person, man\nbicycle\nbird\ndog\nbottle\n")
    references = {
        "Animals": ["a man and a dog", "a man with a bird", "a man on a bicycle"],
        "People": ["a man", "a man with a bottle", "a hat"],
        "None of COCO's objects": ["a hill", "a hill with a dog", "grass"],
    }
    images = [
        {"filename": f"{n}.jpg", "imgid": n, "sentences": texts}
        for n, texts in enumerate(references.values())
    ]
    data = write(tmp_path / "data.json", json.dumps({"images": images}))
    said = json.dumps([{"image_id": n, "caption": "a bicycle"} for n in range(3)])
    lines = study("kinds", data, objects, write(tmp_path / "said.json", said)).splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[-3:]]
    assert [(x[0], x[3]) for x in rows] == list(zip(references, ("0", "100", "100"), strict=True))


def test_a_persons_caption_is_judged_by_the_photos_others(tmp_path):
    references = {
        "a.jpg": ["a dog and a dog", "a dog", "a dog and a bird", "a dog and a man"],
        "b.jpg": ["a bird", "a man"],  # It has no labels.
    }
    images = [{"filename": name, "sentences": texts} for name, texts in references.items()]
    files = {
        "data.json": json.dumps({"images": images}),
        "objects.txt": "person, man\nbird\ndog\n",
        "labels.json": '{"a.jpg": ["person"]}',
    }
    said = study("people", *(write(tmp_path / name, text) for name, text in files.items()))
    assert "Of 4 captions" in said
    assert [x.split("|")[2].strip() for x in said.splitlines()[-3:]] == ["25.0", "25.0", "50.0"]


def test_rows_with_results_are_skipped(data, tmp_path):
    study("run", data, "--results", keep(data, dict.fromkeys(ROWS, 1)), "--runs", tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_jax_needs_a_pack(scenes):
    assert "has no pack.json" in study("run", scenes, "--jax", status=2)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("test.npy", lambda whole: whole[:-100], "test.npy is missing or damaged"),
        ("val.npy", lambda whole: b"", "val.npy is missing or damaged"),
        ("pack.json", lambda whole: whole.replace(b'"captions"', b'"c"'), "not a pack's index"),
        ("pack.json", lambda whole: whole.replace(b'"val"', b'"v"'), "lists 0 photos"),
        ("pack.json", lambda whole: b"[]", "format"),
    ],
)
def test_a_damaged_pack_is_refused_before_any_training(scenes, tmp_path, name, damage, cause):
    pack, runs = tmp_path / "pack", tmp_path / "runs"
    study("pack", scenes, pack, *sets("encoder=patches"))
    (pack / name).write_bytes(damage((pack / name).read_bytes()))
    assert cause in study("run", pack, "--jax", "--runs", runs, "--results", runs, status=2)
    assert not runs.exists()


@pytest.mark.full
@needs_java
def test_meteor_from_counts_is_the_official_score():
    references = [
        ["a dog runs on the beach", "the dogs are running along the shore"],
        ["two children play football", "kids kick a ball in a large park"],
        ["a man rides his bike down a hill"],
        ["a cat sleeps"],
    ]
    captions = ["dogs running on a beach", "a child in the big park", references[2][0], "zebra"]
    [counts] = meteor_counts([Scored(captions, references)])
    official = Meteor()
    for drawn in ([0, 1, 2, 3], [0, 0, 1, 3], [2, 2], [3]):
        expected, _ = official.compute_score(
            dict(enumerate(references[n] for n in drawn)),
            dict(enumerate([captions[n]] for n in drawn)),
        )
        assert meteor(counts[drawn].sum(axis=0)) == pytest.approx(100 * expected)


@pytest.mark.full
def test_a_row_trains_those_that_it_needs(scenes, tmp_path, monkeypatch):
    short = replace(ROWS["cosa-self-critical"], settings=("epochs=0", "self_critical.epochs=1"))
    monkeypatch.setitem(ROWS, "cosa-self-critical", short)
    runs, results = tmp_path / "runs", Results(tmp_path / "results")
    rows = ("ensemble-of-stages", "sweep-gamma-10")
    flags = [*sets(*TINY, "encoder=patches", "epochs=1"), *(f"--row={row}" for row in rows)]
    study("run", scenes, "--runs", runs, "--results", results.folder, *flags)
    assert {x.name for x in runs.iterdir()} == {"cosa", "cosa-self-critical", "sat", rows[1]}
    assert not (runs / rows[1] / "teacher").exists()
    assert results.record(rows[0]).weights == 2 * load_model(runs / "cosa").count_params()
    assert {x.name for x in (results.folder / rows[1]).glob("[!.]*")} == {"dev.json", "record.json"}
    study("report", scenes, "--results", results.folder, "--no-meteor")
    assert list(table(results.folder, "Scores on dev")) == list(rows)
    assert list(table(results.folder, "Scores on test")) == [rows[0]]


def test_the_report_may_write_over_the_kept_tables_but_not_over_edited_ones(data):
    for name in ("README.md", "gains.png"):
        Output(ROOT / "results" / "study" / name, WRITER).check()
    (plot := keep(data, {"base": 3}) / "gains.png").write_text("Mine.")
    assert "gains.png" in study("report", data, "--results", plot.parent, status=2)
    assert not (plot.parent / "README.md").exists()

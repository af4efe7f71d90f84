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
from study.claims import CLAIMS, QUESTIONS
from study.meteor import meteor, meteor_counts
from study.records import WRITER, Record, Results
from study.rows import ROWS, SETUP, SPLITS, TRIALS, Searched, Trained, fits_a_pack, seeds_of
from study.uncertainty import gain_of, seed_variance

from commands import TINY, history, invoke, sets
from formats import write
from official import needs_java
from places import ROOT

PHOTOS = 60
BASE, COSA = seeds_of("base"), seeds_of("cosa")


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
        record = Record(method="drawn", weights=2_500_000, seconds=600, processor="Z80")
        losses = {f"val{n}.jpg": (20 if n < right else 30, 10) for n in range(PHOTOS)}
        results.keep(row, record, losses)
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
    references = {n: [truth(n % PHOTOS)] for n in range(2 * PHOTOS)}
    captions = {n: [said(n % PHOTOS, right)] for n in references}
    return 100 * Cider().compute_score(references, captions)[0]


def test_every_claim_is_about_rows():
    assert {row for claim in CLAIMS for row in claim[:2]} <= ROWS.keys() - TRIALS.keys()
    assert TRIALS.keys() <= {row for claim in QUESTIONS for row in claim[:2]} <= ROWS.keys()


def test_the_claims_rows_differ_in_neither_encoder_size_nor_schedule():
    found = set()
    for row in ROWS.values():
        if isinstance(row, Trained) and not row.origin and row.splits == SPLITS:
            x = load_recipe(row.recipe, [*SETUP, *row.settings])
            sizes = x.cell["units"], x.cell["dropout"]
            found.add(repr((x.encoder, x.grid, sizes, x.epochs, x.lr, x.lr_decay, x.beam)))
    assert len(found) == 1


def test_each_trial_is_a_valid_recipe_and_a_pack_serves_those_with_its_features():
    for name, row in TRIALS.items():
        if isinstance(row, Trained):
            x = load_recipe(row.recipe, [*SETUP, *row.settings])
            alike = (x.encoder, x.grid, row.photos) == ("siglip2-base", 4, None)
            assert fits_a_pack(row) == alike, name


@pytest.mark.parametrize("of_a_seed", [0.0, 0.3])
def test_the_standard_error_is_the_spread_of_gains_over_new_seeds_and_photos(of_a_seed):
    chance, gains = np.random.default_rng(0), []
    times = np.vstack([np.ones(40), chance.multinomial(40, np.full(40, 1 / 40), 300)]) / 40
    for _ in range(400):
        # Five models of three seeds: a photo's difficulty, each model's taste, a seed, and luck.
        parts = ((3, (40,)), (0.7, (5, 1, 40)), (of_a_seed, (5, 3, 1)), (1.5, (5, 3, 40)))
        models = sum(chance.normal(0, size, shape) for size, shape in parts) @ times.T
        gains.append(gain_of(*models[:2], seed_variance(models)))
    values, errors = np.transpose(gains)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.15)
    assert 0.9 < np.mean([gain.verdict == "undecided" for gain in gains]) < 0.99


def test_the_report_weighs_gains_against_seeds_and_photos(data):
    rights = dict(zip(BASE + COSA, (20, 22, 30, 50, 51, 52), strict=True))
    folder = keep(data, rights | {"base-sdm": 27, "base-ham": 2, "base-ham-refine": 2})
    study("report", data, "--results", folder, "--no-meteor")
    scores = table(folder, "Scores on dev and test")
    assert "cosa-self-critical" not in scores
    assert scores["cosa"] | {"Seeds": "3", "CIDEr-D": f"{cider(51):.1f}"} == scores["cosa"]
    assert (scores["cosa"]["Dev loss"], scores["cosa"]["Short, %"]) == ("2.150", "100.0")
    gains = table(folder, "Claims on dev and test")
    assert {claim: (row["Verdict"], row["By loss"]) for claim, row in gains.items()} == {
        "cosa over base": ("holds", "holds"),
        "base-ham over base": ("reversed", "reversed"),
        "base-sdm over base": ("undecided", "undecided"),
        "base-ham-refine over base-ham": ("undecided", "undecided"),
    }
    cosa = gains["cosa over base"]
    assert float(cosa["Ours"].split()[0]) == pytest.approx(cider(51) - cider(24), abs=0.06)
    assert cosa["Fall in loss"].startswith("+0.450 ± ")
    assert cosa["Paper"] == "+2.9"
    assert table(folder, "Each row")["cosa"]["Minutes"] == "10"
    with Image.open(folder / "gains.png") as plot:
        colours = {tuple(pixel) for pixel in np.asarray(plot)[..., :3].reshape(-1, 3)}
    assert (31, 119, 180) in colours  # Matplotlib's first, which our gains have.


def test_trials_are_weighed_against_the_seeds_of_as_many_photos(data):
    steady = dict.fromkeys(BASE + COSA, 20) | {"cosa-ungated": 40}
    few = seeds_of("few-base") + seeds_of("few-cosa")
    folder = keep(data, steady | dict(zip(few, (0, 20, 40, 20, 40, 60), strict=True)))
    study("report", data, "--results", folder, "--no-meteor")
    gains = table(folder, "Trials on dev")
    all_photos, few_photos = gains["cosa-ungated over base"], gains["few-cosa over few-base"]
    assert all_photos["Fall in loss"][:6] == few_photos["Fall in loss"][:6] == "+0.333"
    assert (all_photos["By loss"], few_photos["By loss"]) == ("holds", "undecided")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("test.json", '[{"image_id": "x", "caption": "a"}]', "test.json does not caption exactly"),
        ("losses.json", '{"x": [20, 10]}', "losses of base are not of exactly"),
        ("losses.json", '{"val0.jpg": [NaN, 10]}', "finite number"),
    ],
)
def test_results_of_other_photos_or_of_no_number_are_refused(data, file, text, message):
    folder = keep(data, {"base": 3})
    (folder / "base" / file).write_text(text)
    assert message in study("report", data, "--results", folder, "--no-meteor", status=2)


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
    monkeypatch.setitem(ROWS, "ensemble-of-seeds", Searched(("cosa", "cosa-self-critical")))
    runs, results = tmp_path / "runs", Results(tmp_path / "results")
    rows = ("ensemble-of-seeds", "sat-kvsa-summed")
    changes = sets(*TINY, "encoder=patches", "epochs=1", "self_critical.lr=1e-5")
    flags = [*changes, *(f"--row={row}" for row in rows)]
    study("run", scenes, "--runs", runs, "--results", results.folder, *flags)
    assert {x.name for x in runs.iterdir()} == {"cosa", "cosa-self-critical", "sat", rows[1]}
    assert not (runs / rows[1] / "teacher").exists()
    assert results.record(rows[0]).weights == 2 * load_model(runs / "cosa").count_params()
    assert not results.predictions(rows[1], "test").exists()
    nats, words = np.sum([*results.losses(rows[1]).values()], axis=0)
    logged = history(runs / rows[1])["history"][-1]["val_loss"]
    assert nats / words == pytest.approx(logged, abs=1e-3)
    study("report", scenes, "--results", results.folder, "--no-meteor")
    assert list(table(results.folder, "Scores on dev and test")) == [rows[0]]
    assert list(table(results.folder, "Scores of the trials on dev")) == [rows[1]]


@pytest.mark.full
def test_the_parts_loss_of_the_whole_mixture_is_the_rows_own(scenes, tmp_path):
    results = Results(tmp_path / "results")
    flags = ["--runs", tmp_path, "--results", results.folder]
    flags += sets(*TINY, "encoder=patches", "epochs=1", "cell.k=16")
    study("run", scenes, "--row=cosa", *flags)
    study("parts", scenes, *flags)
    study("report", scenes, "--results", results.folder, "--no-meteor")
    parts = table(results.folder, "What the parts do on dev")
    nats, words = np.sum([*results.losses("cosa").values()], axis=0)
    assert float(parts["Loss of eq. 15"]["cosa"]) == pytest.approx(nats / words, abs=2e-3)
    assert parts["Share of attention in the top k"]["cosa-ungated"] == "1.000"


@pytest.mark.full
def test_a_row_on_few_photos_learns_from_those_alone(scenes, tmp_path, monkeypatch):
    monkeypatch.setitem(ROWS, row := "few-base", replace(ROWS[row], photos=5))
    flags = [*sets(*TINY, "encoder=patches", "epochs=1"), f"--row={row}"]
    study("run", scenes, "--runs", tmp_path, "--results", tmp_path / "results", *flags)
    assert json.loads((tmp_path / row / "run.json").read_text())["data"]["train"].startswith("5 ")


def test_the_report_may_write_over_the_kept_tables_but_not_over_edited_ones(data):
    for name in ("README.md", "gains.png"):
        Output(ROOT / "results" / "study" / name, WRITER).check()
    (plot := keep(data, {"base": 3}) / "gains.png").write_text("Mine.")
    assert "gains.png" in study("report", data, "--results", plot.parent, status=2)
    assert not (plot.parent / "README.md").exists()

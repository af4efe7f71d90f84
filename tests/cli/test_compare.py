"""`cosa compare`."""

import json
import random
import shutil

import numpy as np
import pytest

from cosa_keras import load_model, score
from cosa_keras.metrics.scores import NAMES, Scored
from cosa_keras.metrics.significance import Resampling

from commands import cosa, history, mistake, python
from helpers import scramble

WORDS = [f"w{n}" for n in range(30)]


def blurred(sentence, chance, share):
    return " ".join(
        chance.choice(WORDS) if chance.random() < share else w for w in sentence.split()
    )


def corpus(chance, images):
    truths = [" ".join(chance.choices(WORDS, k=chance.randint(6, 10))) for _ in range(images)]
    return truths, [[blurred(truth, chance, 0.2) for _ in range(3)] for truth in truths]


def write(file, captions):
    entries = [{"image_id": n, "caption": caption} for n, caption in enumerate(captions)]
    file.write_text(json.dumps(entries))
    return file


@pytest.fixture
def files(tmp_path):
    """A system, a worse copy of it, and the options that name their references."""
    chance = random.Random(0)
    truths, references = corpus(chance, 100)
    good = [blurred(truth, chance, 0.2) for truth in truths]
    images = [{"filename": str(n), "imgid": n, "sentences": x} for n, x in enumerate(references)]
    (tmp_path / "references.json").write_text(json.dumps({"images": images}))
    return (
        write(tmp_path / "good.json", good),
        write(tmp_path / "b|a*d<b>.json", [blurred(caption, chance, 0.15) for caption in good]),
        f"--references={tmp_path / 'references.json'}",
    )


def test_a_system_equals_itself_and_beats_a_degraded_copy(files):
    good, bad, references = files
    first, same, worse = json.loads(cosa("compare", good, good, bad, references, "--json").stdout)[
        "systems"
    ]
    for name in NAMES:
        assert first[name]["interval"][0] < first[name]["score"] < first[name]["interval"][1]
        none = {"difference": 0, "difference_interval": [0, 0], "p": 1, "significant": False}
        assert same[name] == first[name] | none
        assert worse[name]["significant"]
        assert worse[name]["difference_interval"][1] < 0


def test_the_tables_have_every_score_and_keep_names_as_text(files):
    text, markdown = (cosa("compare", *files, *flag).stdout for flag in ([], ["--markdown"]))
    assert text.count("b|a*d<b>.json") == markdown.count(r"b\|a\*d\<b\>.json") == len(NAMES)


def test_systems_of_other_images_are_refused(files, tmp_path):
    few = write(tmp_path / "few.json", ["a"] * 98)
    assert "Only one of them has these ids: 98, 99" in mistake("compare", few, *files)


def test_false_alarms_come_about_as_often_as_the_level_says():
    chance, alarms, excluded = random.Random(1), [], []
    for seed in range(300):
        truths, references = corpus(chance, 50)
        systems = [[blurred(truth, chance, 0.3) for truth in truths] for _ in range(2)]
        first, second = (Scored(captions, references).statistics for captions in systems)
        resampling = Resampling(199, 0.9, seed)
        alarms.append(resampling.p_values(first, second) <= 0.1)
        low, high = resampling.interval(
            resampling.bootstrap(second) - resampling.bootstrap(first)
        ).T
        excluded.append((low > 0) | (high < 0))
    print(np.mean(alarms, axis=0), np.mean(excluded, axis=0))
    # Three standard errors of 300 trials are 0.052.
    assert np.mean(alarms, axis=0) == pytest.approx([0.1] * 6, abs=0.052)
    assert np.mean(excluded, axis=0) == pytest.approx([0.1] * 6, abs=0.07)


def test_the_interval_of_a_mean_is_near_the_textbook_one():
    chance = random.Random(2)
    truths, references = corpus(chance, 400)
    captions = [blurred(truth, chance, 0.3) for truth in truths]
    scored, resampling = Scored(captions, references), Resampling(2000, 0.95, 0)
    reach = 1.96 * np.std([image["CIDEr-D"] for image in scored.each()]) / 20
    middle = score(captions, references)["CIDEr-D"]
    found = resampling.interval(resampling.bootstrap(scored.statistics))[-1]
    assert found == pytest.approx([middle - reach, middle + reach], abs=0.12 * reach)


def test_runs_are_captioned_on_validation_only_when_they_need_it(run, scenes, tmp_path):
    first, second = (shutil.copytree(run, tmp_path / name) for name in ("first", "second"))
    for old in (*first.glob("predictions-*"), *second.glob("predictions-*")):
        old.unlink()
    command = ("compare", first, second, "--references", scenes, "--json", "--draws", 100)
    shown = cosa(*command)
    assert shown.stderr.count("Wrote 6 captions") == 2
    scores = [system["CIDEr-D"]["score"] for system in json.loads(shown.stdout)["systems"]]
    assert scores == pytest.approx([history(run)["best_score"]] * 2)
    code = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from cosa_keras.cli.main import main
main(sys.argv[1:])
"""
    assert python(code, *command, "--import", "not_needed") == shown.stdout

    before = (second / "predictions-val.json").read_text()
    scramble(load_model(second)).save(second / "model.keras")
    assert cosa(*command).stderr.count("Wrote 6 captions") == 1
    assert (second / "predictions-val.json").read_text() != before
    cosa("compare", first, "--data", scenes, "--split", "test")
    assert (first / "predictions-test.json").is_file()


def test_other_captions_of_a_run_are_neither_used_nor_lost(run, scenes, tmp_path):
    def scores(*systems):
        shown = cosa("compare", *systems, "--data", scenes, "--json", "--draws", 100).stdout
        return [system["BLEU-1"]["score"] for system in json.loads(shown)["systems"]]

    copy = shutil.copytree(run, tmp_path / "run")
    cosa("evaluate", copy, "--data", scenes, "--split", "val", "--max-length", 1)
    short = (file := copy / "predictions-val.json").read_bytes()
    (own,) = scores(copy)
    assert own != scores(file)[0]
    scramble(load_model(copy)).save(copy / "model.keras")
    before, after = scores(file, copy)
    assert before != after
    shutil.rmtree(copy / ".cosa")
    assert scores(copy) == [after]
    assert file.read_bytes() == short

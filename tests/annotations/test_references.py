"""What `cosa score` takes for captions and references."""

import json

import pytest

from cosa_keras import load_data
from cosa_keras.annotations.loading import load

from commands import cosa, mistake
from formats import FORMATS, coco, table, write, write_folder

TEXTS = {"a.jpg": "a red square on a wall", "b.jpg": "two green dots in the sky"}


def results(folder, captions, name="results.json"):
    return write(folder / name, [{"image_id": k, "caption": x} for k, x in captions.items()])


def bleu(*files):
    return round(json.loads(cosa("score", *files, "--json").stdout)["BLEU-4"], 3)


@pytest.mark.parametrize(
    "wrap",
    ["<start> {} <end>", "startseq {} endseq", "<s>{}</s><pad><pad>", "[CLS] {} [SEP]", "{} <EOS>"],
)
def test_wrapping_marks_are_dropped_and_counted_on_both_sides(tmp_path, wrap):
    wrapped = {name: wrap.format(text) for name, text in TEXTS.items()}
    for said, truth in ((TEXTS, wrapped), (wrapped, TEXTS)):
        files = results(tmp_path, said), write(tmp_path / "c.tsv", table(truth.items()))
        assert bleu(*files) == 100
        assert "dropped from 2 captions" in cosa("score", *files).stderr


@pytest.mark.parametrize("kind", FORMATS)
def test_training_captions_lose_their_marks_and_keep_what_is_inside(tmp_path, kind):
    kept = ["A key that says <end>", "An <eos> inside", "<b>Bold</b>", "The start and the end"]
    loaded = load(write_folder(tmp_path, kind, {"a.jpg": ["<start> A dog <end>", *kept]}))
    assert loaded.data.captions == ["A dog", *kept]
    assert [problem.kind for problem in loaded.problems] == ["marks"]


@pytest.mark.parametrize("flag", ["is_precanned", "is_rejected"])
@pytest.mark.parametrize("as_rows", [False, True])
def test_flagged_captions_are_left_out_and_counted(tmp_path, flag, as_rows):
    stock = "quality issues are too severe"
    content = coco({name: [text, stock] for name, text in TEXTS.items()} | {"c.jpg": [stock]})
    for annotation in content["annotations"]:
        annotation[flag] = annotation["caption"] == stock
    file = write(tmp_path / "refs.json", content["annotations"] if as_rows else content)
    assert load_data(file).captions == list(TEXTS.values())
    assert [problem.kind for problem in load(file).problems] == ["flagged"] * 3
    stocks = results(tmp_path, dict.fromkeys(range(3), stock))
    right = results(tmp_path, {2: stock, **dict(enumerate(TEXTS.values()))}, "right.json")
    assert (bleu(stocks, file), bleu(right, file)) == (0, 100)
    assert (
        "1 images have only flagged" in cosa("compare", stocks, right, "--references", file).stderr
    )


def test_results_may_go_by_the_id_beside_the_photo_or_by_its_name(tmp_path):
    rows = [{"image": k, "image_id": n, "caption": [x]} for n, (k, x) in enumerate(TEXTS.items())]
    file = write(tmp_path / "refs.json", rows)
    assert bleu(results(tmp_path, dict(enumerate(TEXTS.values()))), file) == 100
    assert bleu(results(tmp_path, TEXTS), file) == 100
    assert "ids: 7." in mistake("score", results(tmp_path, {0: "a", 7: "b"}), file)


def test_references_under_other_spellings_or_splits_all_count(tmp_path):
    rows = [("a.jpg", "x", "val"), ("A", TEXTS["a.jpg"], "val")]
    rows += [("b.jpg", TEXTS["b.jpg"], "val"), ("b.jpg", "y", "test")]
    file = write(tmp_path / "c.csv", table([("image", "text", "split"), *rows]))
    assert bleu(results(tmp_path, TEXTS), file) == 100

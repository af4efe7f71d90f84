"""`cosa check`, and the same checks in `cosa train`."""

import json
import shutil

import pytest
from PIL import Image

from cosa_keras import Vocabulary, load_data

from commands import cosa, mistake, python, train
from formats import table, write

ROWS = [
    ("a.png", "a dog runs", "train"),
    ("a.png", "a dog", "train"),
    ("b.png", "a cat", "train"),
    ("c.png", "a red dog swims", "val"),
    ("d.png", "a hen", "test"),
]


@pytest.fixture
def album(tmp_path):
    """Writes `ROWS` and more, beside their photos, and returns the folder."""
    (tmp_path / "photos").mkdir()
    for shade, name in enumerate("abcd"):
        Image.new("L", (8, 8), 50 * shade).save(tmp_path / "photos" / f"{name}.png")

    def with_rows(*more):
        write(tmp_path / "captions.csv", table([("image", "caption", "split"), *ROWS, *more]))
        return tmp_path

    return with_rows


def report(data, *flags, status=0):
    return json.loads(cosa("check", data, "--json", *flags, status=status).stdout)


def places(found):
    return [(x["kind"], x["where"].rpartition("/")[2], x["fatal"]) for x in found["problems"]]


def test_it_counts_splits_lengths_and_coverage(album):
    found = report(album(), "--min-count=2", "--max-length=4")
    assert found["splits"] == {
        "train": {"photos": 2, "captions": 3, "coverage": 5 / 7},
        "val": {"photos": 1, "captions": 1, "coverage": 2 / 4},
        "test": {"photos": 1, "captions": 1, "coverage": 1 / 2},
    }
    assert {"min": 2, "median": 2, "max": 4, "cut": 1}.items() <= found["lengths"].items()
    assert (found["vocabulary"]["words"], found["problems"], found["ok"]) == (2, [], True)
    assert "Read 5 captions of 4 photos" in cosa("check", album()).stdout


def test_it_says_when_min_count_leaves_out_many_words(album):
    assert "--set min_count=1" in cosa("check", album(), "--min-count=2").stdout
    assert "--set min_count=1" not in cosa("check", album(), "--min-count=1").stdout


def test_what_would_not_stop_training_is_reported_and_passes(album):
    data = album(
        ("a.png", " ", ""),
        ("a.png.1", "a ghost", ""),
        ("._a.png", "a shadow", ""),
        ("copy.png", "a dog", "train"),
        ("leak.png", "a cat", "test"),
        ("gone.png", "a fox", "test"),
    )
    photos = data / "photos"
    for original, name in (("a", "copy"), ("b", "leak"), ("c", "spare")):
        shutil.copy(photos / f"{original}.png", photos / f"{name}.png")
    for name in ("Thumbs.db", "._a.png", "__MACOSX/._b.png"):
        write(photos / name)
    assert sorted(places(report(data))) == [
        ("debris", "._a.png", False),
        ("debris", "._b.png", False),
        ("debris", "Thumbs.db", False),
        ("duplicate_photo", "captions.csv, line 10", False),
        ("empty_caption", "captions.csv, line 7", False),
        ("leak", "captions.csv, line 11", False),
        ("missing_photo", "captions.csv, line 12", False),
        ("not_a_photo", "captions.csv, line 8", False),
        ("not_a_photo", "captions.csv, line 9", False),
        ("unused_photo", "spare.png", False),
    ]
    messages = train(data, data / "run", "epochs=1").stderr
    assert "'leak.png' in test is the same photo as 'b.png' in train" in messages


def test_one_photo_whose_rows_are_in_two_splits_is_a_leak(album):
    assert places(report(album(("a.png", "a pup", "test")))) == [
        ("leak", "captions.csv, line 7", False)
    ]


@pytest.mark.full
@pytest.mark.parametrize("kept", [0, 0.5, None])
def test_a_photo_that_training_needs_stops_it_before_any_work(album, kept):
    data = album(("e.jpg", "a fox", "train"))
    photo = data / "photos" / "e.jpg"
    if kept is not None:
        Image.effect_noise((200, 200), 50).save(photo)
        photo.write_bytes(photo.read_bytes()[: int(kept * photo.stat().st_size)])
    kind = "missing_photo" if kept is None else "broken_photo"
    assert places(report(data, status=2)) == [(kind, "captions.csv, line 7", True)]
    cache = f"--cache={data / 'cache'}"
    message = train(data, data / "run", flags=[cache], status=2).stderr
    assert "captions.csv, line 7: photo 'e.jpg'" in message
    assert "--skip-bad" in message
    assert not (data / "cache").exists()
    assert report(data, "--skip-bad")["ok"]
    train(data, data / "run", "epochs=1", flags=["--skip-bad"])


def test_the_list_is_a_line_a_caption_also_with_too_little_to_train_on(tmp_path):
    file = write(tmp_path / "c.csv", 'image,caption\n.\\one\\a.jpg,"=1+1\t<b>\nNA"\nb.jpg,1984')
    listed = cosa("check", file, "--list", status=2)
    assert listed.stdout == "one/a.jpg\t=1+1 <b> NA\nb.jpg\t1984\n"
    assert "--images" in listed.stderr


def test_an_unreadable_file_is_json_too(tmp_path):
    file = write(tmp_path / "c.json", "{")
    assert report(file, status=2)["counts"] == {"annotations": 1}
    assert "no text encoding 'nonsense'" in mistake("check", file, "--encoding=nonsense")


def test_it_does_not_load_tensorflow(album):
    code = """
import sys
from cosa_keras.cli.main import main
main(["check", sys.argv[1]], standalone_mode=False)
print({"keras", "tensorflow"} & set(sys.modules))
"""
    assert python(code, album()).endswith("set()\n")


@pytest.mark.full
def test_one_to_forty_captions_a_photo_train(scenes, tmp_path):
    photos = sorted((scenes / "images").iterdir())[:40]
    rows = [(photo, f"shape {k}") for n, photo in enumerate(photos) for k in range(n + 1)]
    data = write(tmp_path / "c.csv", table([("image", "caption"), *rows]))
    assert "Epoch 1/1: loss" in train(data, tmp_path / "run", "epochs=1").stderr


@pytest.mark.full
def test_flickr8k_has_its_known_oddities_and_passes(real_data):
    found = report(real_data / "flickr8k")
    assert (found["counts"]["unlisted"], found["counts"]["unused_photo"]) == (92, 91)


def test_a_network_path_is_a_missing_photo_and_a_caption_needs_words(album):
    found = report(album(("\\\\nas\\share\\z.jpg", "a cow", "test"), ("b.png", "...", "")))
    assert found["counts"] == {"missing_photo": 1, "empty_caption": 1}


def test_words_are_counted_as_training_will_count_them(scenes, tmp_path):
    def kept(*flags):
        report = json.loads(cosa("check", scenes, "--json", *flags).stdout)
        return {x["recipe"]: (x["min_count"], x["words"]) for x in report["recipes"]}

    captions = load_data(scenes).split("train").captions
    words = {n: len(Vocabulary.from_captions(captions, n).words) for n in (1, 5, 30)}
    assert kept() == {"fine-tune": (1, words[1]), "cosa": (5, words[5])}
    (recipe := tmp_path / "mine.yaml").write_text("extends: cosa\nmin_count: 30")
    assert kept("--recipe", recipe) == {str(recipe): (30, words[30])}
    assert "Did you mean `min_count`" in cosa("check", scenes, "--set=min_cuont=1", status=2).stderr
    assert kept("--recipe", recipe, "--set", "min_count=5") == {str(recipe): (5, words[5])}

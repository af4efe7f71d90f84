"""Repeated words and invented objects."""

import json

import pytest

from cosa_keras import CosaError
from cosa_keras.annotations.object_files import read_labels, read_object_words
from cosa_keras.annotations.record import Record
from cosa_keras.metrics.faults import invented_share, repeat_share
from cosa_keras.metrics.ptb import ptb_tokens

from commands import cosa, mistake

WORDS = """person, man, woman, baby, adult, passenger, child
dog, puppy
hot dog
bear
teddy bear
elephant
train
bus
chair, seat
toilet
knife
mouse
skis, ski
wine glass
oven, stove top oven
car
熊猫
"""
PHOTOS = {
    1: ("a dog and a dog", "A puppy.", "A puppy and a puppy."),
    2: ("a man on a bus", "A bus.", "A red bus."),
    3: ("a bear on a chair", "A seat.", "A teddy bear."),
    4: ("an elephant", "Grass.", "Trees."),
}


def saved(file, content):
    file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return file


@pytest.fixture
def objects(tmp_path):
    return read_object_words(saved(tmp_path / "objects.txt", WORDS))


@pytest.fixture
def command(tmp_path):
    images = [
        {"filename": f"val/{n}.jpg", "cocoid": n, "sentences": x[1:]} for n, x in PHOTOS.items()
    ]
    results = [{"image_id": n, "caption": x[0]} for n, x in PHOTOS.items()]
    references = saved(tmp_path / "references.json", {"images": images})
    return "score", saved(tmp_path / "results.json", results), references


@pytest.fixture
def words(tmp_path):
    return "--objects", saved(tmp_path / "words.txt", WORDS)


def instances(names, held):
    """Photos' names by id, and (id, object) for each label."""
    kinds = sorted({kind for _, kind in held})
    return {
        "images": [{"id": n, "file_name": name} for n, name in names.items()],
        "categories": [{"id": 7 + n, "name": kind} for n, kind in enumerate(kinds)],
        "annotations": [{"image_id": n, "category_id": 7 + kinds.index(x)} for n, x in held],
    }


@pytest.mark.parametrize(
    ("caption", "repeats"),
    [
        ("A dog and a Dog.", True),
        ("a tennis racket on a tennis court", True),
        ("a man with his dog in his arms in the shade of the end of a wall", False),
        ("the man's dog's bowl (red) & lid (blue) & spoon", False),
        ("a dog among dogs", False),
        ("", False),
    ],
)
def test_a_repeat_is_a_word_twice_but_for_small_ones(caption, repeats):
    assert repeat_share([caption, "a cat"]) == 50 * repeats


@pytest.mark.parametrize(
    ("caption", "named"),
    [
        ("Two puppies and the women's knives.", "dog, person, knife"),
        ("children, mice, buses and busses", "person, mouse, bus, bus"),
        ("a dog eats hot dogs and a Hot-Dog", "dog, hot dog, hot dog"),
        ("a hot day for a dog", "dog"),
        ("teddy bears by wine glasses and glasses", "teddy bear, wine glass"),
        ("a stove top oven, a stove top and an oven", "oven, oven"),
        ("a baby elephant, adult bears and a baby animal", "elephant, bear"),
        ("a baby on an elephant", "person, elephant"),
        ("a passenger train", "train"),
        ("a passenger by the train tracks", "person"),
        ("the seat of a toilet by a chair", "toilet, chair"),
        ("a seat", "chair"),
        ("a ski and skis under blue skies", "skis, skis"),
        ("who cares for a man-made carpet", ""),
        ("一只熊猫", "熊 猫"),
    ],
)
def test_objects_are_found_by_chairs_rules(objects, caption, named):
    assert ", ".join(name for _, name in objects.named_in(ptb_tokens(caption))) == named


def test_labels_excuse_an_object_and_limit_the_photos_that_are_judged(objects):
    captions, references = [x[0] for x in PHOTOS.values()], [x[1:] for x in PHOTOS.values()]
    assert invented_share(captions, references, objects) == 75
    assert invented_share(captions, references, objects, [None, ["Woman"], [], None]) == 50
    for labels, cause in (([None] * 4, "no photo to judge"), ([[]], "one entry for each photo")):
        with pytest.raises(CosaError, match=cause):
            invented_share(captions, references, objects, labels)


def test_score_gives_the_repeats_of_captions_and_of_references(command):
    scores = json.loads(cosa(*command, "--json").stdout)
    assert (scores["repeats"], scores["repeats_in_references"]) == (25, 12.5)
    assert "CHAIRs" not in scores


def test_score_says_which_photos_it_judged_and_by_what(command, words, tmp_path):
    labels = "--labels", saved(tmp_path / "labels.json", {"2.jpg": ["person"], "3.jpg": []})
    for flags, expected, said in (
        (words, [75, 4, False], "references alone, on all 4"),
        ((*words, *labels), [50, 2, True], "references and labels, on 2 of the 4"),
    ):
        scores = json.loads(cosa(*command, *flags, "--json").stdout)
        assert [scores[f"CHAIRs{x}"] for x in ("", "_images", "_labels")] == expected
        assert said in cosa(*command, *flags, "--per-image", tmp_path / "each.json").stdout
    each = json.loads((tmp_path / "each.json").read_text())
    assert [x["invented"] for x in each] == [None, [], ["bear"], None]
    assert [x["repeated"] for x in each] == [["dog"], [], [], []]
    assert "--labels needs --objects" in mistake(*command, *labels)
    assert "is an input" in mistake(*command, *words, "--per-image", words[1])


def test_words_that_match_nothing_bring_a_warning(command, words, tmp_path):
    spaced = saved(tmp_path / "spaced.txt", "dog puppy\nchair seat")
    assert "No reference names any" in cosa(*command, "--objects", spaced).stderr
    labels = saved(tmp_path / "labels.json", {"2": ["persn", "teddy_bear"]})
    assert "ignored: persn.\n" in cosa(*command, *words, "--labels", labels).stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffdog,puppy,\r\n\r\n,,\r\nhot dog,,\r\n",
        '# Mine, with a cat\n"Dog";"Puppy"\n"Hot  Dog"',
        "dog\tpuppy \nhot_dog\ndog\tdog",
    ],
)
def test_object_words_are_read_as_people_save_them(tmp_path, text):
    objects = read_object_words(saved(tmp_path / "words.csv", text))
    found = objects.named_in(["puppy", "hot", "dog", "cat", "with", "a", "cat"])
    assert found == [("puppy", "dog"), ("hot dog", "hot dog")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dog, pup\nseal, pup", "'pup' is a word of both 'dog' and 'seal'"),
        ('{"a.jpg": ["dog"]}', "is JSON"),
        ("\n,\n", "names no object"),
        ("dog\n" + "cat " * 40, "line 2: a word is over the limit"),
    ],
)
def test_a_wrong_file_of_words_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(CosaError, match=cause):
        read_object_words(saved(tmp_path / "words.txt", text))


RECORDS = [Record(n, f"val2014/COCO_val2014_00{n}.jpg", []) for n in (1, 2, 3)]
HELD = [(1, "dog"), (1, "bus")]


@pytest.mark.parametrize(
    "content",
    [
        {"val2014\\coco_val2014_001.JPG": ["dog", "bus"], "COCO_val2014_002": []},
        {"1": ["dog", "bus"], "2": [], "9": ["car"]},
        instances({1: "COCO_val2014_001.jpg", 2: "COCO_val2014_002.jpg"}, HELD),
        instances({1: "001.jpg", 2: "002.jpg"}, HELD),
        instances({3: "COCO_val2014_001.jpg", 1: "COCO_val2014_002.jpg"}, [(3, "dog"), (3, "bus")]),
    ],
    ids=["names", "ids", "instances", "renamed instances", "renumbered instances"],
)
def test_labels_find_their_photos(objects, tmp_path, content):
    file = saved(tmp_path / "labels.json", content)
    assert read_labels(file, RECORDS, objects) == [["dog", "bus"], [], None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (instances({1: "other.jpg"}, HELD), "none of the photos"),
        ({"train/x.jpg": []}, "none of the photos"),
        ({"x.jpg": []}, "could be a/x.jpg or b/x.jpg"),
        ({"one/a/x.jpg": [], "two/a/x.jpg": []}, "could be those of"),
        ({"a/x.jpg": "dog"}, "must be a list of words"),
        ({"images": [], "annotations": []}, "no `categories`"),
        ({**instances({1: "a/x.jpg"}, HELD), "categories": []}, "no category has the id 8"),
        ([], "neither COCO's instances"),
    ],
)
def test_labels_that_may_be_another_photos_are_refused(objects, tmp_path, content, cause):
    photos = [Record(1, "a/x.jpg", []), Record(2, "b/x.jpg", [])]
    with pytest.raises(CosaError, match=cause):
        read_labels(saved(tmp_path / "labels.json", content), photos, objects)


def test_evaluate_reads_its_files_first_and_reports_the_faults(run, scenes, tmp_path):
    out, page, each = (tmp_path / name for name in ("out.json", "page.html", "each.json"))
    command = ("evaluate", run, "--data", scenes, "--out", out, "--objects", tmp_path / "words.txt")
    assert "No such file" in mistake(*command)
    assert not out.exists()
    saved(tmp_path / "words.txt", "shape, circle, square, triangle, cross")
    test = json.loads((scenes / "dataset.json").read_text())["images"][10:12]
    labels = saved(tmp_path / "labels.json", {x["filename"]: [] for x in test})
    flags = ("--labels", labels, "--report", page, "--per-image", each, "--json")
    scores = json.loads(cosa(*command, *flags).stdout)
    assert (scores["CHAIRs"], scores["CHAIRs_images"]) == (0, 2)
    assert [x["invented"] for x in json.loads(each.read_text())] == [None] * 4 + [[], []]
    assert "2 of the 6 photos" in page.read_text()

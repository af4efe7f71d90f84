import random
import unicodedata
from collections import Counter

import pytest

from cosa_keras import CosaError, load_data
from cosa_keras.annotations.loading import load

from formats import FORMATS, captions_of, coco, karpathy, one_line, write, write_folder

CAPTIONS = {
    "007.jpg": ("NA", "A dog, running.", "null"),
    "é b.jpg": ("1984", '"Stop" says a sign; or | this'),
    "c.JPG": ("<script> =1+1 <eos>",),
}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\r", "").replace("\n", "\r\n\r\n")],
    ids=["clean", "windows"],
)
def test_every_format_gives_the_same_captions_and_finds_its_photos(tmp_path, kind, saved):
    loaded = load(write_folder(tmp_path, kind, CAPTIONS, saved))
    assert captions_of(loaded.data) == CAPTIONS
    assert all(example.path.is_file() for example in loaded.data)
    assert not loaded.problems


@pytest.mark.parametrize("kind", FORMATS)
def test_random_captions_come_back_unchanged(tmp_path, kind):
    chance = random.Random(0)
    pieces = [*",;|\t\"'\\#[]{}= \n\u2028é狗", '""', "dog", "NA", "007", "#1", "\r\n", "\U0001f415"]
    for trial in range(20):
        captions = {
            f"{n:03d} ü.jpg": [
                "".join(chance.sample([*chance.choices(pieces, k=size), "x"], size + 1))
                for size in chance.choices(range(12), k=chance.choice([1, 2, 5, 40]))
            ]
            for n in range(4)
        }
        found = captions_of(load_data(write_folder(tmp_path / str(trial), kind, captions)))
        assert found == {name: tuple(map(one_line, texts)) for name, texts in captions.items()}


@pytest.mark.parametrize("kind", FORMATS)
def test_flickr8k_is_the_same_data_set_in_every_format(tmp_path, real_data, kind):
    captions = {}
    for line in (real_data / "flickr8k" / "Flickr8k.token.txt").read_text().splitlines()[:1000]:
        key, text = line.split("\t")
        captions.setdefault(key.partition("#")[0], []).append(text)
    found, expected = (
        sorted((e.name, e.split, e.captions) for e in load_data(write_folder(folder, k, captions)))
        for folder, k in ((tmp_path / "a", kind), (tmp_path / "b", "coco"))
    )
    assert found == expected
    assert [x[2] for x in found] == [tuple(map(one_line, captions[k])) for k in sorted(captions)]


def test_karpathys_restval_is_training_data_and_filepath_is_honoured(tmp_path):
    content = karpathy(dict(list(CAPTIONS.items())[:2]))
    content["images"][0] |= {"split": "restval", "filepath": "val2014", "cocoid": 9, "imgid": 0}
    content["images"][1] |= {"split": "test", "filepath": "train2014", "cocoid": 4, "imgid": 1}
    data = load_data(write(tmp_path / "dataset_coco.json", content), images=tmp_path)
    assert [(e.id, e.split, e.path) for e in data] == [
        (9, "train", tmp_path / "val2014" / "007.jpg"),
        (4, "test", tmp_path / "train2014" / "é b.jpg"),
    ]


def test_a_second_file_is_the_validation_split_with_photos_of_its_own(tmp_path):
    files = {}
    for part in ("train", "val"):
        name = f"annotations/captions_{part}2017.json"
        files[part] = write(tmp_path / name, coco({f"{part}.jpg": ["a dog"]}))
        write(tmp_path / f"{part}2017" / f"{part}.jpg", "")
    data = load_data(files["train"], val_data=files["val"])
    assert [(e.split, e.path.parent.name) for e in data] == [
        ("train", "train2017"),
        ("val", "val2017"),
    ]


def test_a_seeded_split_stays_put_when_photos_are_added(tmp_path):
    def splits(numbers, seed=0):
        file = write(tmp_path / "captions.json", coco({f"{n}.jpg": ["a"] for n in numbers}))
        return {example.name: example.split for example in load_data(file, seed=seed)}

    few, many = splits(range(100)), splits(range(1999, -1, -1))
    assert few.items() <= many.items()
    assert few != splits(range(100), seed=1)
    assert Counter(many.values()) == pytest.approx({"train": 1600, "val": 200, "test": 200}, abs=50)


def test_paths_as_people_type_them_find_their_photos(tmp_path):
    names = {"one\\a.jpg": "one/a.jpg", "./two/a.jpg": "two/a.jpg", f"{tmp_path}/b.jpg": "b.jpg"}
    file = write(tmp_path / "captions.json", coco(dict.fromkeys(names, ("a",))))
    assert [e.path for e in load_data(file)] == [tmp_path / name for name in names.values()]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.json", "{\n,}", "line 2: not valid JSON"),
        ("c.json", [], "no list of `images`"),
        ("c.json", {"images": []}, "lists no photos"),
        ("c.json", {"images": [{"id": 1}, {"id": "1"}]}, "used twice"),
        ("c.json", {**coco(CAPTIONS), "annotations": [{"image_id": 7}]}, "has the id 7"),
        ("c.json", {**coco(CAPTIONS), "annotations": [{"image_id": 0}]}, r"\[0\] has no `caption`"),
        ("c.json", {"images": [{"filename": "a", "sentences": [], "split": "x"}]}, "no split 'x'"),
        ("c.json", "[" * 10**5, "nested too deeply"),
        ("c.jsonl", '\n{"image": "a", "text": "\\ud83d"}', "line 2: .*half of a character"),
        ("c.jsonl", '{"image": "a", "text": "b"}\n{"image', "line 2: not valid JSON"),
        ("c.jsonl", '{"image": "a", "words": "b"}', "no column .* --caption-column"),
        ("c.jsonl", '{"image": "a", "text": {}}', "line 1: `text` must be text"),
        ("c.txt", "Some notes.", "neither a header"),
    ],
)
def test_a_wrong_file_gets_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(CosaError, match=f"{name}.*{message}"):
        load_data(write(tmp_path / name, content))


@pytest.mark.parametrize("kind", ["coco", "tokens", "kaggle", "jsonl", "sidecars"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_its_line_until_it_is_named(tmp_path, kind, encoding):
    captions = {"a.jpg": ("A dog", "A café")}
    data = write_folder(tmp_path, kind, captions)
    ((name, text),) = FORMATS[kind](captions).items()
    (tmp_path / name).write_bytes(text.encode(encoding))
    line = text[: text.index("é")].count("\n") + 1
    line = 1 if encoding == "utf-16" else line
    with pytest.raises(CosaError, match=f"line {line}: the file is not UTF-8.*--encoding"):
        load_data(data)
    assert captions_of(load_data(data, encoding=encoding)) == captions


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("A.jpg", "a.JPG"),
        ("é.jpg", unicodedata.normalize("NFD", "é.jpg")),
        ("007", "007.png"),
        ("C:\\Users\\me\\album\\one\\a.jpg", "one/a.jpg"),
        ("/an/old/disk/a.jpg", "a.jpg"),
        ("FOLDER/one/a.jpg", "one/a.jpg"),
    ],
)
def test_a_name_from_another_system_finds_its_photo(tmp_path, typed, stored):
    photos = tmp_path / "photos"
    write(photos / stored)
    file = write(tmp_path / "c.csv", f"image,caption\n{typed.replace('FOLDER', str(photos))},A dog")
    assert [(e.name, e.path) for e in load_data(file, images=photos)] == [(stored, photos / stored)]


def test_a_missing_photo_never_takes_another_of_its_name(tmp_path):
    write(tmp_path / "a.jpg")
    rows = "one/a.jpg,x\n/old/one/a.jpg,x\n/old/two/a.jpg,x"
    data = load_data(write(tmp_path / "c.csv", f"image,caption\n{rows}"))
    assert [e.path.exists() for e in data] == [False] * 3


@pytest.mark.parametrize("kind", ["jsonl", "pandas", "sidecars"])
def test_folders_named_after_splits_are_the_splits(tmp_path, kind):
    for split in ("train", "validation", "test"):
        write_folder(tmp_path / split, kind, {"a.jpg": [split]})
        write(tmp_path / split / "a.jpg")
    found = {(e.split, e.captions, e.name.split("/")[0]) for e in load_data(tmp_path)}
    names = {"train": "train", "val": "validation", "test": "test"}
    assert found == {(split, (name,), name) for split, name in names.items()}


def test_bad_lines_of_a_token_file_are_reported_and_the_rest_is_read(tmp_path):
    loaded = load(write(tmp_path / "c.txt", "a.jpg#0\tA dog\nA cat\nb.jpg#0\t\nb.jpg#1 A hen"))
    assert captions_of(loaded.data) == {"a.jpg": ("A dog",), "b.jpg": ("A hen",)}
    assert [(x.kind, x.where[-6:]) for x in loaded.problems] == [
        ("bad_row", "line 2"),
        ("empty_caption", "line 3"),
    ]


@pytest.mark.parametrize(
    ("name", "photos", "captions"),
    [
        ("kaggle_flickr8k_captions.txt", 8091, 40455),
        ("metadata.jsonl", 480, 480),
        ("karpathy_sydney.json", 613, 3065),
    ],
)
def test_published_files_are_read_whole(real_data, name, photos, captions):
    loaded = load(real_data / "formats" / name)
    assert (len(loaded.data), len(loaded.data.captions), loaded.problems) == (photos, captions, [])


def test_an_id_with_a_decimal_point_is_that_whole_number(tmp_path):
    content = {"images": [{"id": 7.0}], "annotations": [{"image_id": 7, "caption": "A dog"}]}
    assert [(repr(e.id), e.captions) for e in load_data(write(tmp_path / "c.json", content))] == [
        ("7", ("A dog",))
    ]


def test_karpathys_sentences_may_be_plain_text(tmp_path):
    write(tmp_path / "captions.json", {"images": [{"filename": "a.jpg", "sentences": ["A dog"]}]})
    assert load_data(tmp_path).captions == ["A dog"]


def test_a_folder_must_hold_one_annotation_file(tmp_path):
    with pytest.raises(CosaError, match="holds no annotation file"):
        load_data(tmp_path)
    write(tmp_path / "captions_a.json", coco(CAPTIONS))
    write(tmp_path / "captions_b.json", coco(CAPTIONS))
    with pytest.raises(CosaError, match=r"several .*captions_a\.json, captions_b\.json"):
        load_data(tmp_path)


def test_flickr8k_has_its_official_splits(real_data):
    data = load_data(real_data / "flickr8k")
    assert Counter(e.split for e in data) == {"train": 6000, "val": 1000, "test": 1000}
    assert all(len(e.captions) == 5 and e.path.is_file() for e in data)


def test_cocos_validation_file_is_read_whole(real_data):
    data = load_data(real_data / "coco" / "captions_val2017.json")
    assert (len(data), len(data.captions)) == (5000, 25014)


@pytest.mark.parametrize("folders", [[""], ["train/", "test/"]])
def test_the_split_is_the_same_however_the_photos_are_reached(tmp_path, folders):
    captions = {f"{folder}P{n}.jpg": [f"{folder}{n}"] for folder in folders for n in range(40)}
    inner = write_folder(tmp_path / "album", "sidecars", captions)
    stems = "".join(f"{name[:-4].lower()},{text}\n" for name, (text,) in captions.items())
    sources = (inner, inner.parent, write(tmp_path / "c.csv", f"image,text\n{stems}"))
    first, *others = ({e.captions[0]: e.split for e in load_data(data)} for data in sources)
    assert others == [first, first]
    assert "test" in first.values()
    assert all(text.startswith(split) for text, split in first.items() if "/" in text)

import json
from collections import Counter

import pytest

from cosa_keras import CosaError, load_data

CAPTIONS = {"007.jpg": ("NA", "A dog, running."), "é b.jpg": ("1984",)}


def coco(captions=CAPTIONS):
    return {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(captions)],
        "annotations": [
            {"image_id": n, "caption": text}
            for n, texts in enumerate(captions.values())
            for text in texts
        ],
    }


def karpathy():
    return {
        "images": [
            {"filename": name, "sentences": [{"raw": text} for text in texts]}
            for name, texts in CAPTIONS.items()
        ]
    }


FILES = {
    "captions.json": json.dumps(coco(), indent=1, ensure_ascii=False),
    "dataset.json": json.dumps(karpathy(), indent=1),
    "Flickr8k.token.txt": "".join(
        f"{name}#{n}\t{text}\n" for name, texts in CAPTIONS.items() for n, text in enumerate(texts)
    ),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")], ids=["clean", "windows"]
)
def test_every_format_gives_the_same_captions_and_finds_its_photos(tmp_path, name, saved):
    write(tmp_path / name, saved(FILES[name]))
    for photo in CAPTIONS:
        write(tmp_path / "images" / photo, "")
    data = load_data(tmp_path)
    assert {example.name: example.captions for example in data} == CAPTIONS
    assert all(example.path.is_file() for example in data)


def test_karpathys_restval_is_training_data_and_filepath_is_honoured(tmp_path):
    content = karpathy()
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
        ("c.json", {**coco(), "annotations": [{"image_id": 7}]}, "has the id 7"),
        ("c.json", {**coco(), "annotations": [{"image_id": 0}]}, r"\[0\] has no `caption`"),
        ("c.json", {"images": [{"filename": "a", "sentences": [], "split": "x"}]}, "no split 'x'"),
        ("c.txt", "a.jpg#0\tA dog\nA cat\n", "line 2: expected"),
        ("c.txt", "a.jpg#0\t\n", "line 1: the caption of a.jpg is empty"),
    ],
)
def test_a_wrong_file_gets_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(CosaError, match=f"{name}.*{message}"):
        load_data(write(tmp_path / name, content))


def test_a_file_that_is_not_utf8_is_refused_with_its_line(tmp_path):
    (tmp_path / "c.txt").write_bytes("a.jpg#0\tA dog\nb.jpg#0\tA café\n".encode("cp1252"))
    with pytest.raises(CosaError, match="line 2: the file is not UTF-8"):
        load_data(tmp_path / "c.txt")


def test_karpathys_sentences_may_be_plain_text(tmp_path):
    write(tmp_path / "captions.json", {"images": [{"filename": "a.jpg", "sentences": ["A dog"]}]})
    assert load_data(tmp_path).captions == ["A dog"]


def test_a_folder_must_hold_one_annotation_file(tmp_path):
    with pytest.raises(CosaError, match="holds no annotation file"):
        load_data(tmp_path)
    write(tmp_path / "captions_a.json", coco())
    write(tmp_path / "captions_b.json", coco())
    with pytest.raises(CosaError, match=r"several .*captions_a\.json, captions_b\.json"):
        load_data(tmp_path)


def test_flickr8k_has_its_official_splits(real_data):
    data = load_data(real_data / "flickr8k")
    assert Counter(e.split for e in data) == {"train": 6000, "val": 1000, "test": 1000}
    assert all(len(e.captions) == 5 and e.path.is_file() for e in data)


def test_cocos_validation_file_is_read_whole(real_data):
    data = load_data(real_data / "coco" / "captions_val2017.json")
    assert (len(data), len(data.captions)) == (5000, 25014)

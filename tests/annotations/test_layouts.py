"""Cells, names and folders as people and their tools leave them."""

import json
import random
import shutil
import unicodedata

import pytest

from cosa_keras import load_data
from cosa_keras.annotations.loading import load

from commands import cosa, mistake
from formats import captions_of, photos_in, png, table, write

TWO = ("A dog runs.", "A hound plays.")


@pytest.mark.parametrize(
    "text",
    [
        'image,captions\na.jpg,"A dog runs.\nA hound plays."',
        "image,captions,,\na.jpg,A dog runs.,A hound plays.,",
        "image,captions\na.jpg,A dog runs.,A hound plays.",
        table([("image", "caption"), ("a.jpg", json.dumps({"id": 3, "text": TWO}))]),
        table([("image", "caption"), ("a.jpg", [{"raw": text} for text in TWO])]),
        table([("image", "caption"), ("a.jpg", TWO)]),
    ],
)
def test_several_captions_in_a_row_stay_several(tmp_path, text):
    assert captions_of(load_data(write(tmp_path / "c.csv", text))) == {"a.jpg": TWO}


def test_lines_that_may_be_several_captions_are_a_problem(tmp_path):
    loaded = load(write(tmp_path / "c.csv", 'image,caption\na.jpg,"a dog runs\na hound plays"'))
    assert [problem.where[-6:] for problem in loaded.problems] == ["line 2"]


def test_an_object_whose_captions_cannot_be_told_is_refused(tmp_path):
    rows = [("image", "caption"), ("a.jpg", {"en": "A dog", "de": "Ein Hund"})]
    assert "line 2: `caption` must be" in mistake("check", write(tmp_path / "c.csv", table(rows)))


def test_a_caption_that_a_spreadsheet_spread_over_cells_is_whole(tmp_path):
    file = write(tmp_path / "c.csv", "image,captions,,\na.jpg,A dog, wet, runs\nb.jpg,A cat,,")
    assert load_data(file).captions == ["A dog, wet, runs", "A cat"]


@pytest.mark.parametrize("caption", ["A dog,running fast", "1,000 dogs run"])
def test_a_comma_with_no_space_stays_in_a_caption_under_no_header(tmp_path, caption):
    file = write(tmp_path / "c.csv", f"a.jpg,{caption}\nb.jpg,A cat")
    assert load_data(file).captions == [caption, "A cat"]


def test_what_stands_for_no_value_is_reported_and_left_out(tmp_path):
    cells = ["#N/A", "nan", "#NAME?", "None", "NA"]
    loaded = load(write(tmp_path / "c.csv", table([("image", "text"), *enumerate(cells)])))
    assert loaded.data.captions == ["None", "NA"]
    assert [problem.where[-1] for problem in loaded.problems] == ["2", "3", "4"]
    assert not load_data(write(tmp_path / "c.jsonl", '{"image": "a.jpg", "text": NaN}')).captions


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "s_0\t A dog, wet, brown.\ns_1\t A cat."),
        ("c.jsonl", [{"id": "s_0", "text": "A dog, wet, brown."}, {"id": "s_1", "text": "A cat."}]),
        ("c.txt", "s_0 A dog, wet, brown.\ns_1 A cat."),
        ("c.txt", "s_0.png#en#0 A dog, wet, brown.\ns_1.png#en#0 A cat."),
        ("c.json", {"s_0.png": "A dog, wet, brown.", "s_1.png": ["A cat."]}),
        ("c.json", {"s_0": {"caption": "A dog, wet, brown."}, "s_1": {"caption": "A cat."}}),
        ("c.json", {"image": ["s_0", "s_1"], "text": ["A dog, wet, brown.", "A cat."]}),
        (
            "c.json",
            {"id": {"0": "s_0", "1": "s_1"}, "text": {"0": "A dog, wet, brown.", "1": "A cat."}},
        ),
        (
            "c.json",
            {
                "v": 1,
                "data": [
                    {"id": "s_0", "text": "A dog, wet, brown."},
                    {"id": "s_1", "text": "A cat."},
                ],
            },
        ),
        (
            "c.json",
            '{"image": "s_0", "text": "A dog, wet, brown."}\n{"path": "s_1", "caption": "A cat."}',
        ),
    ],
)
def test_plain_lists_of_names_and_captions_are_read(tmp_path, name, content):
    photos_in(tmp_path / "images", ["s_0.png", "s_1.png"])
    write(tmp_path / name, content)
    expected = {"s_0.png": ("A dog, wet, brown.",), "s_1.png": ("A cat.",)}
    assert captions_of(load_data(tmp_path)) == expected


@pytest.mark.parametrize("mark", "\t,")
def test_a_token_file_that_a_spreadsheet_saved_loses_its_quoting(tmp_path, mark):
    rows = [("a.jpg#0", 'It says "stop"'), ("a.jpg#1", "A small, red sign")]
    data = load_data(write(tmp_path / "c.txt", table(rows, delimiter=mark)))
    assert data.captions == [text for _, text in rows]


def test_a_column_added_to_a_token_file_is_not_glued_to_the_caption(tmp_path):
    file = write(tmp_path / "c.txt", "a.jpg#0\tA dog runs.\tblurry\na.jpg#1\tA hound plays.\tok")
    assert "--caption-column" in mistake("check", file)
    assert captions_of(load_data(file, caption_columns=["2"])) == {"a.jpg": TWO}


def test_a_name_that_a_json_object_has_twice_keeps_both_captions(tmp_path):
    file = write(tmp_path / "c.json", '{"a.jpg": "A dog runs.", "a.jpg": "A hound plays."}')
    assert captions_of(load_data(file)) == {"a.jpg": TWO}


def test_label_studios_upload_prefix_is_dropped_where_that_leaves_one_photo(tmp_path):
    photos_in(tmp_path / "images", ["1.png", "2.png", "3.png"])
    names = ["0000aa02-2.png", "0000aa01-1.png", "0000aa03-3.png", "0000bb03-3.png"]
    rows = [(f"Number {x[-5]}", f"/data/upload/1/{x}", n) for n, x in enumerate(names, 1)]
    data = load_data(
        write(tmp_path / "export.csv", table([("caption", "captioning", "id"), *rows]))
    )
    found = {e.name: e.captions for e in data if e.path.exists()}
    assert found == {"2.png": ("Number 2",), "1.png": ("Number 1",)}


def test_a_name_without_suffix_is_the_jpeg_beside_a_heic_and_otherwise_asks(tmp_path):
    photos_in(tmp_path, ["IMG_1.HEIC", "IMG_1.JPG", "b.jpg", "b.png"])
    file = write(tmp_path / "c.csv", "image,caption\nIMG_1,A dog.\nb,A cat.")
    assert [e.name for e in load_data(file)] == ["IMG_1.JPG", "b"]
    assert "'b' could be b.jpg or b.png" in mistake("check", file)


def test_spellings_of_one_file_are_one_photo_in_one_split(tmp_path):
    photos_in(tmp_path, ["IMG_1.JPG"])
    text = "image,caption,split\nimg_1.jpg,A dog.,\nIMG_1.JPG,A hound.,test\nIMG_1,A pup.,"
    (example,) = load_data(write(tmp_path / "c.csv", text))
    assert (example.id, len(example.captions), example.split) == ("IMG_1.JPG", 3, "test")


def test_copies_share_the_split_of_their_original_and_move_no_other_photo(tmp_path):
    def splits(names):
        rows = [("image", "text"), *((name, "A dog") for name in names)]
        return {e.name: e.split for e in load_data(write(tmp_path / "c.csv", table(rows)))}

    names = [f"p{n}.jpg" for n in range(60)]
    before = splits(names)  # By names alone, since there are no files yet.
    photos_in(tmp_path, names)
    copies = {shutil.copy(tmp_path / x, tmp_path / f"copy of {x}").name: x for x in names[:40]}
    assert splits([*copies, *names]) == before | {copy: before[x] for copy, x in copies.items()}


def test_nothing_but_copies_is_training_data(tmp_path):
    for n in range(12):
        (tmp_path / f"p{n}.jpg").write_bytes(png(0))
        write(tmp_path / f"p{n}.txt", "A dog.")
    assert {e.split for e in load_data(tmp_path)} == {"train"}


@pytest.mark.parametrize("given", [[""], ["", "", "", "test", "train"]])
def test_the_order_of_rows_changes_no_split_and_no_caption(tmp_path, given):
    chance, rows = random.Random(0), []
    for n in range(60):
        (tmp_path / f"P{n}.jpg").write_bytes(png(n % 25))
        spellings = chance.choices([f"P{n}.jpg", f"p{n}.JPG", f"p{n}", f"./P{n}.jpg"], k=3)
        rows += [(x, f"Dog {n} and {k}", chance.choice(given)) for k, x in enumerate(spellings)]

    def read(rows):
        data = load_data(write(tmp_path / "c.csv", table([("image", "text", "split"), *rows])))
        return sorted((e.name, e.id, e.split, sorted(e.captions)) for e in data)

    first = read(rows)
    assert len({x[0] for x in first}) == 60
    assert all(read(x) == first for x in (sorted(rows), rows[::-1], chance.sample(rows, len(rows))))


@pytest.mark.parametrize(
    ("photos", "text"),
    [
        (["a.png"], "a.caption"),
        (["9\u202fAM.png"], "9 AM.txt"),
        (["é.jpg"], unicodedata.normalize("NFD", "é.txt")),
        ([unicodedata.normalize("NFD", "é.jpg")], "é.txt"),
        (["IMG_1.JPG", "IMG_1.HEIC"], "img_1.txt"),
    ],
)
def test_a_sidecar_finds_its_one_photo(tmp_path, photos, text):
    write(photos_in(tmp_path, photos) / text, "A dog.")
    assert captions_of(load_data(tmp_path)) == {photos[0]: ("A dog.",)}


def test_one_note_among_the_photos_does_not_hide_the_table(tmp_path):
    write(photos_in(tmp_path / "images", ["a.jpg", "b.jpg", "c.jpg"]) / "a.txt", "Credit: Ann.")
    write(tmp_path / "labels.csv", "image,caption\na.jpg,A dog.\nb.jpg,A cat.\nc.jpg,A hen.")
    assert load_data(tmp_path).captions == ["A dog.", "A cat.", "A hen."]


@pytest.mark.parametrize("rival", ["labels.csv", "a.caption"])
def test_sidecars_with_a_rival_ask_and_the_flag_works(tmp_path, rival):
    write(photos_in(tmp_path, ["a.jpg"]) / "a.txt", "A dog.")
    write(tmp_path / "settings.json", {"steps": 3})
    assert load_data(tmp_path).captions == ["A dog."]
    write(tmp_path / rival, "a.jpg,A cat.")
    assert "--caption-column .txt" in mistake("check", tmp_path)
    assert cosa("check", tmp_path, "--list", "--caption-column", ".txt").stdout == "a.jpg\tA dog.\n"


@pytest.mark.parametrize("above", ["", "data/"])
@pytest.mark.parametrize(
    "folders",
    [
        {"train": "train", "valid": "val", "test": "test"},
        {"train": "train", "eval": "test"},
        {"train": "train", "eval": "val", "test": "test"},
    ],
)
@pytest.mark.parametrize(
    "kind", ["metadata.jsonl", "annotations.jsonl", "images", "sidecar", "root"]
)
def test_folders_of_splits_are_read_wherever_the_captions_are(tmp_path, above, folders, kind):
    write(tmp_path / "README.a.txt", "Notes.")
    write(tmp_path / "README.b.txt", "Notes.")
    photos = [f"{above}{folder}/{'images/' * (kind == 'images')}a.jpg" for folder in folders]
    photos_in(tmp_path, photos)
    for folder in folders:
        part = tmp_path / above / folder
        if kind == "sidecar":
            write(part / "a.txt", folder)
        elif kind != "root":
            write(
                part / kind.replace("images", "labels.jsonl"),
                {"file_name": "a.jpg", "text": folder},
            )
    if kind == "root":
        write(
            tmp_path / "metadata.csv",
            table([("file_name", "text"), *zip(photos, folders, strict=True)]),
        )
    data = load_data(tmp_path)
    assert {e.captions[0]: e.split for e in data} == folders
    assert sorted(e.path for e in data) == sorted(tmp_path / photo for photo in photos)

"""A column is taken only if no other could be meant."""

import json
import logging
import random
import re
import shlex

import pytest

from cosa_keras import CosaError, load_data
from cosa_keras.annotations.loading import load
from cosa_keras.features.screening import screen

from commands import cosa, mistake
from formats import captions_of, photos_in, table, workbook, write

EXPECTED = {"a.jpg": ("A dog runs.",), "b.jpg": ("A cat sleeps.",)}


def two_rows(folder, text, name="c.csv"):
    photos_in(folder, EXPECTED)
    return write(folder / name, text.replace("DOG", "A dog runs.").replace("CAT", "A cat sleeps."))


@pytest.mark.parametrize(
    "text",
    [
        "id,captioning,caption\n2,a.jpg,DOG\n1,b.jpg,CAT",
        "image,prompt,answer\na.jpg,Say what you see.,DOG\nb.jpg,Say what you see.,CAT",
        "image,prefix,suffix\na.jpg,say,DOG\nb.jpg,say,CAT",
        "Bild,Satz,Jahr\na.jpg,DOG,1999\nb.jpg,CAT,2001",
        "Bild;Satz\na;DOG\nb;CAT",
        "image,caption,comments\na.jpg,DOG,blurry - retake\nb.jpg,CAT,ok",
        "image,comments,text\na.jpg,3,DOG\nb.jpg,0,CAT",
        "image,thumbnail,caption\na,b.jpg,DOG\nb,a.jpg,CAT",
        "path,file_name,text\na.jpg,a.jpg,DOG\nb.jpg,b.jpg,CAT",
        "image,file_name,text\n,a.jpg,DOG\n,b.jpg,CAT",
        "image,caption\na.jpg#0,DOG\nb.jpg#0,CAT",
        '"image","caption"\n"1","a.jpg","DOG"\n"2","b.jpg","CAT"',
        "Photos,Captions\nimage,caption\na.jpg,DOG\nb.jpg,CAT",
        "a.jpg,DOG\nimage,caption\nb.jpg,CAT",
        "a.jpg,0,DOG\nb.jpg,0,CAT",
        "DOG\ta.jpg\nCAT\tb.jpg",
        "a\tDOG\nb\tCAT",
        "a,DOG\nb.jpg,CAT",
        "sep=,\nOur album,\na.jpg,DOG\nb.jpg,CAT",
        "a.jpg DOG\nb.jpg CAT",
        "a.jpg: DOG\nb.jpg: CAT",
        "Nr.;Bild;Satz\n1;a.jpg;DOG\n2;b.jpg;CAT",
        "Bild;Beschreibung des Bildes\na;DOG\nb;CAT",
        "Name of the photo,What is in it?\na.jpg,DOG\nb.jpg,CAT",
        "Timestamp,Which one?,Say what you see\n1/2/2024,a.jpg,DOG\n1/3/2024,b.jpg,CAT",
        "| image | caption |\n|:---|---|\n| a.jpg | DOG |\n| b.jpg | CAT |",
        "Photo,Caption\na.jpg (https://example.org/1),DOG\nb.jpg (https://example.org/2),CAT",
    ],
)
def test_a_table_with_one_reading_is_read(tmp_path, text):
    assert captions_of(load_data(two_rows(tmp_path, text))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("File,Title,Comments\na.jpg,DOG,blurry - retake\nb.jpg,CAT,ok", "--caption-column Title"),
        (
            "image,prompt,answer\na.jpg,What is it?,DOG\nb.jpg,Say more.,CAT",
            "--caption-column answer",
        ),
        (
            "image,text,reply\na.jpg,Describe it.,DOG\nb.jpg,Describe it.,CAT",
            "--caption-column reply",
        ),
        ("image,caption,title\na.jpg,,DOG\nb.jpg,,CAT", "--caption-column title"),
        ("image,notes\na.jpg,DOG\nb.jpg,CAT", "--caption-column notes"),
        ("image,caption,\na.jpg,DOG,Out of focus.\nb.jpg,CAT,", "--caption-column caption"),
        ("a.jpg\tOut of focus.\tDOG\nb.jpg\tToo dark.\tCAT", "--caption-column 3"),
        ("file,original,text\nb.jpg,a.jpg,DOG\na.jpg,b.jpg,CAT", "--image-column original"),
        ("id,pic_ref,text\n2,a,DOG\n1,b,CAT", "--image-column pic_ref"),
        ("image,text,is_valid\na.jpg,DOG,yes\nb.jpg,CAT,no", "--split-column none"),
        ("image,text,split\na.jpg,DOG,1\nb.jpg,CAT,2", "--split-column none"),
        ("image,text,set,fold\na.jpg,DOG,train,val\nb.jpg,CAT,val,train", "--split-column set"),
    ],
)
def test_a_table_with_two_readings_asks_and_the_flag_works(tmp_path, text, flag):
    file = two_rows(tmp_path, text)
    message = mistake("check", file)
    assert all(word in message for word in flag.split())
    listed = cosa("check", file, "--list", *flag.split()).stdout
    assert listed == "a.jpg\tA dog runs.\nb.jpg\tA cat sleeps.\n"


@pytest.mark.parametrize("first", ["cover,Is it a dog?", "cover,Dog says no.", "My old photo,17"])
def test_a_first_row_that_is_a_little_like_a_header_is_kept(tmp_path, first):
    second = "A cat sleeps,18" if first.endswith("17") else "back,A cat sleeps"
    file = write(tmp_path / "c.csv", f"{first}\n{second}")
    assert len(load_data(file, delimiter=",").captions) == 2


@pytest.mark.parametrize(
    ("column", "who", "what", "speakers"),
    [
        ("conversations", "from", "value", ("human", "gpt")),
        ("messages", "role", "content", ("user", "assistant")),
    ],
)
def test_a_conversation_gives_its_one_reply_once_it_is_named(tmp_path, column, who, what, speakers):
    rows = [
        {
            "image": name,
            column: [{who: speakers[0], what: "Say more."}, {who: speakers[1], what: x}],
        }
        for name, (x,) in EXPECTED.items()
    ]
    file = write(tmp_path / "c.json", rows)
    assert "--caption-column" in mistake("check", file)
    assert captions_of(load_data(file, caption_columns=column)) == EXPECTED
    rows[1][column] *= 2
    assert "one reply" in mistake("check", write(file, rows), "--caption-column", column)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("c.json", [{"data": {"image": "a.jpg"}, "annotations": [], "drafts": []}], "JSON-MIN"),
        ("c.xml", '<?xml version="1.0"?>\n<annotations/>', "COCO JSON"),
    ],
)
def test_an_export_that_no_flag_can_read_names_one_that_is_read(tmp_path, name, content, advice):
    assert advice in mistake("check", write(tmp_path / name, content))


@pytest.mark.parametrize("header", ["image,caption,image,caption", "Photo 1,Text 1,Photo 2,Text 2"])
def test_tables_side_by_side_do_not_share_their_captions(tmp_path, header):
    file = two_rows(tmp_path, f"{header}\na.jpg,DOG,b.jpg,CAT")
    assert "--caption-column" in mistake("check", file, "--image-column", "1")
    assert load_data(file, image_column="1", caption_columns="2").captions == ["A dog runs."]


def test_a_prompt_alone_is_never_the_caption(tmp_path):
    file = two_rows(tmp_path, "image,prompt\na.jpg,Say what you see.\nb.jpg,Say what you see.")
    assert "--caption-column" in mistake("check", file)


def test_one_caption_for_all_photos_is_a_problem(tmp_path):
    file = two_rows(tmp_path, "image,caption\na.jpg,DOG\nb.jpg,DOG")
    assert json.loads(cosa("check", file, "--json").stdout)["counts"] == {"same_caption": 1}


def test_a_second_caption_column_is_named_with_the_flags_that_read_it(tmp_path):
    file = two_rows(tmp_path, "image,caption,second caption\na.jpg,DOG,A hound.\nb.jpg,CAT,A pet.")
    (problem,) = load(file).problems
    flags = shlex.split(problem.message[problem.message.index("--") :])
    assert cosa("check", file, "--list", *flags).stdout.splitlines()[:2] == [
        "a.jpg\tA dog runs.",
        "a.jpg\tA hound.",
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("image,caption,set\na.jpg,DOG,test\nb.jpg,CAT,train", {}),
        ("Teil,image,caption\nTest,a.jpg,DOG\nTrain,b.jpg,CAT", {}),
        ("image,caption\na.jpg,DOG,test\nb.jpg,CAT,train", {}),
        ("a.jpg,DOG,test\nb.jpg,CAT,train", {}),
        ("a.jpg,DOG,eval\nb.jpg,CAT,train", {}),
        ("image,text,is_test\na.jpg,DOG,True\nb.jpg,CAT,False", {"split_column": "is_test"}),
    ],
)
def test_the_users_splits_are_kept_under_any_name(tmp_path, text, options):
    data = load_data(two_rows(tmp_path, text), **options)
    assert (captions_of(data), [e.split for e in data]) == (EXPECTED, ["test", "train"])


def test_unquoted_commas_before_a_split_stay_in_the_caption(tmp_path):
    data = load_data(write(tmp_path / "c.csv", "a.jpg,A dog, wet, runs,test\nb.jpg,A cat,train"))
    assert [(*e.captions, e.split) for e in data] == [
        ("A dog, wet, runs", "test"),
        ("A cat", "train"),
    ]


def test_a_label_that_is_train_is_no_split(tmp_path):
    text = "image,caption,vehicle\na.jpg,DOG,train\nb.jpg,CAT,bus"
    assert load(two_rows(tmp_path, text)).columns[0].left == ["vehicle"]


def test_check_train_and_load_data_say_what_they_took_and_left(tmp_path, caplog, monkeypatch):
    file = two_rows(tmp_path, "id,pic,Title,set,year\n1,a.jpg,DOG,train,1999\n2,b.jpg,CAT,val,2001")
    (taken,) = json.loads(cosa("check", file, "--json").stdout)["columns"]
    expected = {"image": "pic", "captions": ["Title"], "split": "set", "left": ["id", "year"]}
    assert expected.items() <= taken.items()
    said = re.compile("'pic'.*'Title'.*'set'.*Left: 'id', 'year'")
    assert said.search(cosa("check", file).stdout)
    monkeypatch.setattr(logging.getLogger("cosa_keras"), "propagate", True)
    with caplog.at_level(logging.INFO, "cosa_keras"):
        load_data(file)
        screen(load(file), None, None, None, False).report()
    assert len(said.findall(caplog.text)) == 2


NOUNS = ["dog", "cat", "hen", "bus", "boat", "child", "horse", "tree"]
PHOTO_NAMES = ["image", "file_name", "File", "Photo", "img_path", "captioning", "Bild"]
CAPTION_NAMES = ["caption", "Text", "description", "comment", "caption_en", "answer", "Satz"]
# Each gives a column's cell in row `n`.
HARMLESS = {
    "id": lambda n: 50 - n,
    "task": lambda n: n + 3,
    "width": lambda n: 640 + n,
    "comment_number": lambda n: n % 5,
    "caption_id": lambda n: 900 + n,
    "date": lambda n: f"2024-03-{n + 1:02d}",
    "photographer": lambda n: ["Ann Lee", "Jo van der Berg"][n % 2],
    "license": lambda n: ["CC BY 4.0", "all rights are reserved"][n % 2],
    "label": lambda n: ["train", "bus", "boat"][n % 3],
    "approved": lambda n: ["yes", "no"][n % 2],
    "url": lambda n: f"https://example.org/{n}/view.jpg",
    "instruction": lambda n: "Describe this photo in one sentence.",
    "prompt": lambda n: "Say what you see.",
    "blank": lambda n: "",
}
RIVALS = {
    "title": lambda n: f"Holiday snap number {NOUNS[n % 8]}",
    "Comments": lambda n: ["blurry - retake", "ok", "crop the left side"][n % 3],
    "notes": lambda n: ["ask Jo about this one", "too dark"][n % 2],
    "question": lambda n: f"Is there a {NOUNS[n % 8]}?",
    "original": lambda n: f"{n + 2}.jpg",
    "name": lambda n: n + 2,
    "image_id": lambda n: n + 2,
}
WRITERS = {
    **{
        suffix: lambda file, rows, mark=mark: write(file, table(rows, delimiter=mark))
        for suffix, mark in ((".csv", ","), (".tsv", "\t"), (".txt", ";"))
    },
    ".jsonl": lambda file, rows: write(
        file, "\n".join(json.dumps(dict(zip(rows[0], x, strict=True))) for x in rows[1:])
    ),
    ".json": lambda file, rows: write(file, [dict(zip(rows[0], x, strict=True)) for x in rows[1:]]),
    ".xlsx": lambda file, rows: workbook(file, Sheet=rows),
}


@pytest.mark.parametrize("rounds", [60, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize("suffix", WRITERS)
def test_random_tables_with_extra_columns_are_never_misread(tmp_path, suffix, rounds):
    chance, asked = random.Random(suffix), 0
    photos_in(tmp_path, [f"{n}.jpg" for n in range(60)])  # So that any number finds a photo.
    for _ in range(rounds):
        photos = chance.choices(range(20), k=chance.randint(4, 12))
        photos[:2] = 30, 31
        texts = [f"A {a}{chance.choice([',', ''])} near a {b}." for a in NOUNS for b in NOUNS]
        texts = chance.sample(texts, len(photos))
        image, caption = chance.choice(PHOTO_NAMES), chance.choice(CAPTION_NAMES)
        splits = {n: chance.choice(["train", "val", "test"]) for n in photos} | {30: "test"}
        columns = {image: [f"{n}.jpg" for n in photos], caption: texts}
        if split := chance.choice([None, "split", "set", "Teil"]):
            columns[split] = [splits[n] for n in photos]
        rivals = chance.sample(list(RIVALS), chance.choice([0, 0, 1, 3]))
        for name in chance.sample(list(HARMLESS), chance.randint(0, 6)) + rivals:
            columns[name] = list(map((HARMLESS | RIVALS)[name], range(len(photos))))
        header = chance.sample(list(columns), len(columns))
        file = WRITERS[suffix](
            tmp_path / f"c{suffix}", [header, *zip(*map(columns.get, header), strict=True)]
        )
        options, answers = (
            {},
            {"image": ("image_column", image), "caption": ("caption_columns", caption)},
        )
        while True:
            try:
                data = load_data(file, **options)
                break
            except CosaError as error:
                message = str(error)
            assert rivals, (header, message)
            key, value = answers.pop(re.search(r"--(\w+)-column", message)[1])
            options[key], asked = value, asked + 1
        found = sorted((e.path.name, text) for e in data for text in e.captions)
        assert found == sorted(zip(columns[image], texts, strict=True)), header
        assert not split or all(e.split == splits[int(e.path.stem)] for e in data), header
    assert 0 < asked < rounds

"""The files of `--text`."""

import json
from pathlib import Path

import pytest

from cosa_keras import CosaError
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.sentences import read_sentences

DOG, CAT = "A dog runs, fast.", 'A cat on a "mat".'


def read(folder, name, content, data=(), **options):
    (file := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sentences([file], Dataset(tuple(data)), **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{DOG}\n{CAT}"),
        ("a.TXT", f"\ufeff{DOG}\r\n\r\n  {CAT} \r\n"),
        ("a", f"caption\n{DOG}\n{CAT}\n"),
        ("a.txt", f"<start> {DOG} <end>\n<start> {CAT} <end>\n"),
        ("a.csv", f'Text\n"{DOG}"\n"A cat on a ""mat""."\n'),
        ("a.csv", f"caption\n{DOG}\n{CAT}\n"),
        ("a.csv", f'caption,\n"{DOG}",\n,\n{CAT},\n'),
        ("a.tsv", f"cocoid\tcaption\n7\t{DOG}\n8\t{CAT}\n"),
        ("a.txt", f"id\tcaption\n7\t{DOG}\n8\t{CAT}\n"),
        ("a.txt", f"a.jpg#0\t{DOG}\nb.jpg#0\t{CAT}\n"),
        ("a.txt", f"a.jpg {DOG}\nb.jpg {CAT}\n"),
        ("a.txt", f"391895\t{DOG}\n522418\t{CAT}\n"),
        ("a.txt", f"1000268201_693b08cb0e {DOG}\n1001773457_577c3a7d70 {CAT}\n"),
        ("a.txt", f"1. {DOG}\n2. {CAT}\n"),
        ("a.csv", f',caption\n0,"{DOG}"\n1,{CAT}\n'),
        ("a.tsv", f"\tAlt text\n0\t{DOG}\n1\t{CAT}\n"),
        ("a.txt", f"caption\tsplit\n{DOG}\ttrain\nA fox\ttest\n{CAT}\ttrain\n"),
        ("a.csv", f"sep=;\ncaption;source\n{DOG};web\n{CAT};book\n"),
        ("a.csv", f"My captions\nExported today\n\ncaption\n{DOG}\n{CAT}\n"),
        ("a.tsv", f"Captions\t\nText\tSource\n{DOG}\tweb\n{CAT}\tbook\n"),
        ("a.tsv", f"Captions\nimage\tcaption\na.jpg\t{DOG}\nb.jpg\t{CAT}\n"),
        ("a.csv", f"```csv\ncaption\n{DOG}\n{CAT}\n```\n"),
        ("a.txt", f"{DOG}\n-----\n{CAT}\n* * *\n"),
        ("a.json", json.dumps({"a.jpg": DOG, "b.jpg": CAT})),
    ],
)
def test_each_way_of_saving_gives_the_same_sentences(tmp_path, name, content):
    assert read(tmp_path, name, content) == [(CAT,), (DOG,)]


def test_a_sentence_that_begins_with_a_number_keeps_it(tmp_path):
    assert read(tmp_path, "a.txt", "2 dogs run\n3 cats, asleep") == [
        ("2 dogs run",),
        ("3 cats, asleep",),
    ]


def test_a_caption_like_a_heading_does_not_make_titles_of_the_rows_above(tmp_path):
    assert read(tmp_path, "a.csv", "a.jpg,A hen\nb.jpg,Text") == [("A hen",), ("Text",)]
    found = read(tmp_path, "a.csv", "sentence\nA hen\nText, a sign\nA fox")
    assert found == [("A fox",), ("A hen",), ("Text, a sign",)]


def test_a_column_of_any_name_can_be_asked_for(tmp_path):
    assert read(tmp_path, "a.csv", f"Satz\n{CAT}", caption_columns=["Satz"]) == [(CAT,)]


def test_one_photos_captions_stay_together_and_held_out_rows_stay_out(tmp_path):
    rows = "image,caption,split\na.jpg,A hen,train\nb.jpg,A fox,test\na.jpg,A bird,train\n"
    assert read(tmp_path, "a.csv", rows) == [("A bird", "A hen")]


def test_the_captions_of_held_out_photos_are_not_trained_on(tmp_path):
    data = [
        Example(n, f"photos/p{n}.jpg", Path(), captions, split)
        for n, (captions, split) in enumerate([((DOG, "A pup"), "val"), ((CAT,), "train")])
    ]
    assert read(tmp_path, "a.txt", f"a dog runs fast .\n{CAT}", data) == [(CAT,)]
    rows = "image,caption\nP0.JPG,A hound\nx.jpg,A pup\nx.jpg,A young dog\np1.jpg,A kitten\n"
    assert read(tmp_path, "a.csv", rows, data) == [("A kitten",)]
    with pytest.raises(CosaError, match="only the captions of validation"):
        read(tmp_path, "a.txt", DOG, data)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n \n", "no sentences"),
        ("a.txt", "Un caf\xe9".encode("cp1252"), "--encoding"),
        ("a.txt", "ok\n" + "a " * 6000, "line 2: the caption is over the limit"),
        ("a.jsonl", '{"text": "A hen"}\n{"text": "A fox"}', "a sentence a line"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(CosaError, match=f"(?s){name}.*{cause}"):
        read(tmp_path, name, content)

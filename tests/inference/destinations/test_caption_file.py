"""`cosa caption --out`: what is written, what reads it again, and what a stop leaves."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest

from cosa_keras import load_data

from albums import album, texts
from commands import cosa, json_lines, mistake, shell, snapshot
from formats import coco, table, write

pytestmark = pytest.mark.usefixtures("reader")

ODD = {
    "=1+1.jpg": "=1+1",
    "-a.jpg": "-5 degrees",
    "@b;=2+2;.jpg": "@home; =2+2",
    " c.jpg": "'=quoted",
    "007.jpg": "007",
    "cafe\u0301/d, e.jpg": 'a "Straße", 一只狗',
    "f.jpg": "3/4",
    "g.jpg": "1984",
    "h.jpg": "'tis a dog",
    "i.jpg": "+1",
}
THREE = {"a.jpg": "a red dog runs", "b.jpg": "a blue cat sits", "c.jpg": "a green hen flies"}


def rows(file):
    with open(file, encoding="utf-8-sig", newline="") as lines:
        return list(csv.reader(lines))


def check_read(file, count=10):
    """Each photo holds its own caption."""
    data = load_data(file)
    assert len({example.path for example in data}) == count
    assert [x.captions for x in data] == [(x.path.read_text(),) for x in data]


def test_the_csv_is_marked_as_utf8_and_no_cell_starts_a_formula():
    album(ODD)
    cosa("caption", "album", "--out", file := Path("album/captions.csv"))
    assert file.read_bytes().startswith(b"\xef\xbb\xbfimage,caption,confidence\r\n")
    assert not [cell for row in rows(file) for cell in row if cell.startswith(tuple("=+-@"))]
    assert ["g.jpg", "1984", "0.2500"] in rows(file)
    assert '"./@b;=2+2;.jpg"' in file.read_text()


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("place", ["c", "album/c", "far/away/c", "link/c", "link/../c", "linked"])
def test_training_finds_each_photo_and_its_text_wherever_the_file_is(place, suffix, monkeypatch):
    album(ODD)
    Path("deep/down").mkdir(parents=True)
    os.symlink("deep/down", "link")
    os.symlink(f"deep/c{suffix}", f"linked{suffix}")
    cosa("caption", "album", "--out", place + suffix)
    monkeypatch.chdir("deep")
    check_read(f"../{place}{suffix}")


def test_an_album_moves_with_its_file_and_a_folder_of_namesakes_does_not_mislead():
    album(THREE)
    cosa("caption", "album", "--out", "album/c.csv")
    check_read(shutil.move("album", "moved") + "/c.csv", 3)
    album(dict.fromkeys(THREE, "another photo"), "moved/images")
    cosa("caption", *Path("moved").glob("*.jpg"), "--out", "moved/c.csv")
    check_read("moved/c.csv", 3)


@pytest.mark.parametrize("delimiter", ",;")
def test_a_corrected_csv_is_read_and_never_written_over(reader, delimiter):
    album(ODD)
    cosa(*(command := ("caption", "album", "--out", "c.csv")))
    saved = [[x, y.replace("1984", "A year, in red."), z[:4]] for x, y, z in rows("c.csv")[1:]]
    saved = [[x, y, z.replace(".", ",") if delimiter == ";" else z] for x, y, z in saved]
    write(Path("c.csv"), table([rows("c.csv")[0], *reversed(saved)], delimiter=delimiter))
    album({"g.jpg": "A year, in red."})
    check_read("c.csv")
    before = snapshot(Path())
    assert "has been changed" in mistake(*command)
    assert "has been changed" in mistake(*command, "--sidecar", "txt", "--overwrite")
    assert "never for --out" in mistake(*command, "--overwrite")
    assert (snapshot(Path()), reader.loads) == (before, 1)


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("kind", ["xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"])
def test_it_is_read_after_libreoffice_has_saved_it(kind, tmp_path):
    album(ODD)
    cosa("caption", "album", "--out", "album/c.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    # Split at commas, semicolons and tabs, find dates, and compute formulas.
    opening = "--infilter=CSV:44/59/9,34,76,1,,1033,false,true,false,false,false,0,true"
    shell("soffice", profile, "--headless", opening, "--convert-to", kind, "album/c.csv")
    (saved,) = Path().glob("c.*")
    check_read(shutil.move(saved, f"album/saved{saved.suffix}"))


@pytest.mark.parametrize("folder", ["", "images/", "/elsewhere/images/"])
def test_score_takes_the_coco_file_however_the_references_name_the_folder(folder):
    photos = {"a.jpg": THREE["a.jpg"], "2024/b.jpg": THREE["b.jpg"]}
    album(photos, "album/images")
    cosa("caption", "album", "--n-best", 2, "--out", "r.json")
    results = json.loads(Path("r.json").read_text())
    assert {entry["image_id"]: entry["caption"] for entry in results} == photos
    write(Path("refs.json"), coco({folder + name: [text] for name, text in photos.items()}))
    scores = json.loads(cosa("score", "r.json", "refs.json", "--json").stdout)
    assert scores["BLEU-4"] == pytest.approx(100)


def test_score_does_not_choose_between_namesakes():
    write(Path("r.json"), [{"image_id": "a.jpg", "caption": "a dog"}])
    write(Path("refs.json"), coco({"one/a.jpg": ["a dog"], "two/a.jpg": ["a cat"]}))
    assert "one/a.jpg, two/a.jpg" in mistake("score", "r.json", "refs.json")


def test_json_lines_have_the_numbers_and_leave_out_what_failed():
    album({"a.jpg": "a dog", "b.jpg": "", os.fsdecode(b"\xff.jpg"): "a cat"})
    message = mistake("caption", "album", "--out", "c.JSONL")
    assert "b.jpg: empty file" in message
    assert "needs a path that is UTF-8" in message
    numbers = {"log_prob": -1.5, "finished": True, "confidence": 0.25}
    expected = {"image": "album/a.jpg", "caption": "a dog", **numbers}
    assert json_lines(Path("c.JSONL").read_text()) == [expected]


def test_an_unknown_suffix_is_refused_and_no_captions_make_no_file(reader):
    album({"a.jpg": ""})
    assert ".csv, .jsonl, .json" in mistake("caption", "album", "--out", "c.xlsx")
    assert not reader.loads
    assert "empty file" in mistake("caption", "album", "--out", "c.csv")
    assert os.listdir() == ["album"]


def test_a_stopped_job_leaves_its_captions_and_goes_on_from_them(reader):
    album(THREE)
    command = ("caption", "album", "--out", "c.csv")
    for count, name in enumerate(["b.jpg", "c.jpg"], 1):
        reader.stop_at(name)
        assert "same command goes on" in cosa(*command, status=130).stderr
        check_read("c.csv", count)
        (journal,) = Path(".cosa").glob("*.journal")
        journal.write_text(journal.read_text() + '\n{"cut by a ki')
    assert "1 captioned, 2 had" in cosa(*command).stderr
    assert (reader.seen, journal.exists()) == (list(THREE), False)
    check_read("c.csv", 3)


@pytest.mark.parametrize("change", ["flag", "model", "photo"])
def test_a_stop_keeps_a_whole_file_and_a_change_starts_anew(reader, change):
    album(THREE)
    (model := Path("model.keras")).write_text("One")
    cosa(*(command := ["caption", "album", "--out", "c.csv", "--model", model]))
    reader.stop_at("b.jpg")
    cosa(*command, status=130)
    check_read("c.csv", 3)
    model.write_text("Two" if change == "model" else "One")
    if change == "photo":
        album({"a.jpg": "a new photo"})
    assert "3 captioned" in cosa(*command, *["--beam", 2] * (change == "flag")).stderr


def test_a_file_that_appears_during_the_job_stays_and_costs_no_work(reader):
    album(THREE)
    reader.before = lambda _: Path("c.csv").write_text("Mine")
    assert "move it away" in mistake("caption", "album", "--out", "c.csv")
    assert Path("c.csv").rename("mine").read_text() == "Mine"
    cosa("caption", "album", "--out", "c.csv")
    assert reader.loads == 1
    check_read("c.csv", 3)


def test_with_sidecars_the_file_has_the_skipped_photos_too(reader):
    album({**THREE, "b.txt": "Mine\n"})
    command = ("caption", "album", "--sidecar", "txt", "--out", "album/c.csv")
    reader.stop_at("c.jpg")
    cosa(*command, status=130)
    cosa(*command)
    assert rows("album/c.csv")[1:] == [
        ["a.jpg", THREE["a.jpg"], "0.2500"],
        ["b.jpg", "Mine", ""],
        ["c.jpg", THREE["c.jpg"], "0.2500"],
    ]
    assert (reader.seen, len(texts())) == (["a.jpg", "c.jpg"], 3)


def test_no_formula_follows_a_semicolon():
    album({"a.jpg": "a dog;=2+2;' @x"})
    cosa("caption", "album", "--out", file := Path("album/captions.csv"))
    assert rows(file)[1][1] == "a dog;'=2+2;'' @x"
    check_read(file, count=1)


@pytest.mark.parametrize("kind", ["txt", "xmp"])
def test_a_second_run_beside_sidecars_and_over_a_glob_keeps_every_row_and_number(kind, reader):
    album(THREE)
    flags = ("--sidecar", kind, "--n-best", 2, "--out", file := Path("album/captions.csv"))
    cosa("caption", *sorted(Path("album").glob("[a-z]*")), *flags)
    first = rows(file)
    cosa("caption", *sorted(Path("album").glob("[a-z]*")), *flags)
    assert (rows(file), len(first), reader.seen) == (first, 7, list(THREE))


def test_a_workbook_beside_the_models_csv_is_not_passed_over():
    album(THREE)
    cosa("caption", "album", "--out", "album/captions.csv")
    Path("album/captions.xlsx").touch()
    assert "several annotation files" in mistake("check", "album")

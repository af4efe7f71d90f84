"""Excel workbooks, and Parquet as the Hugging Face hub has it."""

import json
import random
import sys
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from cosa_keras import CosaError, limits, load_data

from commands import cosa, mistake
from formats import captions_of, photos_in, png, workbook, write

ROWS = [("image", "caption"), ("a.jpg", "A dog, running"), ("b.jpg", 1984)]
EXPECTED = {"a.jpg": ("A dog, running",), "b.jpg": ("1984",)}


def test_a_workbook_is_found_and_read_past_titles_notes_and_its_lock_file(tmp_path):
    rows = [("Our album",), (), *((None, *row) for row in ROWS)]
    workbook(tmp_path / "album.xlsx", Notes=[("Ask Ann",)], Photos=rows, Empty=[])
    write(tmp_path / "~$album.xlsx")
    data = load_data(tmp_path)
    assert captions_of(data) == EXPECTED
    assert data.examples[0].where.endswith("sheet 'Photos', row 4")


def test_a_table_goes_before_the_workbook_of_its_name_and_no_other(tmp_path):
    workbook(tmp_path / "album.xlsx", Sheet=ROWS)
    file = write(tmp_path / "album.csv", "image,text\na.jpg,A hen")
    assert load_data(tmp_path).captions == ["A hen"]
    file.rename(tmp_path / "other.csv")
    assert "several annotation files" in mistake("check", tmp_path)


def test_a_number_is_read_as_the_sheet_shows_it(tmp_path):
    photos_in(tmp_path, ["7.jpg", "007.jpg"])
    book = openpyxl.load_workbook(workbook(tmp_path / "c.xlsx", S=[("id", "text"), (7, "A dog")]))
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "c.xlsx")
    assert [e.name for e in load_data(tmp_path)] == ["007.jpg"]


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    rows = [
        ("split", "image", "caption"),
        (None, None, "(one sentence)"),
        ("test", "a.jpg", "A dog"),
        (None, None, "A hound"),
        (None, "b.jpg", None),
        (),
        (None, "c.jpg", "A hen"),
        (None, None, "A stray remark"),
    ]
    book = openpyxl.load_workbook(file := workbook(tmp_path / "c.xlsx", Sheet=rows))
    for cells in ("A1:A2", "B1:B2", "A3:A6", "B3:B4", "C4:C6"):
        book.active.merge_cells(cells)
    book.save(file)
    assert [(e.name, e.split, *e.captions) for e in load_data(file)] == [
        ("a.jpg", "test", "A dog", "A hound"),
        ("b.jpg", "test", "A hound"),
        ("c.jpg", "train", "A hen"),
    ]


def test_a_formula_that_was_never_worked_out_is_named_as_the_cause(tmp_path):
    file = workbook(photos_in(tmp_path, EXPECTED) / "c.xlsx", Sheet=[*ROWS, ("a.jpg", "=B2")])
    assert "B4's have no saved value" in cosa("check", file).stdout


def test_several_sheets_ask_unless_they_are_splits(tmp_path):
    file = workbook(photos_in(tmp_path, EXPECTED) / "c.xlsx", Old=ROWS[:2], New=ROWS)
    assert "('Old', 'New'). Name the right one with --sheet" in mistake("check", file)
    assert "b.jpg\t1984" in cosa("check", file, "--sheet", "New", "--list").stdout
    workbook(file, Test=ROWS[:2], Train=ROWS[::2])
    assert [(e.name, e.split) for e in load_data(file)] == [("a.jpg", "test"), ("b.jpg", "train")]


@pytest.mark.parametrize("suffix", [".xls", ".ods", ".numbers"])
def test_other_spreadsheets_are_refused_for_what_they_are(tmp_path, suffix):
    file = tmp_path / f"captions{suffix}"
    file.write_bytes(b"\xd0\xcf\x11\xe0")
    for data in (file, tmp_path):
        assert f"a {suffix} spreadsheet can't be read. Save it as .xlsx" in mistake("check", data)


def test_a_small_workbook_that_inflates_is_refused(tmp_path):
    file = workbook(tmp_path / "c.xlsx", Sheet=ROWS)
    with (
        zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings2.xml", "w") as part,
    ):
        part.writelines([bytes(2**20)] * 257)
    assert "over the limit of 256 MiB" in mistake("check", file)


def test_empty_cells_of_a_workbook_count_toward_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PACKED_TABLE_CELLS", 10_000)
    file = workbook(tmp_path / "c.xlsx", Sheet=[*ROWS, *[{"ZZ": " "}] * 20])
    assert "over the limit of" in mistake("check", file)


def shard(path, rows, **options):
    """Rows of a photo's number, its name and its captions, as the `datasets` library saves them."""
    entries = [
        {"image": {"bytes": png(n), "path": name}, "text": text, "embedding": [0.5, n]}
        for n, name, text in rows
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(entries), path, row_group_size=2, **options
    )
    return path


@pytest.fixture(params=["{}.png", "image.png", None], ids=["named", "one name", "no name"])
def hub(tmp_path, request):
    parts = {"train-00000-of-00002": (0, 1, 2), "train-00001-of-00002": (3,)}
    parts |= {"validation-00000-of-00001-0123456789abcdef": (4,), "test-00000-of-00001": (5, 6)}
    for stem, numbers in parts.items():
        rows = [
            (n, request.param and request.param.format(n), [f"photo {n} is here"]) for n in numbers
        ]
        shard(tmp_path / "hub" / "data" / f"{stem}.parquet", rows)
    return tmp_path / "hub"


def test_shards_give_their_splits_and_photos_and_nothing_is_written_beside_them(hub, tmp_path):
    before = sorted(hub.rglob("*"))
    data = load_data(hub, cache=tmp_path / "cache")
    splits = ["train"] * 4 + ["val", "test", "test"]
    assert sorted((e.captions, e.split, e.path.read_bytes()) for e in data) == [
        ((f"photo {n} is here",), split, png(n)) for n, split in enumerate(splits)
    ]
    data.examples[0].path.write_bytes(b"cut short")
    found = json.loads(cosa("check", hub, "--json", "--cache", tmp_path / "cache").stdout)
    assert (found["problems"], found["columns"][0]["left"]) == ([], ["embedding"])
    assert sorted(hub.rglob("*")) == before
    assert all(e.path.is_relative_to(tmp_path / "cache") for e in data)


def test_score_knows_the_same_ids_and_unpacks_nothing(hub, tmp_path, monkeypatch):
    said = [{"image_id": e.id, "caption": e.captions[0]} for e in load_data(hub).split("test")]
    monkeypatch.setenv("COSA_CACHE", str(tmp_path / "cache"))
    scores = json.loads(cosa("score", write(tmp_path / "r.json", said), hub, "--json").stdout)
    assert scores["ROUGE-L"] == 100
    assert not (tmp_path / "cache").exists()


def test_train_alone_is_split_by_photo_whatever_the_order_of_rows(tmp_path):
    rows = [(n % 40, None, f"caption {n}") for n in range(80)]
    first, second = (
        {e.id: (e.split, set(e.captions)) for e in load_data(shard(tmp_path / "train.parquet", x))}
        for x in (rows, rows[::-1])
    )
    assert (len(first), first) == (40, second)
    assert len({split for split, _ in first.values()}) > 1


def test_parquet_may_name_photos_that_lie_beside_it(tmp_path):
    rows = pyarrow.table({"file_name": list(EXPECTED), "text": list(EXPECTED.values())})
    pyarrow.parquet.write_table(rows, photos_in(tmp_path, EXPECTED) / "metadata.parquet")
    assert captions_of(load_data(tmp_path)) == EXPECTED


def test_a_missing_shard_is_reported_and_two_data_sets_are_not_mixed(tmp_path):
    shard(tmp_path / "en" / "train-00000-of-00002.parquet", [(0, "a.png", "A dog")])
    assert "1 of its 2 shards" in cosa("check", tmp_path).stdout
    shard(tmp_path / "de" / "train-00000-of-00001.parquet", [(0, "a.png", "Ein Hund")])
    assert "several folders" in mistake("check", tmp_path)
    assert load_data(tmp_path / "de").captions == ["Ein Hund"]


def test_without_pyarrow_the_message_names_the_extra(tmp_path, monkeypatch):
    file = shard(tmp_path / "c.parquet", [(0, "a.png", "A dog")])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "extra `parquet`" in mistake("check", file)


@pytest.mark.parametrize("limit", ["PACKED_TABLE_BYTES", "PACKED_TABLE_CELLS", "PHOTO_BYTES"])
def test_a_small_parquet_file_that_inflates_is_refused(tmp_path, monkeypatch, limit):
    rows = pyarrow.table({"image": [bytes(10**6), *[b"x"] * 999], "text": ["dog " * 500] * 1000})
    pyarrow.parquet.write_table(rows, tmp_path / "c.parquet", compression="zstd")
    monkeypatch.setattr(limits, limit, 1000 if limit.endswith("CELLS") else 10**5)
    assert "over the limit of" in mistake("check", tmp_path, "--cache", tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("rounds", [60, pytest.param(2000, marks=pytest.mark.full)])
@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_damaged_files_give_a_result_or_a_message(tmp_path, suffix, rounds):
    file, chance, outcomes = tmp_path / f"c{suffix}", random.Random(0), set()
    whole = workbook(file, S=ROWS) if suffix == ".xlsx" else shard(file, [(0, "a", "A dog")] * 3)
    content = whole.read_bytes()
    # pyarrow aborts the process on some changes to a footer, so that is only cut short.
    footer = 8 + int.from_bytes(content[-8:-4], "little") if suffix == ".parquet" else 0
    for _ in range(rounds):
        at = chance.randrange(len(content))
        rest = chance.randbytes(1) + content[at + 1 :] if at < len(content) - footer else b""
        file.write_bytes(content[:at] + rest)
        try:
            outcomes.add(bool(load_data(file)))
        except CosaError:
            outcomes.add(False)
    assert outcomes == {True, False}

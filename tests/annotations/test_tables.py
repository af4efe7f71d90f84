"""CSV and TSV as people save and type them."""

import pytest

from cosa_keras import CosaError, load_data
from cosa_keras.annotations.loading import load

from formats import captions_of, table, write

EXPECTED = {"a.jpg": ("A dog, running", 'The "big" one'), "b.jpg": ("Two lines",)}
ROWS = [("a.jpg", "A dog, running"), ("a.jpg", 'The "big" one'), ("b.jpg", "Two\nlines")]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above",
    [
        [("image", "caption")],
        [("Image", "Text")],
        [("file_name", " comment")],
        [("File Name", "Description", "", "")],
        [("My photos, 2024", ""), ("", ""), ("photo", "caption"), ()],
        [("sep=;",), ("image_id", "caption")],
        [],
    ],
)
def test_headers_titles_and_delimiters_change_nothing(tmp_path, delimiter, above):
    loaded = load(write(tmp_path / "c.csv", table([*above, *ROWS, ("", "")], delimiter=delimiter)))
    assert (captions_of(loaded.data), loaded.problems) == (EXPECTED, [])


@pytest.mark.parametrize(
    "text",
    [
        'image,caption\na.jpg,A dog, running\na.jpg,The "big" one\nb.jpg,Two lines,',
        'image, caption\na.jpg, "A dog, running"\n./a.jpg , The "big" one\nb.jpg,  Two  lines',
        'caption;id;image\nA dog, running;1;a.jpg\nThe "big" one;2;a.jpg\nTwo lines;3;b.jpg',
        'text;image;\nA dog, running;a.jpg;0\nThe "big" one;a.jpg;1\nTwo lines;b.jpg;2',
        'text,image\n"A dog, running" ,a.jpg\nThe "big" one,a.jpg\n"Two\nlines",b.jpg',
        "image;label;caption_en\na.jpg;x;['A dog, running', nan, 'The \"big\" one']\n"
        "b.jpg;y;Two lines",
        'image|text\na.jpg|A dog, running\nimage|text\na.jpg|The "big" one\nb.jpg|Two lines',
        "image;captions\na.jpg;['A dog, running' 'The \"big\" one']\nb.jpg;['Two\\nlines']",
    ],
)
def test_a_file_typed_by_hand_gives_the_same_captions(tmp_path, text):
    assert captions_of(load_data(write(tmp_path / "c.csv", text))) == EXPECTED


def test_quotes_that_are_not_csv_are_text(tmp_path):
    text = 'image\tcaption\na.jpg\t"Stop" it says\nb.jpg\t"Never closed\nc.jpg\tA cat'
    loaded = load(write(tmp_path / "c.tsv", text))
    assert loaded.data.captions == ['"Stop" it says', '"Never closed', "A cat"]
    assert [problem.where[-6:] for problem in loaded.problems] == ["line 3"]


def test_a_row_that_lost_a_separator_is_reported_with_its_line(tmp_path, caplog):
    text = 'image_name| comment_number| comment\n17.jpg| 3|"A\ncat"\n17.jpg| 4   A dog runs .\n'
    loaded = load(write(tmp_path / "results.csv", text))
    assert loaded.data.captions == ["A cat"]
    (problem,) = map(str, loaded.problems)
    assert "results.csv, line 4: left out a row that lacks a '|'" in problem


def test_a_split_column_is_honoured_and_a_blank_follows_its_photo(tmp_path):
    text = "image,caption,Split\na.jpg,x,Test\na.jpg,y,\nb.jpg,z,valid\nc.jpg,z,"
    found = [(e.name, len(e.captions), e.split) for e in load_data(write(tmp_path / "c.csv", text))]
    assert found == [("a.jpg", 2, "test"), ("b.jpg", 1, "val"), ("c.jpg", 1, "train")]


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (
            "Bild,Vorlage,Satz,Titel\na.jpg,b.jpg,A dog,My pet",
            "several .* image",
            {"image_column": "bild", "caption_columns": "Satz"},
        ),
        (
            "image,caption,text\na.jpg,A dog,x",
            "several .*--caption-column",
            {"caption_columns": ["caption"]},
        ),
        (
            "image,photo,text\na.jpg,b.jpg,A dog",
            "several .*--image-column",
            {"image_column": "image"},
        ),
        (
            "Image,Caption (English),Comments\na.jpg,A dog,blurry",
            "several .*--caption-column",
            {"caption_columns": ["Caption (English)"]},
        ),
        ("image:caption\na.jpg:A dog", "--delimiter", {"delimiter": ":"}),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path, text, message, options):
    file = write(tmp_path / "c.csv", text)
    with pytest.raises(CosaError, match=message):
        load_data(file)
    assert captions_of(load_data(file, **options)) == {"a.jpg": ("A dog",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("caption,image\nA dog, running,a.jpg", "line 2: the row has 3 cells.*double quotes"),
        ("image,caption_1,caption_2\na.jpg,A dog, running,A cat", "line 2: the row has 4 cells"),
        ('image,caption\na.jpg,"A dog\nb.jpg,A nail of 5"', "line 2: a quote opens here"),
        ('text\timage\n"Stop\ta.jpg\nA nail of 5"\tb.jpg', "line 2: a quote opens here"),
        ('image_id\ttext\n1\t"Stop\n2\tA nail of 5"', "line 2: a quote opens here"),
        ("image,caption\na.jpg,A dog runs.,A hound plays.", "line 2: the row has more sentences"),
        ("image,caption,split\na.jpg,A dog,tran", "line 2: There is no split 'tran'"),
        ("image,caption,author\na.jpg,A dog, running", "line 2: a caption seems to go on"),
        ("a.jpg, A dog, running\nb.jpg, A cat, sitting", "several columns"),
        ("a.jpg,0\nb.jpg,1", "no column .* caption"),
        ("image,comments\na.jpg,blurry\nb.jpg,ok", "no column .* caption"),
        ("image,prompt,label\na.jpg,Describe it.,dog\nb.jpg,What is it?,cat", "--caption-column"),
        ("id,ref,caption\n2,beach,A dog\n1,sofa,A cat", "several .* image"),
        ("image,caption\n", "lists no photos"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(CosaError, match=message):
        load_data(write(tmp_path / "c.csv", text))


def test_an_id_that_pandas_wrote_with_a_point_finds_its_photo(tmp_path):
    photo = write(tmp_path / "1.jpg")
    assert [e.path for e in load_data(write(tmp_path / "c.csv", "id,text\n1.0,A dog"))] == [photo]


def test_a_header_may_number_its_names(tmp_path):
    (tmp_path / "captions.csv").write_text("img1,text1\na.jpg,A dog runs.\nb.jpg,A cat sleeps.\n")
    found = [(example.name, example.captions) for example in load_data(tmp_path)]
    assert found == [("a.jpg", ("A dog runs.",)), ("b.jpg", ("A cat sleeps.",))]


@pytest.mark.parametrize("mark", "\t;|")
def test_a_comma_in_a_caption_before_the_photos_name_is_no_delimiter(tmp_path, mark):
    rows = ["Satz#Bild", "A dog, wet.#a.jpg", "A cat, dry.#b.jpg"]
    (tmp_path / "captions.txt").write_text("\n".join(rows).replace("#", mark))
    found = [(example.name, example.captions) for example in load_data(tmp_path)]
    assert found == [("a.jpg", ("A dog, wet.",)), ("b.jpg", ("A cat, dry.",))]

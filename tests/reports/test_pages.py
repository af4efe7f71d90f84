"""The HTML pages of `cosa explain`, `cosa evaluate --report` and `cosa compare --html`."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import ActionChains, Keys

from cosa_keras import save_explanation
from cosa_keras.inference.results import Explanation

from browser import chromium
from commands import cosa, mistake, python
from sheets import brightest_cell

MARKUP = '<img src=x onerror="document.title=1"> &amp; {{ 1 + 1 }}'
WORDS = ("</script>", MARKUP, "狗")


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def explanation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explanation")
    Image.new("RGB", (300, 200), "white").save(photo := folder / f"{MARKUP}.png")
    maps = np.eye(4)[[1, 2, 0]], np.eye(4)[[3, 2, 1]]
    odds = (0.5, 0, 0.034), ({MARKUP: 0.25, "": 0.0001}, {"cat": 0.999}, {}), (MARKUP,)
    shown = Explanation(str(photo), " ".join(WORDS), WORDS, *maps, np.zeros((4, 4)), 2, {}, *odds)
    save_explanation(shown, folder / "page.html")
    return folder / "page.html"


@pytest.fixture(scope="module")
def report(run, scenes, tmp_path_factory):
    """The page, the scores that were printed, and each image's own."""
    data = shutil.copytree(scenes, tmp_path_factory.mktemp("report") / "data")
    content = json.loads((data / "dataset.json").read_text())
    first = next(image for image in content["images"] if image["split"] == "test")
    (data / "images" / first["filename"]).rename(data / "images" / f"{MARKUP}.png")
    first |= {"filename": f"{MARKUP}.png", "sentences": [{"raw": f"</li>{MARKUP}"}]}
    (data / "dataset.json").write_text(json.dumps(content))
    page, each = data.parent / "report.html", data.parent / "each.json"
    flags = ("--out", data.parent / "results.json", "--per-image", each, "--json")
    printed = cosa("evaluate", run, "--data", data, "--report", page, *flags).stdout
    return page, json.loads(printed), json.loads(each.read_text())


@pytest.fixture
def comparing(tmp_path):
    """The command, on photos of one grey each. Each row has a reference and two captions."""
    rows = {
        "same.png": ("a cow eats hay", "a cow eats hay", "A cow eats hay."),
        "near.png": ("one red bus stops here", "one red bus stops here", "one red bus stops"),
        f"{MARKUP}.png": ("two dogs run fast", MARKUP, "two dogs run fast"),
        "wrong.png": ("birds fly", "fish", "whales"),
    }
    (tmp_path / "shots").mkdir()
    for number, name in enumerate(rows):
        Image.new("L", (60, 40), 60 * number).save(tmp_path / "shots" / name)
    images = [
        {"filename": name, "imgid": n, "sentences": row[:1]}
        for n, (name, row) in enumerate(rows.items())
    ]
    (tmp_path / "data.json").write_text(json.dumps({"images": images}))
    for column in (1, 2):
        said = [{"image_id": n, "caption": row[column]} for n, row in enumerate(rows.values())]
        (tmp_path / f"{column}.json").write_text(json.dumps(said))
    files = (tmp_path / name for name in ("1.json", "2.json"))
    return "compare", *files, "--data", tmp_path / "data.json", "--html", tmp_path / "both.html"


def greys(page):
    pictures = re.findall(r'base64,(.*?)"', page.read_text())
    return [round(np.mean(Image.open(io.BytesIO(base64.b64decode(x)))) / 60) for x in pictures]


def texts(browser, selector):
    return [element.text for element in browser.find_elements("css selector", selector)]


def test_the_pages_need_no_other_file_and_hold_no_markup_of_the_user(explanation, report):
    for page in (explanation, report[0]):
        source = page.read_text()
        assert set(re.findall(r'(?:src|href)="(.{5})', source)) == {"data:"}
        assert "<img src=x" not in source
        assert source.count("</script>") == 1


def test_a_report_of_many_photos_keeps_the_worst_and_the_best(
    run, scenes, report, tmp_path, monkeypatch
):
    monkeypatch.setattr("cosa_keras.reports.evaluation.MOST_PHOTOS", 4)
    data, flags = report[0].with_name("data"), ("--out", tmp_path / "results.json")
    cosa("evaluate", run, "--data", data, "--report", tmp_path / "few.html", *flags)
    source = (tmp_path / "few.html").read_text()
    scores = sorted(image["CIDEr-D"] for image in report[2])
    shown = re.findall(r'class="number" data-key="(.*?)"', source)[::3]
    assert list(map(float, shown)) == pytest.approx(scores[:2] + scores[-2:])
    assert "The 2 worst and the 2 best of 6 photos" in source
    assert ".html file" in mistake("evaluate", run, "--data", scenes, "--report", tmp_path)


def test_the_largest_differences_come_first_with_no_tensorflow(comparing, tmp_path):
    code = """
import sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from cosa_keras.cli.main import main
main(sys.argv[1:])
"""
    printed = python(code, *comparing, "--images", tmp_path / "shots")
    assert printed == cosa(*comparing[:-2]).stdout
    assert greys(comparing[-1]) == [2, 1, 3, 0]
    source = comparing[-1].read_text()
    assert set(re.findall(r'(?:src|href)="(.{5})', source)) == {"data:"}
    assert "<img src=x" not in source
    assert "<mark>here</mark>" in source
    assert not re.search("<mark>(stops|hay|A)", source)


def test_a_comparison_is_of_bounded_size_and_needs_no_photos(comparing, monkeypatch):
    monkeypatch.setattr("cosa_keras.reports.comparison.MOST_PHOTOS", 2)
    monkeypatch.setattr("cosa_keras.reports.comparison.MOST_CHARACTERS", 12)
    assert "lacks 2 of its photos" in cosa(*comparing).stderr
    source = comparing[-1].read_text()
    assert (source.count("<article>"), greys(comparing[-1])) == (2, [])
    assert "2 of 4 photos" in source
    assert "one red bus…" in source
    assert "stops" not in source
    assert "two systems or more" in mistake("compare", *comparing[2:])
    assert ".html file" in mistake(*comparing[:-1], comparing[-1].with_suffix(".txt"))


def test_a_model_is_compared_under_its_splits_photos(run, scenes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    cosa("compare", copy, copy, "--data", scenes, "--html", page := tmp_path / "both.html")
    assert len(greys(page)) == 6
    assert "the same for 6 of the 6" in page.read_text()


@pytest.mark.full
def test_the_captions_stand_side_by_side_under_their_photo(browser, comparing, tmp_path):
    cosa(*comparing, "--images", tmp_path / "shots")
    browser.get(comparing[-1].as_uri())
    assert texts(browser, "h2")[0] == f"{MARKUP}.png"
    assert texts(browser, ".caption")[:2] == [MARKUP, "two dogs run fast"]
    assert texts(browser, ".best .caption") == ["two dogs run fast", "one red bus stops here"]
    photo, left, right = (x.rect for x in browser.find_elements("css selector", "img, .side")[:3])
    assert photo["y"] + photo["height"] < left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
    assert browser.get_log("browser") == []


@pytest.mark.full
def test_pointing_at_a_word_lights_up_its_regions(browser, explanation):
    def lit():
        stacks = browser.find_elements("css selector", ".stack")
        shots = [Image.open(io.BytesIO(x.screenshot_as_png)).convert("RGB") for x in stacks]
        if all(np.mean(shot) > 250 for shot in shots):
            return None
        return [brightest_cell(shot, Image.new("RGB", (1, 1), "white"), 2) for shot in shots]

    browser.get(explanation.as_uri())
    assert texts(browser, "#words .word") == list(WORDS)
    assert texts(browser, "#words small") == ["50%", "unknown word", "3.4%"]
    assert browser.title == f"{MARKUP}.png"
    assert lit() == [1, 3]
    assert texts(browser, ".other") == [f"{MARKUP} 25%", "(end) <0.1%", ""]
    words = browser.find_elements("css selector", "#words button")
    for word, expected in zip(words, ([1, 3], [2, 2], [0, 1]), strict=True):
        ActionChains(browser).move_to_element(word).perform()
        assert lit() == expected
    ActionChains(browser).move_to_element(browser.find_element("tag name", "h1")).perform()
    assert lit() == [0, 1]
    ActionChains(browser).send_keys(Keys.TAB, Keys.TAB).perform()
    assert lit() == [2, 2]
    assert texts(browser, ".other") == ["", "", "cat 99.9%"]
    browser.find_element("id", "bare").click()
    assert lit() is None
    assert browser.get_log("browser") == []


@pytest.mark.full
def test_the_report_shows_the_scores_and_sorts_its_photos(browser, report):
    page, scores, each = report
    browser.get(page.as_uri())
    name, score, low, _, high = texts(browser, "#scores tbody tr")[-1].split()
    assert (name, score) == ("CIDEr-D", f"{scores['CIDEr-D']:.1f}")
    assert float(low) < float(score) < float(high)
    assert f"</li>{MARKUP}" in texts(browser, "#photos li")
    assert f"{MARKUP}.png" in texts(browser, "#photos span")
    assert sorted(texts(browser, ".caption")) == sorted(image["caption"] for image in each)
    pictures = browser.find_elements("css selector", "#photos img")
    assert [picture.get_property("naturalWidth") for picture in pictures] == [200] * 6

    def column(number):
        return texts(browser, f"#photos td:nth-child({number})")

    def rising(key):
        return [f"{x:.1f}" for x in sorted(image[key] for image in each)]

    headings = browser.find_elements("css selector", "#photos th button")
    assert column(3) == rising("CIDEr-D")
    headings[2].click()
    assert column(3) == rising("CIDEr-D")[::-1]
    headings[4].click()
    assert column(5) == rising("ROUGE-L")
    headings[0].click()
    assert column(1) == sorted(column(1))
    assert browser.get_log("browser") == []

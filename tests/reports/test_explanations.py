"""What a model's attention is, and how it is drawn."""

import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cosa_keras import Captioner, CosaError, Ensemble, Vocabulary, save_explanation
from cosa_keras.inference.explainer import Explainer
from cosa_keras.inference.results import Explanation
from cosa_keras.reports.explanation import TILE_SIDE
from cosa_keras.reports.sheet import GAP, LABEL
from cosa_keras.text.tokenizer import Tokenizer

from commands import cosa, mistake
from helpers import VOCABULARY, array, make_batch, step_through, tensors
from sheets import brightest_cell, tiles
from zoo import tiny

BATCH = make_batch(regions=(5, 2, 4), lengths=(3, 5, 1))
REAL = BATCH["words"] != 0


def observed(model):
    seen = model.observe(BATCH["features"], BATCH["mask"], BATCH["words"])
    return {name: array(x) for name, x in seen.items()}


@pytest.fixture
def drawn(tmp_path):
    """An explanation of a white photo, twice as wide as high, and its sheet's tiles."""
    Image.new("RGB", (400, 200), "white").save(photo := tmp_path / "white.png")
    plain = Explanation(str(photo), "a", ("a",), np.eye(4)[[1]], None, np.zeros((4, 4)), 2, {})

    def draw(**changes):
        save_explanation(replace(plain, **changes), tmp_path / "sheet.png")
        return tiles(Image.open(tmp_path / "sheet.png"), (400, 200))

    return draw


@pytest.mark.parametrize("name", ["cosa", "updown", "sat", "anet"])
def test_the_maps_and_statistics_are_those_of_each_step(name):
    seen = observed(model := tiny(name))
    alpha = np.stack([array(x.attention) for x in step_through(model.cell, BATCH)], axis=1)[REAL]
    np.testing.assert_allclose(seen["attention"][REAL], alpha, atol=1e-5)
    entropy = [-sum(p * np.log(p) for p in row if p) for row in alpha]
    np.testing.assert_allclose(seen["entropy"][REAL], entropy, atol=1e-5)
    assert ("refined" in seen) == (name == "cosa")
    if name == "cosa":
        top_3 = np.sort(alpha)[:, -3:].sum(axis=1)
        np.testing.assert_allclose(seen["top_k_mass"][REAL], top_3, atol=1e-5)


@pytest.mark.parametrize(("threshold", "rate"), [(0, 1), (99, 0)])
def test_the_refined_map_is_the_one_that_the_decoder_goes_on_with(threshold, rate):
    model = tiny("cosa", f"cell.threshold={threshold}")
    seen, cell = observed(model), model.cell
    assert set(seen["refinement_rate"][REAL]) == {rate}
    constants, _ = cell.start(*tensors([BATCH["features"], BATCH["mask"]]))
    first = step_through(cell, BATCH)[0]
    state = cell.advance(constants, first, first.words.choose(tensors(BATCH["words"][:, 0])))
    attended = np.einsum("br,brw->bw", seen["refined"][:, 0], array(constants["regions"]))
    np.testing.assert_allclose(attended, state["attended"], atol=1e-5)


def test_an_ensemble_shows_the_mean_of_what_its_members_share():
    members = [tiny("cosa"), tiny("sat")]
    seen, each = observed(Ensemble(members)), [observed(member) for member in members]
    assert "refined" not in seen
    np.testing.assert_allclose(seen["attention"], np.mean([x["attention"] for x in each], 0))


@pytest.mark.parametrize("names", ["cosa", "cosa+sat"])
def test_a_sentence_gets_the_odds_of_stepping_through_it(names):
    members = [tiny(name) for name in names.split("+")]
    model = Ensemble(members) if members[1:] else members[0]
    explainer = Explainer(VOCABULARY, 0)
    sentence = explainer.typed("A zebra RUNS, a zebra!")
    batch = make_batch(regions=(4,), lengths=(1,)) | {"words": np.array([[4, 3, 6, 4, 3]], "int32")}
    steps = ([array(x.words.log_probs())[0] for x in step_through(m.cell, batch)] for m in members)
    expected = np.exp(list(steps)).mean(axis=0)

    seen = model.observe(batch["features"], batch["mask"], np.array([sentence.ids]))
    found = explainer(
        "a.jpg", np.zeros((4, 4)), sentence, {k: array(x)[0] for k, x in seen.items()}
    )
    assert (found.words, found.unknown) == (("a", "zebra", "runs", "a", "zebra"), ("zebra",))
    own = [expected[0, 4], 0, expected[2, 6], expected[3, 4], 0]
    assert found.probabilities == pytest.approx(own, abs=1e-5)
    for word, others, chances in zip(found.words, found.runners_up, expected, strict=True):
        named = dict(zip(("", *VOCABULARY.words), chances[[2, 4, 5, 6, 7, 8]], strict=True))
        best = sorted(named.keys() - {word}, key=named.get, reverse=True)[:4]
        assert list(others) == best
        assert others == pytest.approx({x: named[x] for x in best}, abs=1e-5)
    more = {"top_k_mass", "refinement_rate"} if names == "cosa" else set()
    assert found.statistics.keys() == {"entropy", "top_1_mass", *more}


@pytest.mark.parametrize("settings", [{}, {"plain_i": False}, {"lowercase": False}])
def test_a_sentence_is_split_as_the_models_captions_were(settings):
    sentence = "The man\u2019s T-shirt, 3.5 İzmir Straße cafe\u0301 <end> 一只狗 कुत्ता"
    explainer = Explainer(Vocabulary(["a"], tokenizer := Tokenizer(**settings)), 0)
    assert [list(explainer.typed(sentence).words)] == tokenizer([sentence])


@pytest.mark.parametrize(
    ("caption", "cause"),
    [(" .", "no word"), ("a " * 513, "512 words"), ("a" * 10_001, "10,000"), (["a"], "be text")],
    ids=["empty", "many words", "long", "a list"],
)
def test_a_sentence_that_cannot_be_explained_gets_its_cause(caption, cause):
    with pytest.raises(CosaError, match=cause):
        Explainer(VOCABULARY, 0).typed(caption)


def test_giving_the_models_own_caption_changes_nothing(run, photos):
    own = (captioner := Captioner(run)).explain(photos[0])
    given = captioner.explain(photos[0], caption=own.caption.upper())
    assert (given.words, given.unknown) == (own.words, ())
    assert given.probabilities == pytest.approx(own.probabilities)
    np.testing.assert_allclose(given.attention, own.attention, atol=1e-6)


def test_the_command_explains_a_sentence_of_the_users(run, photos, tmp_path):
    flags = ("--model", run, "--out", tmp_path / "a.html", "--caption", "A red zebra.")
    done = cosa("explain", photos[0], *flags)
    assert done.stdout == "A red zebra.\n"
    assert re.search(r"^red +[\d.]+% .*\nzebra +unknown word +\S+ [\d.]+%", done.stderr, re.M)
    page = (tmp_path / "a.html").read_text()
    assert re.findall(r'"word unknown">(\w+)', page) == ["zebra"]
    maps = re.findall(r'class="map" data-word="(\d)"[^>]*alt=""( hidden)?>', page)
    assert {word for word, hidden in maps if not hidden} == {"1"}


def test_the_sheet_has_each_words_odds_and_keeps_them_to_its_tile(drawn, tmp_path):
    def inked(**changes):
        drawn(**changes)
        sheet = np.asarray(Image.open(tmp_path / "sheet.png").convert("L"))
        return np.flatnonzero((sheet[GAP + LABEL // 2 : GAP + LABEL] < 200).any(axis=0))

    assert not inked().size
    alone = inked(probabilities=(0.5,), runners_up=({},))
    many = inked(probabilities=(0.5,), runners_up=({x * 9: 0.1 for x in "abcd"},))
    assert alone.max() < many.max() < GAP + TILE_SIDE


def test_alpha_and_beta_are_drawn_side_by_side_for_each_word(drawn):
    found = drawn(words=("a", "b"), attention=np.eye(4)[[1, 2]], refined=np.eye(4)[[3, 0]])
    white = Image.new("RGB", (4, 2), "white")
    assert [brightest_cell(tile, white, 2) for tile in found] == [1, 3, 2, 0]


@pytest.mark.parametrize("unit", [(1, 1), (400, 200)], ids=["fractions", "pixels"])
def test_boxes_are_lit_by_their_weight_and_the_strongest_is_outlined(drawn, unit):
    boxes = np.array([[0, 0, 0.25, 0.5], [0.5, 0.5, 1, 1], [0.4, 0.4, 0.75, 1]]) * (unit * 2)
    (tile,) = drawn(grid=0, boxes=boxes, attention=np.array([[0.3, 0.6, 0.1]]))
    light = tile.convert("L").getpixel
    assert light((200, 90)) == light((140, 90)) > light((20, 20)) > light((100, 90))
    assert light((100, 90)) > light((200, 20))
    assert tile.getpixel((112, 90)) == (255, 0, 0)


def test_features_without_boxes_are_refused(drawn):
    with pytest.raises(CosaError, match="without boxes"):
        drawn(grid=0, boxes=np.full((4, 4), np.nan))


def test_it_warns_of_letters_that_the_font_lacks(drawn, monkeypatch):
    warnings = []
    monkeypatch.setattr("cosa_keras.reports.sheet.log.warning", warnings.append)
    drawn(words=("straße",))
    assert not warnings
    drawn(words=("狗",))
    assert "--font" in warnings[0]


def test_the_command_draws_the_caption_that_caption_gives(run, photos, captioned, tmp_path):
    out = tmp_path / "new" / "attention.PNG"
    done = cosa("explain", photos[0], "--model", run, "--out", out)
    assert (said := done.stdout) == captioned[0]["caption"] + "\n"
    assert str(out) in done.stderr
    assert len(tiles(Image.open(out), (96, 96))) >= 2 * len(said.split())


def test_the_commands_mistakes_lose_nothing(run, photos, tmp_path):
    def refusal(photo, out, *more):
        return mistake("explain", photo, "--model", run, "--out", out, *more)

    assert "a .png or an .html" in refusal(photos[0], tmp_path / "a.pdf")
    assert "is an input" in refusal(photos[0], photos[0])
    assert "No such file" in refusal(tmp_path / "gone.jpg", tmp_path / "a.png")
    assert "TrueType" in refusal(photos[0], tmp_path / "a.png", "--font", photos[1])
    assert not list(tmp_path.iterdir())


def test_a_bad_photo_raises_in_python(run, tmp_path):
    (tmp_path / "a.jpg").touch()
    with pytest.raises(CosaError, match="empty file"):
        Captioner(run).explain(tmp_path / "a.jpg")

"""What a model's attention is, and how it is drawn."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cosa_keras import Captioner, CosaError, Ensemble, save_explanation
from cosa_keras.inference.results import Explanation

from commands import cosa, mistake
from helpers import array, make_batch, step_through, tensors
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

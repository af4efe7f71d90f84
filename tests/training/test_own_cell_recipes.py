"""A user's cell by recipe, and from the command line."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from cosa_keras import CosaError, Vocabulary, check_cell
from cosa_keras.cells import CoSACell, SATCell
from cosa_keras.cells.catalogue import cell_named
from cosa_keras.training.building import build_model
from cosa_keras.training.origin import check_origin, inherited, settings_of
from cosa_keras.training.recipes.loading import granted, load_recipe
from cosa_keras.training.recipes.reading import read_request

from commands import TINY, cosa, history, mistake, sets, shell, state
from helpers import ENCODER, SIZES, model_of
from places import blocks

(MINE,) = (code for code in blocks("docs/python.md", "python") if "class Mine" in code)


class Deep(SATCell):
    def __init__(self, vocabulary_size, depth: int, rate=1, kind=None, **kwargs):
        super().__init__(vocabulary_size, **kwargs)
        self.depth, self.rate, self.kind = depth, rate, kind


class Forgetful(CoSACell):
    def __init__(self, vocabulary_size, **kwargs):
        super().__init__(vocabulary_size, memory=False, **kwargs)


def recipe(kind, *changes):
    return load_recipe("demo", [f"cell.type={__name__}.{kind}", *changes])


def built(*arguments):
    return build_model(recipe(*arguments), Vocabulary(["a"]), ENCODER).cell


def test_its_arguments_are_keys_and_the_old_cells_are_dropped():
    cell = built("Deep", "cell.depth=2", "cell.rate=2e-1", "cell.kind=wide")
    assert (type(cell), cell.units, cell.depth, cell.rate, cell.kind) == (Deep, 96, 2, 0.2, "wide")
    assert built("Forgetful").memory is False


def test_a_run_from_its_model_takes_the_arguments_that_were_left_at_their_defaults():
    origin = model_of(Forgetful(**SIZES))
    request = read_request("cosa", [f"cell.type={__name__}.Forgetful"])
    settled = granted(request, inherited(request, request.settings, settings_of(origin)))
    model = build_model(settled, origin.vocabulary, origin.encoder)
    check_origin(origin, model)
    assert (model.cell.gated_hidden, model.cell.memory) == (False, False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([], "`cell.depth` has no default"),
        (["cell.depth=deep"], "`cell.depth`: .*integer"),
        (["cell.depth=2", "cell.rat=2"], "Did you mean `cell.rate`"),
        (["cell.depth=2", "cell.k=2"], "no key `cell.k`"),
    ],
)
def test_its_keys_are_checked_like_ours(changes, message):
    with pytest.raises(CosaError, match=message):
        recipe("Deep", *changes)


def test_a_recipe_imports_nothing_and_names_the_flag(tmp_path, monkeypatch):
    (tmp_path / "loud.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CosaError, match=r"loud\.Cell is not imported. Pass --import loud"):
        load_recipe("demo", ["cell.type=loud.Cell"])
    with pytest.raises(CosaError, match="not a subclass"):
        load_recipe("demo", ["cell.type=os.system"])


def test_a_scripts_cell_is_found_once_imported_unless_two_could_be_meant():
    first = type("Twin", (SATCell,), {"__module__": "first"})
    assert cell_named("__main__.Twin") is first
    second = type("Twin", (SATCell,), {"__module__": "second"})
    with pytest.raises(CosaError, match="first or second"):
        cell_named("__main__.Twin")
    assert cell_named("second.Twin") is second


def test_a_module_that_is_missing_or_hidden_is_named(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert "no such module" in mistake("caption", photos[0], "--import", "nothing_here")
    Path("json.py").touch()
    assert "Rename json.py" in mistake("caption", photos[0], "--import", "json")


def test_the_docs_cell_keeps_the_contract():
    exec(MINE, names := {"__name__": "of_the_docs"})
    check_cell(names["Mine"], units=8, slots=4)


@pytest.mark.full
def test_the_docs_cell_survives_a_kill_and_serves_every_command(run, scenes, photos, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    program, own = Path(sys.executable).with_name("cosa"), ("--import", "mine")

    def command(*arguments):
        return shell(program, *arguments, *own, cwd=tmp_path)

    changes = sets(*TINY, "cell.type=mine.Mine", "cell.slots=8", "epochs=12")
    training, broken = ("train", "demo", "--data", scenes, *changes, "--out"), tmp_path / "run"
    with subprocess.Popen([program, *training, "run", *own], cwd=tmp_path) as process:
        while not ((broken / "model.keras").exists() and history(broken)["history"]):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    for out in ("run", "whole"):
        command(*training, out)
    np.testing.assert_equal(state(broken), state(tmp_path / "whole"))

    refusal = mistake("caption", photos[0], "--model", broken)
    assert "mine.Mine is not imported. Pass --import mine" in refusal
    caption = command("caption", photos[0], "--model", "run").split("\t")[1]
    assert command("explain", photos[0], "--model", "run", "--out", "maps.png") == caption
    assert "loss" in json.loads(command("evaluate", "run", "--data", scenes, "--json"))
    cosa("evaluate", run, "--data", scenes, "--split", "val", "--out", tmp_path / "cosa.json")
    compared = json.loads(command("compare", "cosa.json", "run", "--data", scenes, "--json"))
    best = [history(x)["best_score"] for x in (run, broken)]
    assert [x["CIDEr-D"]["score"] for x in compared["systems"]] == pytest.approx(best)
    assert command("export", "run", "served") == "served/1\n"

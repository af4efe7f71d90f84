"""The installed package, away from the checkout."""

import os
import sys

import pytest

from commands import shell
from places import DATA, ROOT

pytestmark = pytest.mark.full


def wheel(folder):
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_in_a_new_environment(source, tmp_path):
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    outside = {"cwd": tmp_path, "env": settings}
    programs = tmp_path / "venv" / "bin"
    shell(sys.executable, "-m", "venv", programs.parent, **outside)
    shell(programs / "pip", "install", source(tmp_path), **outside)
    assert "Try next" in shell(programs / "cosa", "demo", **outside)
    assert (tmp_path / "runs" / "demo" / "export" / "1" / "saved_model.pb").is_file()
    photo = DATA / "astronaut.jpg"
    assert shell(programs / "cosa", "caption", photo, **outside).startswith(f"{photo}\ta")

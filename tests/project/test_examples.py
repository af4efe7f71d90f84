"""The manual's examples run as they are printed."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from PIL import Image

import cosa_keras
from cosa_keras import load_data
from cosa_keras.cli.main import main

from commands import cosa, train
from formats import table, write
from places import ROOT, blocks

PAGES = [str(x.relative_to(ROOT)) for x in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]
GUIDES = ("captioning", "steering", "data", "training", "scores", "inspecting")
# These need a download, Java, COCO or a pipe. Their features' own tests run them.
ELSEWHERE = re.compile(r"--text|--meteor|--labels|train2017|cosa caption -")
SAYINGS = ("a photo of a red tennis ball", "a man", "an astronaut beside a flag")


def commands_in(block):
    """The arguments of each `cosa` command."""
    lines = re.findall(r"(?:^|\| )cosa (.*)", block.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_flag_exists(page):
    for name, *arguments in (x for block in blocks(page, "sh") for x in commands_in(block)):
        command = main.get_command(click.Context(main), name)
        flags = {flag for x in command.params for flag in (*x.opts, *x.secondary_opts)}
        assert {x for x in arguments if x.startswith("--")} <= flags


@pytest.fixture(scope="module")
def desk(scenes, tmp_path_factory):
    """The files that the guides take for granted. A tiny run stands in for each model."""
    desk, examples = tmp_path_factory.mktemp("desk"), load_data(scenes).examples
    rows = [(x.path.name, text) for n, x in enumerate(examples) for text in SAYINGS[n % 3 :]]
    for folder in ("album", "FOLDER"):
        shutil.copytree(scenes / "images", desk / folder / "images")
        write(desk / folder / "labels.csv", table([("image", "caption"), *rows]))
    for folder in ("more-photos", "photos"):
        shutil.copytree(scenes / "images", desk / folder)
    Image.open(examples[0].path).save(desk / "photo.jpg")
    train(desk / "FOLDER", desk / "bundled", "epochs=1")
    train(desk / "FOLDER", desk / "runs/mine", "epochs=1", "encoder=patches", recipe="base")
    for name in ("a", "b", "first", "second"):
        shutil.copytree(desk / "bundled", desk / "runs" / name)
    for name in ("references", "captions"):
        shutil.copy(scenes / "dataset.json", desk / f"{name}.json")
    for name, said in zip(("predictions", "first", "second"), SAYINGS, strict=True):
        results = [{"image_id": x.id, "caption": said} for x in examples]
        (desk / f"{name}.json").write_text(json.dumps(results))
    return desk


@pytest.mark.full
@pytest.mark.parametrize("guide", GUIDES)
def test_a_guides_examples_run(guide, desk, bundled_recipes, tmp_path, monkeypatch):
    laptop = bundled_recipes / "shared" / "laptop.yaml"
    small = laptop.read_text().replace("siglip-base", "patches").replace("256", "16")
    laptop.write_text(small.replace("\nepochs: 10", "\nepochs: 1"))
    page, printed = f"docs/{guide}.md", []
    for number, block in enumerate(blocks(page, "sh")):
        monkeypatch.chdir(shutil.copytree(desk, tmp_path / str(number)))
        for arguments in commands_in(block):
            if not ELSEWHERE.search(f"cosa {shlex.join(arguments)}"):
                if arguments[0] == "train":
                    shutil.rmtree(arguments[arguments.index("--out") + 1], ignore_errors=True)
                printed.append(cosa(*arguments).output)
    assert printed
    assert all(printed)
    names = {"cosa_keras": cosa_keras, "captioner": cosa_keras.Captioner("bundled")}
    for code in blocks(page, "python"):
        exec(code, names)


@pytest.mark.full
def test_the_tutorial_teaches_a_new_word(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos = load_data(real_data / "flickr8k").split("test")
    dogs = [x.path for x in photos if all("dog" in text for text in x.captions)][:65]
    for folder, paths in {"album": dogs[:60], "new-photos": dogs[60:]}.items():
        os.mkdir(folder)
        for path in paths:
            shutil.copy(path, folder)
    shutil.copy(dogs[-1], "new-photo.jpg")
    first, *rest = (x for block in blocks("docs/tutorial.md", "sh") for x in commands_in(block))
    cosa(*first)
    with (file := Path("album/captions.csv")).open(encoding="utf-8-sig") as lines:
        rows = [(x, said.replace("dog", "wuffle"), *more) for x, said, *more in csv.reader(lines)]
    write(file, table(rows))
    for arguments in rest:
        cosa(*arguments)
    sidecars = [x.read_text() for x in Path("new-photos").glob("*.xmp")]
    assert sum("wuffle" in text for text in sidecars) >= 4
    assert Path("savedmodels/captioner/1/saved_model.pb").is_file()


@pytest.mark.full
def test_the_site_builds_with_the_readmes_photos_and_the_names_that_guides_show(tmp_path):
    flags = ("--quiet", "--fail-on-warning", "--conf-dir", "docs")
    subprocess.run([sys.executable, "-m", "sphinx", *flags, ".", tmp_path], cwd=ROOT, check=True)
    pictures = re.findall(r'<img[^>]+src="([^"]+)"', (tmp_path / "README.html").read_text("utf-8"))
    assert len(pictures) == 8
    assert all((tmp_path / x).is_file() for x in pictures)
    reference = (tmp_path / "docs/reference.html").read_text("utf-8")
    assert 'id="cosa_keras.Captioner.n_best"' in reference
    assert "Encoder.load_variables" not in reference
    assert "--sidecar" in (tmp_path / "docs/commands.html").read_text("utf-8")

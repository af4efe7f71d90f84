"""`cosa caption` in a pipe, and as a long job."""

import io
import re
import shutil

import pytest
from click.testing import CliRunner

from cosa_keras import load_data
from cosa_keras.cli.main import main
from cosa_keras.progress import counted

from albums import album
from commands import cosa


def piped(listing, *arguments):
    return CliRunner().invoke(main, ["caption", *arguments], input=listing)


@pytest.mark.usefixtures("reader")
@pytest.mark.parametrize(
    "listing",
    [
        "album/ü a.jpg\nalbum/more\n",
        '\ufeff"album/ü a.jpg"\r\n\r\nalbum/more/b.jpg ',
        "album/ü a.jpg\0album/more/b.jpg\0",
    ],
)
def test_paths_come_from_standard_input_in_the_place_of_the_dash(listing):
    album({"album/ü a.jpg": "a dog", "album/more/b.jpg": "a cat", "-": "a hen"}, ".")
    done = piped(listing.encode(), "-", "./-")
    assert done.stdout == "album/ü a.jpg\ta dog\nalbum/more/b.jpg\ta cat\n-\ta hen\n"
    assert "3 captioned" in done.stderr


def test_an_empty_standard_input_is_a_mistake(reader):
    done = piped(b"\n", "-")
    assert (done.exit_code, reader.loads) == (2, 0)
    assert "names no photos" in done.stderr


@pytest.mark.parametrize("on_terminal", [False, True])
def test_the_time_left_leaves_out_the_start_and_the_bar_makes_way(monkeypatch, on_terminal):
    screen, now = io.StringIO(), [0]
    screen.isatty = lambda: on_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])

    def slow_to_start():
        now[0] += 3600
        yield from range(3)

    for _ in counted(slow_to_start(), "Captioning", 3, "photo"):
        now[0] += 60
        screen.write("a dog\n" * on_terminal)
    assert "1/3 [01:00<02:00" in screen.getvalue()
    assert len(re.findall(r"(?:^|\r +\r)a dog\n", screen.getvalue())) == 3 * on_terminal


def test_a_real_models_captions_reach_the_sidecars_and_the_file(run, photos, captioned, tmp_path):
    for photo in photos:
        shutil.copy(photo, tmp_path)
    file = tmp_path / "out" / "c.csv"
    cosa("caption", tmp_path, "--model", run, "--sidecar", "txt", "--out", file)
    expected = [(x.name, (y["caption"],)) for x, y in zip(photos, captioned, strict=True)]
    for data in (load_data(file), load_data(tmp_path)):
        assert [(x.path.name, x.captions) for x in data] == expected

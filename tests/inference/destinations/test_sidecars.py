"""`cosa caption --sidecar`: which file, and when it is left alone."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cosa_keras import limits, load_data

from albums import album, texts
from commands import cosa, json_lines, mistake, snapshot
from places import SUPPORT

pytestmark = pytest.mark.usefixtures("reader")
TXT = ("caption", "album", "--sidecar", "txt")


def test_each_photo_gets_a_text_file_that_training_reads_and_nothing_else_appears():
    album({"a.jpg": "a dog", "2024/b.c.PNG": "一只狗", "bad.jpg": ""})
    before = snapshot(Path())
    done = cosa(*TXT, "--n-best", 2, status=2)
    assert texts() == {"a.txt": "a dog\na dog 2\n", "2024/b.c.txt": "一只狗\n一只狗 2\n"}
    assert snapshot(Path()).items() > before.items()
    assert len(list(Path().rglob("*"))) == 7
    assert not done.stdout
    assert "2 captioned, 0 had a caption already, 1 failed" in done.stderr
    assert load_data("album").captions == ["一只狗", "一只狗 2", "a dog", "a dog 2"]


def test_captioned_photos_are_not_read_and_with_no_other_no_model_is_loaded(reader):
    album(dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "d.jpg"], "a dog"))
    album({"a.txt": "Mine", "b.jpg.txt": "Mine", "C.TXT": "Mine", "d.txt": "\ufeff \n"})
    assert "1 captioned, 3 had a caption already, 0 failed" in cosa(*TXT).stderr
    assert "0 captioned, 4 had" in cosa("caption", *Path("album").iterdir(), *TXT[2:]).stderr
    assert (reader.seen, reader.loads) == (["d.jpg"], 1)
    assert texts() == {"a.txt": "Mine", "b.jpg.txt": "Mine", "d.txt": "a dog\n"}


def test_overwrite_replaces_a_sidecar_under_its_own_name_and_mode():
    album({"a.jpg": "a dog", "a.jpg.txt": "Mine", "a.txt": "Another"})
    os.chmod("album/a.jpg.txt", 0o600)
    cosa(*TXT, "--overwrite")
    assert texts() == {"a.jpg.txt": "a dog\n", "a.txt": "Another"}
    assert os.stat("album/a.jpg.txt").st_mode & 0o777 == 0o600


def test_a_caption_that_a_person_writes_during_the_job_stays(reader):
    album({"a.jpg": "a dog"})
    reader.before = lambda _: album({"a.txt": "Mine"})
    assert "0 captioned, 1 had" in cosa(*TXT).stderr
    assert texts() == {"a.txt": "Mine"}


@pytest.mark.parametrize("twin", ["a.png", "A.png", "A.JPG"])
@pytest.mark.parametrize("given", [["album"], ["album/a.jpg", "album/b.jpg"]])
def test_photos_that_would_share_a_sidecar_are_named(twin, given):
    album({"a.jpg": "a dog", twin: "a cat", "b.jpg": "a hen"})
    message = mistake("caption", *given, "--sidecar", "txt", "--overwrite")
    assert f"album/a.jpg: it would share a.txt with album/{twin}" in message
    assert texts() == {"b.txt": "a hen\n"}


def test_longer_names_set_twins_apart():
    album({"a.jpg": "a dog", "a.png": "a cat"})
    cosa(*TXT, "--keep-suffix")
    assert texts() == {"a.jpg.txt": "a dog\n", "a.png.txt": "a cat\n"}
    assert "2 had a caption" in cosa(*TXT).stderr


def test_one_photos_short_name_is_not_anothers_long_one_and_a_video_is_no_twin():
    album({"a.jpg": "a dog", "a.jpg.webp": "a cat", "a.mov": ""})
    message = mistake("caption", *Path("album").iterdir(), *TXT[2:])
    assert "a.jpg.webp: it would share a.jpg.txt with album/a.jpg" in message
    assert texts() == {"a.txt": "a dog\n"}


def test_a_photo_that_is_given_twice_is_named_and_captioned_once(reader):
    album({"a.jpg": "a dog"})
    os.symlink("album", "link")
    done = cosa(*TXT, "link", "album/../album/a.jpg", "--overwrite")
    assert "twice, and count once: link/a.jpg, album/../album/a.jpg" in done.stderr
    assert (reader.seen, texts()) == (["a.jpg"], {"a.txt": "a dog\n"})


def test_overwrite_reaches_no_photo_and_nothing_behind_a_link(monkeypatch):
    album(dict.fromkeys([*(f"{x}.jpg" for x in "abcdef"), "photo.txt"], "a dog"))
    album({"c.txt": "Mine", "e.txt/inner": "Mine", "f.txt": "Long" * 9})
    os.symlink("a.jpg", "album/a.txt")
    os.symlink("c.txt", "album/b.txt")
    os.symlink("../nowhere.txt", "album/d.txt")
    monkeypatch.setattr(limits, "SIDECAR_BYTES", 20)
    before = snapshot(Path())
    message = mistake(*TXT, "album/photo.txt", "album/gone.jpg", "gone/a.jpg", "--overwrite")
    assert snapshot(Path()) == before
    for cause in (
        *("9 of 9", "a.txt is a link", "share b.txt with album/c.jpg", "d.txt is a link"),
        *("e.txt is not a file", "f.txt is over the limit", "photo.txt: not a photo"),
        *("album/gone.jpg: No such file", "gone/a.jpg: No such file"),
    ):
        assert cause in message


@pytest.mark.parametrize(("number", "tried"), [(errno.ENOSPC, 1), (errno.EACCES, 2)])
def test_a_full_disk_ends_the_job_and_another_failure_only_its_photo(
    reader, monkeypatch, number, tried
):
    def fail(_):
        raise OSError(number, "")

    album({"a.jpg": "a dog", "b.jpg": "a cat"})
    monkeypatch.setattr(os, "fsync", fail)
    assert f"a.txt: {os.strerror(number)}" in mistake(*TXT)
    assert (len(reader.seen), sorted(os.listdir("album"))) == (tried, ["a.jpg", "b.jpg"])


KILLED = """
import filelock, os, shutil, signal, sys
from albums import Reader
from cosa_keras.cli import caption
caption.load_captioner = reader = Reader()
die = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
reader.before = lambda photo: photo.name == "b.jpg" and exec(f"{sys.argv[1]} = die", globals())
caption.caption(["album", "--sidecar", "txt"])
"""


@pytest.mark.parametrize("moment", ["filelock.FileLock", "os.fsync", "shutil.rmtree"])
def test_after_a_kill_the_same_command_finishes_and_leaves_no_litter(reader, moment):
    album({"a.jpg": "a dog", "b.jpg": "a cat"})
    paths = {"PYTHONPATH": os.pathsep.join([str(SUPPORT), *sys.path])}
    killed = subprocess.run([sys.executable, "-c", KILLED, moment], env=os.environ | paths)
    assert killed.returncode == -signal.SIGKILL
    assert len(list(Path("album").glob(".partial-*"))) == 1
    cosa(*TXT)
    assert reader.seen == ([] if moment == "shutil.rmtree" else ["b.jpg"])
    assert texts() == {"a.txt": "a dog\n", "b.txt": "a cat\n"}
    assert len(os.listdir("album")) == 4


def test_json_still_prints_what_was_written():
    album({"a.jpg": "a dog", "b.jpg": "a cat", "b.txt": "Mine"})
    (line,) = json_lines(cosa(*TXT, "--json", "--sentence").stdout)
    assert (line["image"], line["caption"], line["confidence"]) == ("album/a.jpg", "A dog.", 0.25)
    assert texts()["a.txt"] == "A dog.\n"


def test_the_longer_name_leaves_a_raw_files_sidecar_alone():
    album({"a.jpg": "a dog", "a.CR2": "", "a.txt": "mine"})
    cosa(*TXT, "--keep-suffix", "--overwrite")
    assert texts() == {"a.txt": "mine", "a.jpg.txt": "a dog\n"}

"""No command writes over what is not its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import filelock
import pytest
import tensorflow as tf

from benchmarks.__main__ import main as benchmark
from cosa_keras.cli.main import main
from cosa_keras.outputs import replacing, scratch, sweep
from study.__main__ import main as study

from commands import TINY, cosa, invoke, mistake, sets, snapshot, train

# Each output: the command with {} for its path, and the name of what it would write there.
FILES = {
    "caption --out": ("caption photo.png --model run --out {}", "x.csv"),
    "evaluate --out": ("evaluate run --data data --out {}", "x.json"),
    "evaluate --report": ("evaluate run --data data --report {}", "x.html"),
    "evaluate --per-image": ("evaluate run --data data --per-image {}", "x.json"),
    "score --per-image": ("score results.json data --per-image {}", "x.json"),
    "compare --html": ("compare results.json results.json --data data --html {}", "x.html"),
    "explain --out, a page": ("explain photo.png --model run --out {}", "x.html"),
    "explain --out, a picture": ("explain photo.png --model run --out {}", "x.png"),
}
TRAIN = "train demo --data data --set self_critical.epochs=1 --out {}"
RUN = ("model.keras", "recipe.yaml", "run.json", "state.npz", "history.json", "logs", ".lock")
FOLDERS = {
    "train --out": (TRAIN, (*RUN, "cross-entropy.keras")),
    "train --out, a teacher's": (
        "train sat-kvsa --data data --encoder patches --out {}",
        ("teacher", "teacher/model.keras"),
    ),
    "demo --out": (
        "demo --out {}",
        ("model.keras", "data/dataset.json", "data/images/val-0000.png", "export"),
    ),
    "export DIR": ("export run {}", ("1", "2024/holiday.png")),
    "export DIR, for LiteRT": ("export run {} --format litert", ("card.json", "model.tflite")),
    "extract --cache": ("extract data --encoder patches --cache {}", ("store.json",)),
    "train --cache": ("train demo --data data --out OUTSIDE --cache {}", ("store.json",)),
    "evaluate --cache": ("evaluate run --data data --cache {}", ("store.json",)),
}
VICTIMS = ("data/dataset.json", "photo.png", "results.json", "run/model.keras", "notes.txt")


@pytest.fixture
def home(run, scenes, photos, tmp_path, monkeypatch):
    """The current folder, with data, a photo, a result file, a run and somebody's notes."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    shutil.copytree(scenes, "data")
    shutil.copytree(run, "run")
    shutil.copy(photos[0], "photo.png")
    Path("results.json").write_text(json.dumps([{"image_id": n, "caption": "a"} for n in (0, 1)]))
    Path("notes.txt").write_text("Mine.\n")
    return home


def aimed(name):
    """That path as each of the victims in turn: a copy of it, a link, and a hard link."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    for victim in VICTIMS:
        for make in (shutil.copy, os.symlink, os.link):
            make(os.path.abspath(victim), path)
            yield path
            path.unlink()


def check_refused(command, path, program=main):
    before = snapshot(Path())
    arguments = command.replace("OUTSIDE", "../run").format(path).split()
    invoke(program, *arguments, status=2)
    assert snapshot(Path()) == before


def test_every_output_flag_is_tested_here():
    paths = {
        f"{name} {option.opts[0]}"
        for name, command in main.commands.items()
        for option in command.params
        if option.opts[0] == "--out" or "Write" in (getattr(option, "help", None) or "")
    }
    assert paths <= {name.partition(",")[0] for name in (*FILES, *FOLDERS)}


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("output", FILES)
def test_a_file_is_not_written_over_an_input_a_model_a_strangers_file_or_a_link(output):
    command, name = FILES[output]
    for path in (*VICTIMS, "data"):
        check_refused(command, path)
    for path in aimed(name):
        check_refused(command, path)


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("output", FOLDERS)
def test_a_folder_is_refused_if_it_is_such_a_file_or_holds_one(output):
    command, names = FOLDERS[output]
    slow = "demo --out" in output or "--cache" in output  # These work before they come to it.
    for path in VICTIMS[3:] if slow else VICTIMS:
        check_refused(command, path)
    for number, name in enumerate(("", *names)):
        for count, _ in enumerate(aimed(f"folder-{number}/{name}")):
            if not slow or count % 4 == 0:
                check_refused(command, f"folder-{number}")


@pytest.mark.usefixtures("home")
def test_the_study_and_the_benchmark_keep_to_the_same_rule():
    for path in aimed("figures.json"):
        check_refused("{} --tiny", path, benchmark)
    for _ in aimed("pack/train.npy"):
        check_refused("pack data {} --set encoder=patches", "pack", study)


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("output", FILES)
def test_a_command_writes_over_its_own_result_until_a_person_edits_it(output):
    command, name = FILES[output]
    cosa(*command.format(name).split())
    first = Path(name).read_bytes()
    Path(link := f"link-{name}").symlink_to(name)
    Path("results.json").write_text(json.dumps([{"image_id": n, "caption": "b"} for n in (0, 1)]))
    cosa(
        *command.format(link).split(), *([] if "results.json" in command else ["--max-length", "1"])
    )
    assert Path(link).is_symlink()
    assert Path(name).read_bytes() != first
    Path(name).write_bytes(Path(name).read_bytes() + b" ")
    check_refused(command, name)


@pytest.mark.usefixtures("home")
def test_one_commands_result_is_not_anothers_nor_its_own_input():
    cosa("score", "results.json", "data", "--per-image", "each.json")
    check_refused("score each.json data --per-image {}", "each.json")
    check_refused("evaluate run --data data --out {}", "each.json")
    check_refused("evaluate run --data data --out {0} --per-image {0}", "new.json")
    check_refused("train demo --data data --from run --out {}", "run")


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("name", ["model.keras", "recipe.yaml", "history.json"])
def test_a_run_does_not_go_on_over_a_file_that_a_person_changed(name):
    with Path("run", name).open("ab") as file:
        file.write(b"\n")
    check_refused(" ".join(["train demo --data data --out {}", *sets(*TINY, "epochs=3")]), "run")


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("name", ["state.npz", "run.json"])
def test_a_finished_model_outlives_the_rest_of_its_run(name):
    Path("run", name).unlink()
    before = snapshot(Path())
    assert "--from" in train("data", "run", "epochs=1", status=2).stderr
    assert snapshot(Path()) == before


def test_other_programs_files_in_a_run_folder_stay_whole(scenes, tmp_path):
    writer = tf.summary.create_file_writer(str(tmp_path / "logs"))
    with writer.as_default(step=500):
        tf.summary.scalar("theirs", 1.0)
    writer.close()
    (tmp_path / ".partial-draft.txt").write_text("Mine.")
    before = snapshot(tmp_path)
    train(scenes, tmp_path, "epochs=1")
    assert snapshot(tmp_path).items() >= before.items()


def test_an_export_clears_what_a_killed_one_left_and_not_a_running_ones(run, tmp_path):
    code = """
import sys, pathlib
from cosa_keras.serving.folder import new_version
with new_version(pathlib.Path(sys.argv[1])) as version:
    version.path.mkdir()
    print(version.path, flush=True)
    input()
"""
    (released := tmp_path / ".partial-k3x_9abc" / "model" / "variables").mkdir(parents=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as running:
        alive = Path(running.stdout.readline().strip())
        with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as killed:
            dead = Path(killed.stdout.readline().strip())
            killed.send_signal(signal.SIGKILL)
        assert dead.exists()
        cosa("export", run, tmp_path)
        assert (alive.exists(), dead.exists(), released.exists()) == (True, False, False)
        running.kill()


def test_many_writes_to_a_folder_list_it_once(tmp_path):
    with mock.patch.object(Path, "glob", autospec=True, side_effect=Path.glob) as listing:
        for number in range(5):
            with replacing(tmp_path / f"{number}.txt") as partial:
                partial.write_text("A dog.")
    assert listing.call_count == 1
    assert sorted(os.listdir(tmp_path)) == [f"{number}.txt" for number in range(5)]


def test_a_scratch_folder_that_is_swept_before_it_is_locked_is_made_again(tmp_path):
    acquire, robbed = filelock.FileLock.acquire, []

    def late(lock, *arguments, **options):
        held = acquire(lock, *arguments, **options)
        if not robbed:  # As if a sweep had ended between the opening and the locking.
            shutil.rmtree(folder := Path(lock.lock_file).parent)
            robbed.append(folder)
        return held

    with mock.patch.object(filelock.FileLock, "acquire", late), scratch(tmp_path) as folder:
        sweep(tmp_path)
        assert list(tmp_path.iterdir()) == [folder] != robbed
    assert not list(tmp_path.iterdir())


def test_running_out_of_memory_is_one_message(monkeypatch, tmp_path):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("cosa_keras.annotations.result_files.read_results", exhausted)
    assert "Out of memory" in mistake("score", tmp_path / "a.json", tmp_path / "b.json")

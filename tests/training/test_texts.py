"""`--text`, in a made-up world whose two towers agree but for an offset and a scale."""

import csv
import itertools
import shutil
import signal

import numpy as np
import pytest

from cosa_keras import Captioner, EncoderIdentity, extract, import_features, load_data, load_model

from commands import cosa, mistake, sets, state, stop_at

COLOURS, THINGS = ("red", "green", "blue", "grey"), ("hen", "fox", "cow", "yak")
CODES = dict(zip(COLOURS + THINGS, np.random.default_rng(0).normal(size=(8, 24)), strict=True))
SMALL = (
    *("cell.units=32", "cell.k=2", "cell.dropout=0", "min_count=1", "precision=float32"),
    *("feature_scale=0.5", "lr=0.01", "frequency_bias=true", "feature_noise=0.3"),
)


def meaning(text):
    return sum(CODES.get(word, 0) for word in text.split())


class Tower:
    identity = EncoderIdentity("made-up", "none", "none", 0, 24)
    is_int8 = False
    asked = 0

    def __init__(self, encoder, float32):
        self.float32 = float32

    def vectors_of(self, texts):
        for text in texts:
            Tower.asked += 1
            yield 3 * meaning(text) + 2


@pytest.fixture
def world(tmp_path, monkeypatch):
    """No training photo has a yak, and every test photo has."""
    monkeypatch.setattr("cosa_keras.training.job.TextTower", Tower)
    monkeypatch.setenv("COSA_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    chance, rows = np.random.default_rng(1), [("image", "caption", "split")]
    (tmp_path / "features").mkdir()
    kinds = [f"a {colour} {thing}" for colour, thing in itertools.product(COLOURS, THINGS)]
    for number, caption in enumerate(kinds * 6):
        pooled = np.tile(meaning(caption) + 0.2 * chance.normal(size=24), (4, 1))
        np.save(f"features/p{number}.npy", np.hstack([chance.normal(size=(4, 8)), pooled]))
        split = "test" if "yak" in caption else "train"
        rows.append((f"p{number}.jpg", caption + " here" * (split == "test"), split))
    with open("captions.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    (tmp_path / "text.txt").write_text("\n".join(kinds * 10))
    return tmp_path


def train(out, *changes, recipe="cosa", flags=("--data=captions.csv", "--text=text.txt"), status=0):
    flags = ("--out", out, "--features=features", *flags)
    return cosa("train", recipe, *flags, *sets(*changes), status=status)


def unseen_captions(run):
    encoder, data = import_features("features"), load_data("captions.csv").split("test")
    found = Captioner(run, encoder).caption_features(extract(data, encoder))
    return [(x.caption, y.captions[0]) for x, y in zip(found, data, strict=True)]


@pytest.mark.full
def test_a_word_that_only_sentences_have_is_said_of_its_photos(world):
    train("both", *SMALL, "epochs=8")
    assert np.mean([f"{said} here" == true for said, true in unseen_captions("both")]) >= 0.8
    # With no photos at all, a model's own bridge serves.
    (world / "more.txt").write_text((world / "text.txt").read_text().replace(" yak", " yak here"))
    flags = ("--from=both", "--text=more.txt")
    train("alone", "epochs=3", "lr=0.01", "epoch_steps.least=20", recipe="fine-tune", flags=flags)
    assert np.mean([said == true for said, true in unseen_captions("alone")]) >= 0.8
    assert load_model("alone").bridge.to_bytes() == load_model("both").bridge.to_bytes()


@pytest.mark.full
def test_a_stopped_run_ends_as_an_unbroken_one_and_encodes_nothing_again(world):
    settings = (*SMALL, "epochs=1", "self_critical.epochs=1", "epoch_steps.most=8")
    train("whole", *settings)
    asked = Tower.asked
    with stop_at(0, 3):
        train("stopped", *settings, status=128 + signal.SIGTERM)
    shutil.copy("text.txt", "kept.txt")
    lines = (world / "text.txt").read_text().split("\n")
    (world / "text.txt").write_text("\n".join(lines[1:]))
    assert "`--text` was 160 texts" in train("stopped", *settings, status=2).stderr
    refusal = train("stopped", *settings, flags=["--data=captions.csv"], status=2).stderr
    assert "it began with --text" in refusal
    (world / "text.txt").write_text("\n".join(reversed(lines)))
    train("stopped", *settings)
    np.testing.assert_equal(state(world / "stopped"), state(world / "whole"))
    assert Tower.asked == asked


def test_with_no_pairs_and_no_bridge_the_message_says_what_is_needed(world):
    assert "50 training photos" in train("run", *SMALL, flags=["--text=text.txt"], status=2).stderr
    assert not (world / "run").exists()


@pytest.mark.parametrize("encoder", ["resnet50", "patches"])
def test_an_encoder_without_a_text_tower_is_refused_by_name(encoder, tmp_path):
    (text := tmp_path / "text.txt").write_text("a hen\n" * 5)
    flags = ("--text", text, "--out", tmp_path / "run", "--encoder", encoder, "--set=cell.units=4")
    assert f"{encoder} is none. Choose --encoder siglip2-pooled" in mistake("train", "cosa", *flags)
    assert not (tmp_path / "run").exists()


def test_a_run_needs_something_to_learn_from(tmp_path):
    assert "--data, or captions alone as --text" in mistake("train", "cosa", "--out", tmp_path)

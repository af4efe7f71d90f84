"""Search asks the photo about each common word."""

import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import (
    Captioner,
    CaptionModel,
    EncoderIdentity,
    Ensemble,
    Vocabulary,
    export,
    extract,
    load_data,
    load_encoder,
    load_model,
)
from cosa_keras.annotations.dataset import Example
from cosa_keras.annotations.scenes import COLOURS
from cosa_keras.cells import SATCell
from cosa_keras.models.veto import Veto
from cosa_keras.text.vocabulary import END, FIRST_WORD
from cosa_keras.training import probing

from commands import cosa, json_lines, sets, shell, train
from formats import table, write
from helpers import array, make_batch, tensors
from reference.basics import standardise
from zoo import tiny

WIDE = EncoderIdentity("wide", "none", "none", 0, 768)
WORDS = Vocabulary(["dog", "a", "the", "on", "in", "of"])


def test_a_word_costs_only_the_photos_that_fall_short_and_leaves_log_prob_alone():
    model, batch = tiny("base", "veto.words=5"), make_batch()
    inputs = batch["features"], batch["mask"]
    before = array(model.search(*inputs).words)
    word = before[0, 0]
    means = [
        np.mean([standardise(x) for x in xs[real]], 0) for xs, real in zip(*inputs, strict=True)
    ]
    directions = np.zeros((7, FIRST_WORD + 5))
    directions[:, word] = np.linalg.lstsq(means, [-50, 1, 1])[0]
    model.veto.directions.assign(directions)

    costs = array(model.word_costs(*tensors(inputs)))
    np.testing.assert_allclose(costs[:, word], [50, 0, 0], atol=1e-3)
    found = model.search(*inputs)
    assert word != END
    assert word not in array(found.words)[0]
    np.testing.assert_array_equal(found.words[1:], before[1:])
    again = model.log_probs(tensors(batch | {"words": array(found.words), "image": np.arange(3)}))
    np.testing.assert_allclose(found.log_prob, array(again).sum(axis=1), atol=1e-5)
    mixed = Ensemble([model, tiny("sat")]).word_costs(*tensors(inputs))
    np.testing.assert_allclose(mixed, costs / 2)


def test_one_of_another_size_takes_over_the_words_that_both_have():
    small, large = Veto(2, WIDE), Veto(3, WIDE)
    small.bars.assign([4.0, 5.0])
    large.bars.assign([1.0, 2.0, 3.0])
    large.take_over(small)
    assert array(large.bars).tolist() == [4, 5, 0]
    large.bars.assign([1.0, 2.0, 3.0])
    small.take_over(large)
    assert array(small.bars).tolist() == [1, 2]


def test_it_reads_all_of_imported_features_whatever_their_name():
    assert Veto(2, EncoderIdentity.imported("imported:max-pooled", 8)).width == 8


def costs_of(run, photos):
    model = load_model(run)
    features = extract(photos, load_encoder("patches", model.encoder.grid)).read(photos.examples)
    costs = array(model.word_costs(*tensors(features)))
    return {word: costs[:, number] for word, number in model.vocabulary.ids().items()}


def test_train_fits_it_to_charge_for_colours_that_are_not_there(scenes, tmp_path):
    train(scenes, tmp_path, "veto.words=100", "epochs=0")
    photos = load_data(scenes).split("val", "test")
    costs = costs_of(tmp_path, photos)
    there = np.array([[colour in x.captions[0] for x in photos] for colour in COLOURS])
    charged = np.array([costs[colour] for colour in COLOURS])
    assert charged[~there].mean() > 0.1
    assert charged[~there].mean() > 4 * charged[there].mean()
    assert not costs["a"].any()


@pytest.mark.full
def test_fine_tuning_frees_the_albums_words_and_keeps_the_rest(scenes, tmp_path):
    model = tiny("cosa", "veto.words=5", encoder=load_encoder("patches", 2).identity)
    model.veto.bars.assign(np.full(FIRST_WORD + 5, 3.0))
    model.save(vetoing := tmp_path / "old.keras")
    photos = load_data(scenes).split("val", "test")
    rows = [(str(x.path), "a dog and a zebra") for x in photos]
    album = write(tmp_path / "album.csv", table([("image", "caption"), *rows]))
    flags = ("train", "fine-tune", "--from", vetoing, "--data", album, *sets("epochs=1"))
    cosa(*flags, "--out", tmp_path / "kept", *sets("epoch_steps.least=1"))
    costs = costs_of(tmp_path / "kept", photos)
    assert {word: set(x) for word, x in costs.items() if x.any()} == {
        word: {3} for word in ("runs", "on", "grass")
    }
    cosa(*flags, "--out", tmp_path / "dropped", *sets("epoch_steps.least=1", "veto.words=0"))
    assert load_model(tmp_path / "dropped").veto is None


@pytest.mark.full
def test_both_runtimes_and_the_export_follow_it(photos, tmp_path):
    model = tiny("cosa", "veto.words=3", encoder=load_encoder("patches", 2).identity)
    plain = [x.caption for x in Captioner(model).caption(photos)]
    model.veto.directions.assign(np.random.default_rng(0).normal(size=model.veto.directions.shape))
    model.veto.exempt(range(FIRST_WORD))
    expected = [x.caption for x in Captioner(model).caption(photos)]
    assert expected != plain
    model.save(tmp_path / "model.keras")
    said = shell(
        sys.executable, "-m", "cosa_keras", "caption", *photos, "--model", tmp_path, "--json"
    )
    assert [x["caption"] for x in json_lines(said)] == expected
    served = tf.saved_model.load(str(export(Captioner(tmp_path), tmp_path / "export")))
    found = served.signatures["serving_default"](tf.constant([x.read_bytes() for x in photos]))
    assert [text.decode() for text in found["caption"].numpy()] == expected


@pytest.mark.parametrize("spread", [0, 1])
def test_no_word_is_charged_on_the_strength_of_photos_that_tell_nothing(spread, monkeypatch):
    chance, model = (
        np.random.default_rng(0),
        CaptionModel(SATCell(len(WORDS), 4), WORDS, WIDE, veto_words=2),
    )
    vectors = (0.3 + spread * chance.normal(size=(20, WIDE.width))).astype("float32")
    examples = [Example(n, "", Path(), ("a dog" if n < 6 else "a",), "train") for n in range(20)]
    monkeypatch.setattr(probing, "_vectors", lambda *_: (vectors, examples))
    probing.fit_veto(model.veto, model.vocabulary, None, price=1, slack=0)
    batch = tensors(make_batch(width=WIDE.width))
    assert not array(model.word_costs(batch["features"], batch["mask"]))[:, FIRST_WORD].any()

"""`--from` on captions with new words."""

import json

import numpy as np
import pytest

from cosa_keras import Captioner, CaptionModel, Decoding, Vocabulary, load_encoder, load_model
from cosa_keras.cells import CoSACell, SATCell
from cosa_keras.training.keeping import share_to_keep
from cosa_keras.training.origin import check_origin, inherited, settings_of, take_weights
from cosa_keras.training.recipes.loading import load_recipe
from cosa_keras.training.recipes.reading import read_request
from cosa_keras.training.runs import version_1

from commands import cosa, history, mistake, sets, state, train
from formats import table, write
from helpers import SIZES, make_batch, model_of, tensors
from zoo import RECIPES, tiny


@pytest.mark.parametrize("name", RECIPES)
def test_new_words_take_little_from_what_was_learnt(name):
    old = tiny(name)
    vocabulary = old.vocabulary.grown(["zebra zebra yak"], min_count=2)
    assert vocabulary.words == (*old.vocabulary.words, "zebra")
    cell = type(old.cell).from_config({**old.cell.get_config(), "vocabulary_size": len(vocabulary)})
    new = CaptionModel(cell, vocabulary, old.encoder, old.decoding)
    check_origin(old, new)
    take_weights(old, new)
    for before, after in zip(old.cell.get_weights(), new.cell.get_weights(), strict=True):
        np.testing.assert_array_equal(after[tuple(map(slice, before.shape))], before)
    # By Jensen's inequality, the mean of n logits gets at most 1 / n of their probability.
    before, after = (np.array(m(tensors(make_batch()))["log_probs"])[:, 0] for m in (old, new))
    assert np.all(before - after >= -1e-5)
    assert np.all(before - after < np.log1p(1 / len(old.vocabulary.words)))


@pytest.mark.full
def test_fine_tuning_learns_a_new_word_and_keeps_the_ids_of_the_old(run, scenes, tmp_path):
    text = (scenes / "dataset.json").read_text().replace('"raw": "', '"raw": "Behold ')
    data, flags = (
        write(tmp_path / "dataset.json", text),
        ["--from", run, "--images", scenes / "images"],
    )
    first = train(data, tmp_path / "run", "epochs=1", "lr=0.03", flags=flags).stderr
    resumed = train(data, tmp_path / "run", "epochs=8", "lr=0.03", flags=flags).stderr
    assert "which the model gains: 1." in first
    assert "Before training: validation CIDEr-D" in first
    assert "Before training" not in resumed
    words = load_model(tmp_path / "run").vocabulary.words
    assert words == (*load_model(run).vocabulary.words, "behold")
    (found,) = Captioner(tmp_path / "run").caption(next((scenes / "images").glob("test-*")))
    assert found.caption.startswith("behold ")


@pytest.mark.parametrize("gated", [False, True])
def test_a_recipe_takes_the_form_of_its_starting_models_heads(gated):
    cell = CoSACell(**SIZES, gated_hidden=gated, own_classifier=not gated)
    request = read_request("cosa")
    settings = inherited(request, request.settings, settings_of(model_of(cell)))
    assert (settings["cell.gated_hidden"], settings["cell.own_classifier"]) == (gated, not gated)


def test_an_epoch_must_beat_the_model_that_the_run_started_from(run, scenes, tmp_path, monkeypatch):
    scores = iter([50.0, 30.0, 40.0])
    monkeypatch.setattr(
        "cosa_keras.training.callbacks.epochs.score",
        lambda *_: dict.fromkeys(("CIDEr-D", "BLEU-4", "ROUGE-L"), next(scores)),
    )
    said = train(scenes, tmp_path, "epochs=2", flags=["--from", run]).stderr
    assert "The best model is that of --from, at CIDEr-D 50.0" in said
    np.testing.assert_equal(*(load_model(x).cell.get_weights() for x in (tmp_path, run)))


def test_what_is_kept_is_the_share_of_lone_pairs_of_known_words():
    known = Vocabulary(["a", "dog", "cat", "runs"])
    groups = [("A dog runs.", "a dog"), ("a cat runs",), ("a yak runs",)]
    # The photos have 5, 4 and 4 pairs. "a dog", "dog runs", "dog.", "a cat" and "cat runs" count.
    assert share_to_keep(groups, known) == pytest.approx(5 / 13)
    assert share_to_keep([("a dog",)] * 9, known) == 0.02
    assert share_to_keep([("ein Hund",), ("eine Katze",)], known) == 0.02


@pytest.mark.full
def test_a_varied_album_moves_the_model_less_and_its_run_resumes(run, photos, tmp_path):
    words = load_model(run).vocabulary.words
    rows = [(x, " ".join(words[3 * n : 3 * n + 3])) for n, x in enumerate(photos)]
    data = write(tmp_path / "album.csv", table([("image", "caption"), *rows]))
    flags = ("--from", run, "--data", data, "--out", out := tmp_path / "run")
    for epochs in (2, 3):
        changes = sets(f"epochs={epochs}", "epoch_steps.least=20", "average_epochs=auto")
        cosa("train", "fine-tune", *flags, *changes)
        assert load_recipe(str(out / "recipe.yaml")).average_epochs == round(2 / -np.log(0.6), 2)
    old, kept = (load_model(x).cell.lstm.gates.kernel.numpy() for x in (run, out))
    last = state(out)["model/cell/lstm/gates/kernel"]
    assert 0 < np.linalg.norm(kept - old) < 0.6 * np.linalg.norm(last - old)


def test_fine_tune_needs_a_model(scenes, tmp_path):
    flags = ("--data", scenes, "--out", tmp_path, "--encoder", "patches", "--set", "epochs=0")
    assert "--from bundled" in mistake("train", "fine-tune", *flags)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["base", "anet-no-residual"])
def test_a_model_brings_its_own_recipe(name, scenes, tmp_path):
    search = ("length_penalty=0.4", "repeat_penalty=1.5")
    old = tiny(name, *search, encoder=load_encoder("patches", 2).identity)
    old.save(file := tmp_path / "old.keras")
    flags = ("--data", scenes, "--out", tmp_path / "run", *sets("epochs=0", "beam=4"))
    cosa("train", "fine-tune", "--from", file, *flags)
    new = load_model(tmp_path / "run")
    assert type(new.cell) is type(old.cell)
    assert new.decoding == Decoding(beam=4, max_length=6, length_penalty=0.4, repeat_penalty=1.5)
    np.testing.assert_equal(new.cell.get_weights(), old.cell.get_weights())


def test_origin_and_terms_follow_a_model_into_its_descendants_and_their_export(scenes, tmp_path):
    # A model as the release tuned one from its bundled model: those words, and no provenance.
    words = Vocabulary([*version_1.bundled_model("cffd35ce9ffe1003").vocabulary.words, "zebra"])
    cell, encoder = SATCell(len(words), 4), load_encoder("patches", 2).identity
    config = CaptionModel(cell, words, encoder).get_config() | {"format": 1}
    config.pop("provenance", None)
    CaptionModel.from_config(config).save(tmp_path / "first.keras")
    for start, out in (("first.keras", "second"), ("second", "third")):
        flags = ("--from", tmp_path / start, "--data", scenes, "--out", tmp_path / out)
        assert "non-commercial" in cosa("train", "fine-tune", *flags, "--set=epochs=0").stderr
    cosa("export", tmp_path / "third", tmp_path / "served")
    text = (tmp_path / "served/1/assets.extra/card.json").read_text()
    (card,) = json.loads(text)["models"]
    assert [x.split()[0] for x in card["tuned_from"]] == ["first.keras", "second/model.keras"]
    assert "non-commercial" in card["terms"][0]
    assert str(tmp_path) not in text


def test_new_words_have_embeddings_as_unlike_each_other_as_the_old():
    old = tiny("base")
    vocabulary = old.vocabulary.grown([f"w{n}" for n in range(200)], min_count=1)
    cell = type(old.cell).from_config({**old.cell.get_config(), "vocabulary_size": len(vocabulary)})
    take_weights(old, CaptionModel(cell, vocabulary, old.encoder))
    had, new = np.split(cell.word_embedding.embeddings.numpy(), [len(old.vocabulary)])
    np.testing.assert_allclose(new.std(axis=0), had.std(axis=0), rtol=0.2)


@pytest.mark.full
def test_too_few_validation_photos_choose_nothing(run, scenes, tmp_path, monkeypatch):
    scores = iter([50.0, 40.0, 30.0])
    monkeypatch.setattr(
        "cosa_keras.training.callbacks.epochs.score",
        lambda *_: dict.fromkeys(("CIDEr-D", "BLEU-4", "ROUGE-L"), next(scores)),
    )
    train(scenes, tmp_path, "epochs=2", "least_validation=7", flags=["--from", run])
    assert history(tmp_path)["best_epoch"] == 2
    assert load_model(tmp_path).steps_taken.numpy() == 2 * 40 / 8

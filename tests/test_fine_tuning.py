"""`--from` on captions with new words."""

import numpy as np
import pytest

from cosa_keras import Captioner, CaptionModel, load_model
from cosa_keras.training.origin import check_origin, take_weights

from commands import train
from formats import write
from helpers import make_batch, tensors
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

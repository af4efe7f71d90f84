"""Several models as one."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import CosaError, Ensemble, Vocabulary, load_model
from cosa_keras.cells import SATCell

from commands import cosa, history, json_lines, mistake
from helpers import ENCODER, SIZES, array, make_batch, model_of, tensors
from zoo import tiny


def test_a_model_with_itself_is_that_model():
    model, batch = tiny("cosa"), make_batch()
    alone, twice = (
        m.search(batch["features"], batch["mask"]) for m in (model, Ensemble([model] * 2))
    )
    np.testing.assert_array_equal(twice.words, alone.words)
    np.testing.assert_allclose(twice.log_prob, alone.log_prob, atol=1e-5)


def test_a_captions_score_is_that_of_the_mean_of_different_models():
    members, batch = [tiny(name) for name in ("cosa", "updown", "anet")], make_batch()
    found = Ensemble(members).search(batch["features"], batch["mask"])
    said = {**batch, "words": array(found.words), "image": np.arange(3, dtype="int32")}
    each = [np.exp(array(member(tensors(said))["log_probs"])) for member in members]
    np.testing.assert_allclose(found.log_prob, np.log(np.mean(each, 0)).sum(1), atol=1e-4)


def test_other_words_or_another_encoder_are_refused_by_name(tmp_path):
    words = Vocabulary(["a", "cat", "runs", "on", "grass"])
    model_of(SATCell(**SIZES), words).save(tmp_path / "cats.keras")
    with pytest.raises(CosaError, match=r"cats.keras can't join model 1 .*only one has cat, dog"):
        Ensemble([tiny("sat"), tmp_path / "cats.keras"])
    with pytest.raises(CosaError, match=r"model 2 can't join .* its encoder is other"):
        Ensemble([tiny("sat"), tiny("sat", encoder=replace(ENCODER, name="other"))])


@pytest.mark.full
def test_it_evaluates_captions_and_exports_like_one_model(run, scenes, tmp_path):
    first = load_model(run)
    other = model_of(SATCell(len(first.vocabulary), 8), first.vocabulary, first.encoder)
    other.save(second := tmp_path / "other.keras")
    photos = sorted((scenes / "images").glob("test-*"))
    lines = json_lines(cosa("caption", *photos, "--model", run, "--model", second, "--json").stdout)
    served = tf.saved_model.load(cosa("export", run, second, tmp_path / "served").stdout.strip())
    found = served.signatures["serving_default"](tf.constant([p.read_bytes() for p in photos]))
    assert [text.decode() for text in found["caption"].numpy()] == [x["caption"] for x in lines]
    assert found["log_prob"].numpy() == pytest.approx([x["log_prob"] for x in lines], abs=1e-4)
    cosa("evaluate", run, second, "--data", scenes, "--out", out := tmp_path / "results.json")
    assert {x["caption"] for x in json.loads(out.read_text())} == {x["caption"] for x in lines}
    shown = cosa("evaluate", run, run, "--data", scenes, "--split=val", "--json", "--out", out)
    assert json.loads(shown.stdout)["CIDEr-D"] == pytest.approx(history(run)["best_score"])


def test_a_forgotten_export_folder_is_not_taken_from_the_models(run):
    assert "The last argument is the folder" in mistake("export", run, run)

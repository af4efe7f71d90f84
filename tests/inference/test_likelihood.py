"""The loss of a word."""

import numpy as np
import pytest

from cosa_keras import Captioner, Ensemble, Vocabulary, extract, load_data, load_encoder
from cosa_keras.cells import CoSACell, SATCell

from helpers import array, model_of, step_through


def chances(model, features, example, caption):
    """Of each token in turn, by stepping the cell. The model cuts captions at six."""
    (ids,) = model.vocabulary.encode([caption])
    regions, mask = features.read([example])
    batch = {"features": regions, "mask": mask, "words": np.int32([ids[:6]]), "image": [0]}
    steps = zip(step_through(model.cell, batch), ids, strict=False)
    return np.exp([array(readout.words.log_probs())[0, word] for readout, word in steps])


@pytest.mark.parametrize("kinds", [[CoSACell], [CoSACell, SATCell]])
def test_it_is_the_mean_negative_log_likelihood_with_no_smoothing(kinds, scenes, monkeypatch):
    monkeypatch.setattr("cosa_keras.inference.likelihood._PHOTOS_A_BATCH", 4)
    encoder = load_encoder("patches", 2)
    features = extract(load_data(scenes).split("val"), encoder)
    words = Vocabulary(["a", "red", "circle", "the", "at"])
    models = [model_of(kind(len(words), 6), words, encoder.identity) for kind in kinds]
    models[0].compile(label_smoothing=0.3)
    each = [
        np.concatenate(
            [-np.log(np.mean([chances(m, features, x, c) for m in models], 0)) for c in x.captions]
        )
        for x in features.data
    ]
    found = Captioner(Ensemble(models) if models[1:] else models[0]).losses(features)
    np.testing.assert_allclose(found.sums, [x.sum() for x in each], rtol=1e-4)
    assert found.mean == pytest.approx(np.concatenate(each).mean(), rel=1e-4)

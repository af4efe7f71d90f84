"""The least confident tenth against the rest."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from pycocoevalcap.cider.cider import Cider

from cosa_keras import Captioner, CosaError
from cosa_keras.metrics.confidence import cider_by_confidence
from cosa_keras.metrics.scores import Scored

from commands import cosa


def test_the_two_scores_are_means_of_the_official_ones():
    chance = random.Random(0)
    captions, truths = ([" ".join(chance.choices("vwxyz", k=6)) for _ in range(25)] for _ in "ab")
    references = [[truth] for truth in truths]
    each = (
        100
        * Cider().compute_score(
            dict(enumerate(references)), {n: [x] for n, x in enumerate(captions)}
        )[1]
    )
    confidences = [{7: 0.2, 19: 0.1}.get(n, 0.3 + n / 100) for n in range(25)]
    found = cider_by_confidence(Scored(captions, references), confidences)
    assert found == pytest.approx((each[[7, 19]].mean(), np.delete(each, [7, 19]).mean()))


def test_there_is_no_tenth_of_a_few_captions_or_of_equal_ones():
    nine, ten = (Scored(["a dog"] * n, [["a cat"]] * n) for n in (9, 10))
    assert cider_by_confidence(nine, np.linspace(0, 1, 9)) is None
    assert cider_by_confidence(ten, [0.5] * 10) is None
    with pytest.raises(CosaError, match="10 captions, but 9 confidences"):
        cider_by_confidence(ten, [0.5] * 9)


def test_evaluate_ranks_captions_by_their_own_confidence(run, scenes, tmp_path, monkeypatch):
    def falling(captioner, features, original=Captioner.caption_features):
        captions = enumerate(original(captioner, features), 1)
        return [replace(caption, confidence=1 / n) for n, caption in captions]

    monkeypatch.setattr(Captioner, "caption_features", falling)
    flags = ("--out", tmp_path / "out.json", "--per-image", tmp_path / "each.json", "--json")
    scores = json.loads(cosa("evaluate", run, "--data", scenes, "--split=train", *flags).stdout)
    each = json.loads((tmp_path / "each.json").read_text())
    assert [x["confidence"] for x in each] == [1 / n for n in range(1, 41)]
    for name, part in (("least_confident", each[36:]), ("rest", each[:36])):
        assert scores[f"CIDEr-D_{name}"] == pytest.approx(np.mean([x["CIDEr-D"] for x in part]))

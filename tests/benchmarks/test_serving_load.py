"""The server's benchmark and its check of each answer. Nothing here looks at a time."""

import json

import pytest

from benchmarks import serving_load, workload


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"log_prob": -2.00001}, "own"),
        ({"log_prob": -2.01}, "other"),
        ({"caption": "a cat"}, "other"),
        ({"ok": False}, "other"),
    ],
)
def test_another_photos_answer_is_told_from_its_own(change, verdict):
    own = {"ok": True, "caption": "a dog", "log_prob": -2.0}
    assert serving_load.verdict(200, json.dumps({"predictions": [own | change]}), own) == verdict
    assert serving_load.verdict(503, b"", own) == "status 503"


@pytest.mark.full
def test_sixteen_clients_get_the_answers_of_cosa_caption(run):
    figures, ratios = serving_load.measure(workload.TINY, run)
    served = figures["serve"]
    assert (served["answers"], served["bad_requests"]) == ({"own": 100}, 10)
    assert figures["caption"]["different_answers"] > 6
    assert len(served["resident_mib"]) == 10
    assert ratios["serve_own_answers"] == 1

"""The benchmark's work and its checks. Nothing here looks at a time."""

import json
import sys
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks import contest, workload
from cosa_keras.text import vocabulary
from cosa_keras.text.tokenizer import Tokenizer

from commands import shell
from places import ROOT


def test_the_benchmark_has_the_packages_special_ids():
    for name in ("PAD", "START", "END", "FIRST_WORD"):
        assert getattr(workload, name) == getattr(vocabulary, name)


def test_the_histogram_is_cocos(real_data):
    coco = json.loads((real_data / "coco" / "captions_val2017.json").read_text())
    words = Tokenizer()([annotation["caption"] for annotation in coco["annotations"]])
    kept = json.loads((ROOT / "benchmarks" / "coco_lengths.json").read_text())["captions"]
    assert kept == Counter(str(len(caption)) for caption in words)


def test_a_words_operations_are_near_a_count_by_hand():
    one, two = ({"words": np.ones((1, n)), "mask": np.ones((1, 36))} for n in (1, 2))
    more = workload.PAPER.training_flops(two) - workload.PAPER.training_flops(one)
    # Millions of multiply-adds: 14 heads, the memory's keys, the LSTM, and the rest.
    assert more / 6 / 1e6 == pytest.approx(133 + 55 + 12 + 6, rel=0.01)


@pytest.mark.parametrize("theirs", [{"loss": 2.01}, {"captions": [[[5]]]}])
def test_a_baseline_that_disagrees_stops_the_benchmark(monkeypatch, theirs):
    ours = {"loss": 2.0, "captions": [[[4]]]}
    answers = {"ours.answers": ({}, {}, ours), "baseline.jobs.answers": ours | theirs}
    monkeypatch.setattr(contest, "apart", lambda job, *_: answers[job])
    with pytest.raises(SystemExit, match="disagrees"):
        contest.agreement(workload.TINY)


@pytest.mark.full
@pytest.mark.skipif(not find_spec("torch"), reason="`make bench` installs PyTorch")
def test_a_tiny_benchmark_writes_every_ratio(tmp_path):
    shell(sys.executable, "-m", "benchmarks", tmp_path / "bench.json", "--tiny", cwd=ROOT)
    figures = json.loads((tmp_path / "bench.json").read_text())
    for name in ("beam2", "beam5"):
        ours, theirs = (figures["search"][name][x]["median_seconds"] for x in ("ours", "baseline"))
        assert figures["ratios"][f"cosa_{name}"] == pytest.approx(theirs / ours)


def test_ratios_set_like_against_like_and_best_against_best(monkeypatch):
    seconds = {"ours": {"float32": 2, "half": 1}, "baseline": {"float32": 6, "half": 8}}

    def measured(job, size, precision, steps):
        side = job.partition(".")[0]
        memory = {"peak_gpu_mib": None, "peak_resident_mib": 100 if side == "ours" else 400}
        return {"median_seconds": seconds[side][precision], "gflops": 5, **memory}

    monkeypatch.setattr(contest, "apart", measured)
    machine = {side: {"matmul_gflops": {"float32": 10, "half": 20}} for side in seconds}
    _, ratios = contest.training(workload.TINY, machine, steps=1)
    assert ratios == {"cosa_train_float32": 3, "cosa_train_best": 6, "cosa_train_memory": 0.25}

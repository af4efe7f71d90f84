"""The benchmark's work and its checks. Nothing here looks at a time."""

import json
import sys
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import __main__ as benchmark
from benchmarks import contest, step, workload
from cosa_keras import Vocabulary, load_data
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

    monkeypatch.setattr(contest, "in_turns", lambda jobs: [measured(*job) for job in jobs])
    machine = {x: {"gpu": None, "matmul_gflops": {"float32": 10, "half": 20}} for x in seconds}
    _, ratios = contest.training(workload.TINY, machine, steps=1)
    assert ratios == {"cosa_train_float32": 3, "cosa_train_best": 6, "cosa_train_memory": 0.25}


@pytest.mark.full
@pytest.mark.skipif(not find_spec("torch"), reason="`make bench` installs PyTorch")
def test_the_baselines_own_gradient_is_autograds():
    program = """
import torch
from benchmarks.baseline.linear import LoopLinear
found = []
for kind in (LoopLinear, torch.nn.Linear):
    torch.manual_seed(0)
    layer, rows = kind(3, 3), torch.randn(2, 4, 3, requires_grad=True)
    layer(layer(rows).tanh()).square().sum().backward()
    found.append([rows.grad, layer.weight.grad, layer.bias.grad])
torch.testing.assert_close(*found)
print("equal")
"""
    assert shell(sys.executable, "-c", program, cwd=ROOT) == "equal\n"


def test_a_part_run_alone_joins_those_of_the_same_machine_and_size(monkeypatch, tmp_path):
    def run(*flags):
        return CliRunner().invoke(benchmark.main, [str(tmp_path / "bench.json"), *flags])

    monkeypatch.setattr(benchmark.step, "measure", lambda _: ({"a": 1}, {"first": 0.5}))
    monkeypatch.setattr(benchmark.storage, "measure", lambda _: ({"b": 2}, {"second": 2.0}))
    assert run("--only=step").exit_code == run("--only=pipeline").exit_code == 0
    assert "another machine or size" in run("--only=step", "--tiny").output
    monkeypatch.setattr(benchmark, "processor", lambda: "another")
    assert "another machine or size" in run("--only=step").output
    figures = json.loads((tmp_path / "bench.json").read_text())
    assert (figures["step"], figures["pipeline"]) == ({"a": 1}, {"b": 2})
    assert figures["ratios"] == {"first": 0.5, "second": 2.0}


def test_a_captions_time_leaves_out_the_start_and_counts_a_short_last_batch():
    found = step.rates([(20, 100.0), (40, 106.0), (43, 107.0)], photos=85, batch_size=2)
    assert found["captions"] == (85 - 40) * 5
    assert found["seconds_a_caption"] == pytest.approx(7 / 225)


def test_the_made_up_captions_give_the_recipe_a_vocabulary_of_the_size(tmp_path):
    step.write_data(tmp_path, workload.TINY, photos=4)
    data = load_data(tmp_path / "captions.csv").split("train")
    assert len(data.captions) == 20
    assert len(Vocabulary.from_captions(data.captions, 5)) == workload.TINY.vocabulary

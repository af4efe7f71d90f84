"""Steering, diverse captions and confidence, through `Captioner` and the flags."""

import itertools
import math
from collections import Counter

import click
import pytest

from cosa_keras import Captioner, CosaError
from cosa_keras.cli.steering import steered, steering

from commands import cosa, invoke, json_lines


@pytest.fixture(scope="module")
def captioner(run):
    return Captioner(run)


@pytest.fixture(scope="module")
def flagged(captioner, photos):
    def captions(*flags, **more):
        found = []

        @click.command()
        @steering
        def command(**given):
            found.extend(steered(captioner, given, **more)(photos[:2]))

        invoke(command, *flags)
        return [[x.caption.split() for x in photo] for photo in found]

    return captions


def test_confidence_is_the_geometric_mean_of_the_probabilities(captioner, photos):
    *results, bad = captioner.caption([*photos, "gone.jpg"])
    for x in results:
        tokens = len(x.caption.split()) + x.finished
        assert x.confidence == pytest.approx(math.exp(x.log_prob / tokens), rel=1e-4)
    assert bad.confidence == 0


def test_a_prefix_counts_in_log_prob_and_not_in_confidence(captioner, photos):
    (found,) = captioner.sample(photos[0], 3, prefix="blue blue", min_length=3)
    own = [(len(x.caption.split()) - 2 + x.finished) * math.log(x.confidence) for x in found]
    of_prefix = [x.log_prob - rest for x, rest in zip(found, own, strict=True)]
    assert len(set(own)) > 1
    assert of_prefix == pytest.approx([of_prefix[0]] * 3, abs=1e-3)
    assert of_prefix[0] < -1


@pytest.mark.parametrize("way", [{"n_best": 3}, {"drawing": {"count": 3}}])
def test_the_flags_steer_each_of_several_captions(flagged, way):
    found = flagged("--prefix=Blue", "--exclude=a", "--exclude=red", "--min-length=9", **way)
    assert list(map(len, found)) == [3, 3]
    for words in itertools.chain(*found):
        assert words[0] == "blue"
        assert len(words) >= 9
        assert not {"a", "red"} & set(words)


def test_diverse_captions_start_with_the_best_and_differ_in_a_third_of_their_words(
    captioner, photos, flagged
):
    found = flagged("--diverse=4")
    assert [[x[0]] for x in found] == flagged()
    for photo in found:
        assert len(photo) == 4
        for earlier, later in itertools.combinations(photo, 2):
            assert (Counter(later) - Counter(earlier)).total() >= max(2, len(later) / 3)
    assert [x.caption.split() for x in captioner.diverse(photos[1], 4)[0]] == found[1]


def test_diverse_captions_each_hold_an_included_word(flagged):
    found = list(itertools.chain(*flagged("--diverse=3", "--include=green")))
    assert len(found) == 6
    assert all("green" in words for words in found)


def test_where_few_captions_are_possible_fewer_come(captioner, photos):
    others = set(captioner.model.vocabulary.words) - {"red"}
    (found,) = captioner.diverse(photos[0], 20, exclude=others)
    assert 1 <= len(found) < 20


def test_what_does_not_go_together_is_refused_before_any_photo_is_read(run, captioner):
    flags = dict.fromkeys(["prefix", "include", "exclude", "min_length"]) | {"diverse": 2}
    for call, message in (
        (lambda: captioner.stream_samples([], include="red"), "use --diverse or --n-best"),
        (lambda: captioner.stream_diverse([], 21), "at most 20"),
        (lambda: Captioner(run, beam=600).stream([], include="red"), "2 beams of 600"),
        (lambda: steered(captioner, flags, n_best=2), "Choose one way"),
    ):
        with pytest.raises(CosaError, match=message):
            call()


def test_the_command_writes_steered_captions_to_a_file(run, photos, tmp_path):
    flags = ("--prefix", "red", "--include", "blue", "--out", out := tmp_path / "captions.jsonl")
    cosa("caption", photos[0], "--model", run, "--sentence", *flags)
    (found,) = json_lines(out.read_text())
    assert found["caption"].startswith("Red ")
    assert "blue" in found["caption"]
    assert 0 < found["confidence"] < 1

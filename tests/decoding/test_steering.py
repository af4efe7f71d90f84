"""Steered search, against trying every sentence."""

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from cosa_keras import CosaError, Decoding, Vocabulary
from cosa_keras.cells import CoSACell
from cosa_keras.decoding.sampling import sample
from cosa_keras.decoding.search import Settings, Stepper, search
from cosa_keras.decoding.steering import Steering
from cosa_keras.inference.graphs import TensorFlowRuntime
from cosa_keras.text.tokenizer import Tokenizer
from cosa_keras.text.vocabulary import END, PAD, START

from commands import logged
from helpers import array, make_batch, model_of, tensors

# `a` and `b` may repeat at no cost, and the 13 before them are never said.
WORDS = Vocabulary([*(f"w{n}" for n in range(13)), *"abcd"])
IDS, SIZE, IMAGES = WORDS.ids(), len(WORDS), 2
PETS = Vocabulary(["a", "dog", "dogs", "hot", "cat", "t-shirt", "3,000", "草", "地"])


def meets(text, prefix="", include=(), exclude=(), min_length=1):
    return (
        f"{text} ".startswith(f"{prefix} ".lstrip())
        and all(f" {x} " in f" {text} " for x in include)
        and not any(f" {x} " in f" {text} " for x in exclude)
        and len(text.split()) >= min_length
    )


def sentences(letters, most):
    return [" ".join(x) for n in range(1, most + 1) for x in itertools.product(letters, repeat=n)]


def language(seed):
    """Log-probabilities by image, the word before last, and the last word."""
    logits = np.random.default_rng(seed).normal(0, 1.5, (IMAGES, SIZE, SIZE, SIZE))
    logits[..., IDS["w0"] : IDS["a"]] = -1e4
    logits[..., END] -= 1
    return (logits - np.log(np.exp(logits).sum(-1, keepdims=True))).astype("float32")


def stepper_of(table, copies):
    image = ops.arange(IMAGES * copies) // copies

    def predict(before, last):
        return tf.gather_nd(table, tf.stack([image, before, last], 1)), last

    start, free = image * 0 + START, range(IDS["w0"], IDS["c"])
    return Stepper(start, predict, lambda last, parents, _: tf.gather(last, parents), free=free)


@tf.function(autograph=False, reduce_retracing=True)
def graph(table, settings, count, rules, costs):
    stepper = stepper_of(table, settings.beam * rules.bank_count)
    return search(stepper, IMAGES, settings, count, rules, costs)


@cache
def traced():
    """As on LiteRT, where every option is an input."""
    whole, real = tf.TensorSpec((), tf.int32), tf.TensorSpec(())
    rules = Steering().rules
    specs = type(rules)(*(tf.TensorSpec([None] * np.ndim(x), tf.int32) for x in rules))
    table, costs = tf.TensorSpec((IMAGES, SIZE, SIZE, SIZE)), tf.TensorSpec((IMAGES, SIZE))
    return graph.get_concrete_function(
        table, Settings(whole, whole, real, real), whole, specs, costs
    )


def searched(table, decoding, count, wishes, costs=0.0):
    """Each image's (text, log_prob, finished)."""
    rules = Steering.of(WORDS, decoding.max_length, **wishes).rules
    inputs = table, Settings(**vars(decoding)), count, rules, np.full((IMAGES, SIZE), costs, "f")
    found = traced()(*tf.nest.map_structure(tf.constant, inputs))
    rows = [(WORDS.decode(x), y, z) for x, y, z, _ in zip(*map(array, found), strict=True)]
    return [[x for x in rows[n * count :][:count] if x[1] > -1e20] for n in range(IMAGES)]


def terms(table, text):
    ids = [START, START, *(IDS[x] for x in text.split()), END]
    return [float(table[tuple(ids[n : n + 3])]) for n in range(len(ids) - 2)]


def rank(table, text, decoding, prefix, costs):
    words, given = text.split(), len(prefix.split())
    repeats = sum(x in "cd" and x in words[:n] for n, x in enumerate(words) if n >= given)
    own = terms(table, text)[given:]
    cost = repeats * decoding.repeat_penalty + sum(costs[IDS[x]] for x in words[given:])
    return (sum(own) - cost) / len(own) ** decoding.length_penalty


def random_wishes(chance):
    def phrase(most):
        return " ".join(chance.choices("abcd", k=chance.randint(1, most)))

    return {
        "prefix": chance.choice(["", "", phrase(2)]),
        "include": [phrase(3) for _ in range(chance.randint(0, 2))],
        "exclude": [phrase(3) for _ in range(chance.randint(0, 2))],
        "min_length": chance.choice([1, 1, 3, 4]),
    }


def test_a_wide_beam_equals_exhaustive_search_and_only_the_impossible_is_refused():
    chance, every, refused = random.Random(0), sentences("abcd", 4), 0
    for seed in range(80):
        table, wishes = language(seed), random_wishes(chance)
        decoding = Decoding(450, 5, chance.choice([0.0, 0.7, 1.5]), chance.choice([0.0, 2.0]))
        costs = np.random.default_rng(seed).random((IMAGES, SIZE)) * (np.arange(SIZE) > END)
        possible = [x for x in every if meets(x, **wishes)]
        if not possible:
            refused += 1
            try:
                found = searched(table, decoding, 3, wishes)
            except CosaError:
                continue
            # Some are possible only with one of the words that are never said.
            assert all("w" in x[0][0] and meets(x[0][0], **wishes) for x in found), wishes
            continue
        for own, prices, found in zip(
            table, costs, searched(table, decoding, 3, wishes, costs), strict=True
        ):
            ranks = {x: rank(own, x, decoding, wishes["prefix"], prices) for x in possible}
            best = sorted(possible, key=ranks.get, reverse=True)[:3]
            expected = [(x, pytest.approx(sum(terms(own, x)), abs=1e-3), True) for x in best]
            assert found[: len(best)] == expected, wishes
    assert 5 < refused < 40


@pytest.mark.parametrize("beam", [1, 3])
def test_a_narrow_beam_always_finds_a_caption_that_meets_the_wishes(beam):
    chance, cut_off = random.Random(beam), 0
    for seed in range(60):
        wishes = random_wishes(chance)
        try:
            found = searched(language(seed), Decoding(beam, 7, 1.0, 2.0), beam, wishes)
        except CosaError:
            continue
        assert all(found), wishes
        for text, _, finished in itertools.chain(*found):
            assert meets(text, **wishes), wishes
            cut_off += not finished
    assert cut_off


def test_on_a_tiny_model_a_wide_beam_equals_exhaustive_search():
    vocabulary, every = Vocabulary("abc"), sentences("abc", 4)
    model, batch = model_of(CoSACell(len(vocabulary), 6, k=2), vocabulary), make_batch()
    features, runtime = batch["features"].astype("float16"), TensorFlowRuntime(model)
    ids = [[*("abc".index(x) + 4 for x in text.split()), END, *[PAD] * 3][:5] for text in every]
    pairs = {"words": np.tile(np.int32(ids), (3, 1)), "image": np.arange(3).repeat(len(ids))}
    scored = model(tensors({**batch, **pairs, "features": features.astype("float32")}))
    totals = array(scored["log_probs"]).sum(axis=1).reshape(3, -1)
    for wishes in (
        {"include": ["b", "c"], "min_length": 4},
        {"prefix": "c", "include": ["a b a"]},
        {"include": ["a", "c"], "exclude": ["b", "c c"]},
    ):
        rules = Steering.of(vocabulary, 5, **wishes).rules
        found = runtime.search(features, batch["mask"], Decoding(128, 5), 1, rules)
        possible = np.where([meets(x, **wishes) for x in every], totals, -np.inf)
        assert list(map(vocabulary.decode, found["words"])) == [
            every[n] for n in possible.argmax(1)
        ]
        np.testing.assert_allclose(found["log_prob"], possible.max(axis=1), atol=1e-4)
        np.testing.assert_allclose(found["word_log_probs"].sum(1), found["log_prob"], atol=1e-4)


def test_samples_meet_the_wishes_and_keep_the_models_log_prob():
    table, wishes = language(0), {"prefix": "c a", "exclude": ["d", "a b"], "min_length": 4}
    draws = np.random.default_rng(0).random((IMAGES * 100, 8), "float32")
    rules = Steering.of(WORDS, 8, **wishes).rules
    found = sample(stepper_of(table, 100), tensors(draws), 1.0, rules)
    texts = list(map(WORDS.decode, array(found.words)))
    assert all(meets(text, **wishes) for text in texts)
    assert len(set(texts)) > 20
    expected = [sum(terms(table[n // 100], text)[:8]) for n, text in enumerate(texts)]
    np.testing.assert_allclose(found.log_prob, expected, atol=1e-3)


def test_only_a_minimum_length_widens_the_beam():
    def beam(given, **wishes):
        return Steering.of(PETS, 24, **wishes).widened(Decoding(given)).beam

    assert [beam(3, include="dog"), beam(3, min_length=9), beam(50, min_length=9)] == [3, 20, 50]


def test_confidence_leaves_out_what_was_asked_for():
    ids = [*(PETS.ids()[x] for x in ["a", "cat", "hot", "dog", "dog"]), END, PAD]
    log_probs = np.log([0.01, 0.9, 0.02, 0.03, 0.4, 0.6, 1])
    steering = Steering.of(PETS, 9, prefix="a", include="hot dog")
    assert steering.confidence(ids, log_probs) == pytest.approx(math.cbrt(0.9 * 0.4 * 0.6))
    assert Steering().confidence(ids, log_probs) == pytest.approx(np.exp(log_probs[:6].mean()))


def test_text_is_split_as_the_models_captions_were():
    steering = Steering.of(PETS, 24, prefix=" A DOG, ", include=["T-Shirt.", "3,000", "草地"])
    assert (steering.prefix, steering.include) == ((4, 5), ((9,), (10,), (11, 12)))
    text = "İki Straße\u2019s (x) 3.5"
    for tokenizer in (Tokenizer(r"(\S)\S*", lowercase=False), Tokenizer(plain_i=False)):
        assert [tokenizer.words(text)] == tokenizer([text])


def test_an_excluded_word_that_the_model_lacks_is_named_and_does_no_harm():
    with logged() as lines:
        rules = Steering.of(PETS, 9, exclude=["catt", "hot zebra", "dog"]).rules
    assert "'catt' (it has 'cat'), 'zebra'" in lines[0]
    assert rules.named[4:].tolist() == [PETS.ids()["dog"]]


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"include": "dogg"}, r"`include` .* lacks: 'dogg' \(it has 'dog', 'dogs'\)"),
        ({"prefix": "a zebra"}, "`prefix` .* lacks: 'zebra'"),
        ({"include": "hot dog", "exclude": "Dog"}, "asks for 'hot dog', and `exclude` forbids"),
        ({"prefix": "a hot dog", "exclude": "hot dog"}, "`prefix` asks for"),
        ({"min_length": 5}, "`max_length` of 6"),
        ({"prefix": "a a a", "include": ["cat", "dog"]}, "`max_length` of 6"),
        ({"prefix": "a " * 4000}, "`max_length` of 4001"),
        ({"prefix": "a " * 6000}, "over 10,000 characters"),
        ({"min_length": 0}, "`min_length` must be"),
        ({"include": "?!"}, "must hold a word"),
        ({"include": ""}, "must hold a word"),
        ({"exclude": [3]}, "must be text"),
        ({"exclude": "dog, cat"}, "repeat --exclude"),
        ({"exclude": PETS.words}, "every word"),
        ({"exclude": "a " * 9}, "at most 8 words"),
        ({"exclude": map(str, range(201))}, "at most 200 words"),
        ({"include": PETS.words[:6]}, "at most 5 words"),
    ],
)
def test_a_wish_that_cannot_be_met_says_why(wishes, message):
    with pytest.raises(CosaError, match=message):
        Steering.of(PETS, 5, **wishes)

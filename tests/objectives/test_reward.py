"""The tensor reward against a plain CIDEr-D."""

import random

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import Vocabulary, load_data
from cosa_keras.objectives.reward import Reward
from cosa_keras.objectives.reward_table import RewardTable

from helpers import array, tensors
from reference.cider import scorer

SPECIAL = ["<pad>", "<start>", "<end>", "<unk>"]


def both_rewards(vocabulary, corpus, samples, length=12, xla=False):
    """`samples` are (image, tokens)."""
    ids = {word: number for number, word in enumerate([*SPECIAL, *vocabulary.words])}
    words, real = np.zeros((len(samples), length), "int32"), np.zeros((len(samples), length), bool)
    for row, (_, tokens) in enumerate(samples):
        words[row, : len(tokens)], real[row, : len(tokens)] = [ids[t] for t in tokens], True
    table = RewardTable(vocabulary, corpus)
    inputs = tensors([words, real, *table.of([corpus[image] for image, _ in samples])])
    reward = tf.function(Reward(table), jit_compile=True, autograph=False) if xla else Reward(table)
    split = [[[*words, "<end>"] for words in vocabulary.tokenizer(image)] for image in corpus]
    score = scorer(split)
    return array(reward(*inputs)), [score(tokens, split[image]) for image, tokens in samples]


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_plain_cider_on_random_captions(seed):
    chance = random.Random(seed)
    vocabulary = Vocabulary(f"w{n}" for n in range(50_000 - 4 if seed % 2 else 3))
    known = [*vocabulary.words[:1], *vocabulary.words[-2:]]  # So few that n-grams repeat.

    def some(words, most):
        return chance.choices(words, k=chance.randint(0, most))

    corpus = [
        tuple(" ".join(some([*known, "rare", "odd"], 20)) for _ in range(count))
        for count in chance.choices([1, 2, 5, 40], k=chance.randint(2, 8))
    ]
    samples = [(0, ["<end>"]), (0, []), (1, chance.choices(known, k=12))]  # Empty, and cut off.
    for image, references in enumerate(corpus):
        copied = [w if w in known else "<unk>" for w in references[0].split()[:11]]
        noise = some([*known * 3, "<unk>", "<pad>", "<start>"], 11)
        samples += [(image, [*copied, "<end>"]), (image, [*noise, "<end>"])]
    found, expected = both_rewards(vocabulary, corpus, samples, xla=seed == 1)
    assert max(expected) > 0
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_it_equals_plain_cider_on_real_captions(real_data):
    examples = load_data(real_data / "flickr8k").split("train").examples[:1000]
    corpus = [example.captions[1:] for example in examples]
    vocabulary = Vocabulary.from_captions([c for image in corpus for c in image])
    held_out = vocabulary.tokenizer([example.captions[0] for example in examples[:300]])
    samples = [
        (image, [*(w if w in vocabulary.words else "<unk>" for w in words), "<end>"][:24])
        for image, words in enumerate(held_out)
    ]
    found, expected = both_rewards(vocabulary, corpus, samples, length=24)
    assert np.mean(expected) > 0.4
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_unknown_word_matches_no_rare_one_and_the_end_counts():
    corpus = [("zebra",), ("a dog",), ("a cat",)]
    samples = [(0, ["<unk>"]), (1, ["a", "dog"]), (1, ["a", "dog", "<end>"])]
    (unknown, cut_off, ended), _ = both_rewards(Vocabulary(["a", "dog"]), corpus, samples)
    assert unknown == 0
    assert ended == pytest.approx(7.5)  # Three of the four orders match in full.
    assert cut_off < ended - 2

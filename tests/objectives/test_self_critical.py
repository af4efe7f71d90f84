"""The self-critical objective."""

import itertools
from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import CaptionModel, CosaError, Decoding, SelfCritical, Vocabulary
from cosa_keras.cells import CoSACell
from cosa_keras.text.vocabulary import END, START

from helpers import ENCODER, array, fit, make_batch, scramble, tensors
from reference.cider import scorer
from zoo import RECIPES, tiny

CAPTIONS = [("a dog runs", "dog runs"), ("grass", "on grass"), ("a dog on a",)]
DATA = [SimpleNamespace(captions=captions) for captions in CAPTIONS]


def critical(model, data=DATA, lr=0.02, jit_compile=False, **settings):
    """The compiled model, and a batch of all the images."""
    settings = SelfCritical(data, **settings)
    model.compile(keras.optimizers.Adam(lr), self_critical=settings, jit_compile=jit_compile)
    references, norms = model.reward_table.of([image.captions for image in data])
    batch = make_batch(regions=(5, 2, 4)[: len(data)])
    return model, {**batch, "references": references, "reference_norms": norms}


def flat(gradients):
    return np.concatenate([tf.convert_to_tensor(g).numpy().ravel() for g in gradients])


@pytest.mark.parametrize(
    ("baseline", "drop", "temperature"),
    [
        pytest.param("mean", True, 1.0, marks=pytest.mark.full),
        ("mean", True, 0.5),
        pytest.param("greedy", False, 1.0, marks=pytest.mark.full),
    ],
)
def test_the_mean_gradient_is_that_of_the_expected_reward(baseline, drop, temperature):
    vocabulary, length = Vocabulary(["a", "b"]), 3
    data = [SimpleNamespace(captions=c) for c in (("a b", "a"), ("b", "b b"))]
    cell = CoSACell(len(vocabulary), 4, k=2, dropout=0)
    model = scramble(CaptionModel(cell, vocabulary, ENCODER, Decoding(1, length)))
    cell.ham.classifier.bias.assign(np.array([-2, -2, 1, -2, 1, 1]))
    settings = {"baseline": baseline, "samples": 20_000, "temperature": temperature}
    model, batch = critical(model, data, jit_compile=not drop, **settings)
    corpus = [[[4, 5, END], [4, END]], [[5, END], [5, 5, END]]]
    everything = {
        words[: words.index(END) + 1] if END in words else words
        for words in itertools.product(range(6), repeat=length)
    }
    pairs = [(image, words) for image in range(2) for words in sorted(everything)]
    rewards = np.array([scorer(corpus)(words, corpus[image]) for image, words in pairs], "float32")
    with tf.GradientTape() as tape:
        rows = [image for image, _ in pairs]
        constants, state = cell.start(*tensors([batch["features"][rows], batch["mask"][rows]]))
        previous, log_prob = tf.fill([len(pairs)], START), 0.0
        for t in range(length):
            readout = cell.predict(constants, state, previous, None)
            previous = tf.constant([(*words, 0, 0)[t] for _, words in pairs])
            word = readout.words.choose(previous)
            policy = tf.nn.log_softmax(readout.words.log_probs() / temperature)
            drawn = tf.gather(policy, previous, batch_dims=1)
            log_prob += drawn * [float(t < len(words)) for _, words in pairs]
            state = cell.advance(constants, readout, word)
        expected_reward = tf.reduce_sum(tf.exp(log_prob) * rewards) / 2
    assert np.exp(log_prob).sum() == pytest.approx(2, abs=1e-4)
    exact = flat(tape.gradient(expected_reward, model.trainable_variables))
    estimates = []
    for _ in range(10):
        with tf.GradientTape() as tape:
            terms = model(tensors(batch), training=True)
            loss = model.compute_loss(batch, y_pred=terms)
        estimates.append(-flat(tape.gradient(loss, model.trainable_variables)))
    # One estimate is about 4% off, so an unbiased mean of ten is about 1.3% off.
    assert np.linalg.norm(np.mean(estimates, axis=0) - exact) < 0.025 * np.linalg.norm(exact)
    assert np.mean(terms["reward"]) == pytest.approx(100 * float(expected_reward), rel=0.03)


def test_what_is_logged_is_true_of_the_samples():
    model, batch = critical(tiny("cosa"), samples=30)
    terms = {name: array(x) for name, x in model(tensors(batch), training=True).items()}
    said = [[*words, END][: [*words, END].index(END)] for words in terms["words"].tolist()]
    assert terms["length"].tolist() == [len(words) for words in said]
    a, on = 4, 7
    assert terms["bad_endings"].tolist() == [words[-1:] in ([a], [on]) for words in said]
    assert 0 < terms["bad_endings"].mean() < 1
    assert terms["baseline"][0] == pytest.approx(terms["reward"][1:30].mean(), rel=1e-4)


@pytest.mark.parametrize(
    "name", [n if n == "cosa" else pytest.param(n, marks=pytest.mark.full) for n in RECIPES]
)
@pytest.mark.filterwarnings("ignore:Gradients do not exist")
def test_every_model_raises_its_reward(name):
    rewards = fit(*critical(tiny(name, "cell.dropout=0.1"), samples=16), 50)["reward"]
    assert np.mean(rewards[-5:]) > 1.5 * np.mean(rewards[:5])


@pytest.mark.full
@pytest.mark.parametrize(
    ("precision", "xla", "baseline", "temperature"),
    [
        ("mixed_float16", False, "greedy", 0.5),
        ("mixed_bfloat16", True, "mean", 0.5),
        ("float32", True, "greedy", 1.0),
    ],
)
def test_it_learns_in_half_precision_and_under_xla(precision, xla, baseline, temperature):
    model = tiny("cosa", "cell.dropout=0.1", f"precision={precision}")
    settings = {"samples": 16, "baseline": baseline, "temperature": temperature}
    rewards = fit(*critical(model, jit_compile=xla, **settings), 50)["reward"]
    assert np.mean(rewards[-5:]) > 1.5 * np.mean(rewards[:5])


def test_the_table_is_not_saved_and_mistakes_are_named(tmp_path):
    model, batch = critical(tiny("sat"))
    model.optimizer.build(model.trainable_variables)
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert reloaded.reward_table is None
    assert reloaded.count_params() == tiny("sat").count_params()
    del batch["references"]
    with pytest.raises(CosaError, match="`batches` after `compile"):
        model(tensors(batch), training=True)
    with pytest.raises(CosaError, match="`samples` must be a whole number of at least 2"):
        SelfCritical(DATA, samples=1)
    with pytest.raises(CosaError, match="`temperature` must be above 0"):
        SelfCritical(DATA, temperature=0)
    with pytest.raises(CosaError, match="are for cross-entropy"):
        model.compile(self_critical=SelfCritical(DATA), label_smoothing=0.1)


@pytest.mark.full
def test_the_greedy_baseline_is_the_policys_own_and_pays_no_veto():
    baselines = []
    for bar in (0.0, 1e3):
        model, batch = critical(tiny("base", "veto.words=5"), baseline="greedy")
        model.veto.bars.assign(bar * (np.arange(model.veto.words) > END))
        baselines.append(model.train_on_batch(batch, return_dict=True)["baseline"])
    assert baselines[0] == baselines[1] > 0

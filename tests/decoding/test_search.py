"""Search, against step functions whose right answer is known."""

import itertools

import numpy as np
import pytest
from keras import ops

from cosa_keras import CosaError, Decoding, Vocabulary
from cosa_keras.cells import CoSACell
from cosa_keras.decoding.sampling import sample
from cosa_keras.decoding.search import Stepper, search
from cosa_keras.decoding.word_table import WordTable
from cosa_keras.layers.mixture import Mixture
from cosa_keras.text.vocabulary import END, PAD, START, UNKNOWN

from helpers import SIZES, array, make_batch, model_of, tensors

A, B, C = 4, 5, 6
SMALL, DOG, CAT = 18, 19, 20


def stepper_of(table, rows):
    """A Markov chain, given as {previous: {next: probability}}."""
    probabilities = np.full((21, 21), 1e-9, "float32")
    for previous, row in table.items():
        probabilities[previous, list(row)] = list(row.values())
    return Stepper(
        ops.zeros((rows,)),
        lambda state, previous: (ops.take(np.log(probabilities), previous, axis=0), state),
        lambda readout, parents, ids: readout,
        free=(A, B, C, SMALL),
    )


def chain(table, beam, length=4, **more):
    found = search(stepper_of(table, beam), 1, Decoding(beam, length, **more))
    words, log_prob, finished, _ = (array(x)[0] for x in found)
    return words.tolist(), pytest.approx(np.exp(log_prob), rel=1e-5), finished


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_samples_come_as_often_as_their_tempered_probability(temperature):
    table = {START: {A: 0.6, B: 0.2, UNKNOWN: 0.2}, A: {END: 1.0}, B: {END: 1.0}}
    draws = np.random.default_rng(0).random((4000, 3)).astype("float32")
    found = sample(stepper_of(table, 4000), tensors(draws), temperature)
    words = array(found.words)
    assert {tuple(row) for row in words.tolist()} == {(A, END, PAD), (B, END, PAD)}
    odds = 3 ** (1 / temperature)
    assert np.mean(words[:, 0] == A) == pytest.approx(odds / (1 + odds), abs=0.02)
    np.testing.assert_allclose(np.exp(found.log_prob), np.where(words[:, 0] == A, 0.6, 0.2), 1e-5)


def test_a_beam_finds_what_greedy_search_misses():
    table = {START: {A: 0.6, B: 0.4}, A: {END: 0.4, B: 0.3, C: 0.3}, B: {END: 0.9, A: 0.1}}
    assert chain(table, beam=1) == ([A, END, PAD, PAD], 0.24, True)
    assert chain(table, beam=2) == ([B, END, PAD, PAD], 0.36, True)


def test_a_finished_beam_keeps_its_score_while_others_go_on():
    table = {START: {A: 1.0}, A: {END: 0.3, B: 0.7}, B: {C: 0.4, A: 0.3}, C: {END: 1.0}}
    assert chain(table, beam=3) == ([A, END, PAD, PAD], 0.3, True)


def test_a_finished_caption_that_is_pushed_out_of_the_beam_still_wins():
    table = {START: {A: 1.0}, A: {END: 0.3, B: 0.7}, B: {B: 0.5, C: 0.5}, C: {END: 0.4}}
    assert chain(table, beam=2) == ([A, END, PAD, PAD], 0.3, True)
    assert chain(table, beam=2, length=3) == ([A, END, PAD], 0.3, True)


def test_a_caption_is_never_empty():
    table = {START: {END: 0.9, A: 0.1}, A: {END: 1.0}}
    assert chain(table, beam=2) == ([A, END, PAD, PAD], 0.1, True)


def test_padding_start_and_unknown_are_never_emitted():
    table = {START: {PAD: 0.3, START: 0.3, UNKNOWN: 0.3, A: 0.1}, A: {UNKNOWN: 0.8, END: 0.2}}
    assert chain(table, beam=2) == ([A, END, PAD, PAD], 0.02, True)


def test_a_caption_that_never_ends_is_cut_off_and_flagged():
    table = {START: {A: 0.9, B: 0.1}, A: {A: 0.9, B: 0.1}, B: {A: 0.5, B: 0.5}}
    assert chain(table, beam=2, length=3) == ([A, A, A], 0.729, False)


def test_search_does_not_loop_and_log_prob_stays_the_models():
    table = {START: {DOG: 1.0}, DOG: {A: 0.9}, A: {DOG: 0.7, CAT: 0.3}, CAT: {END: 1.0}}
    assert chain(table, beam=1, repeat_penalty=0) == ([DOG, A, DOG, A], 0.567, False)
    assert chain(table, beam=1) == ([DOG, A, CAT, END], 0.27, True)


@pytest.mark.parametrize(
    ("word", "penalty", "said"), [(DOG, 2.1, 4), (DOG, 2.3, 1), (SMALL, 50, 4)]
)
def test_each_repeat_costs_the_same_and_a_small_word_nothing(word, penalty, said):
    table = {START: {word: 1.0}, word: {word: 0.9, END: 0.1}}  # Ending is 2.2 nats less likely.
    words, probability, _ = chain(table, beam=1, repeat_penalty=penalty)
    assert words.count(word) == said
    assert probability == (0.729 if said == 4 else 0.1)


def test_a_model_stored_without_a_repeat_penalty_has_none():
    model = model_of(CoSACell(**SIZES, k=2))
    config = model.get_config()
    assert type(model).from_config(config).decoding.repeat_penalty == 2
    del config["decoding"]["repeat_penalty"]
    assert type(model).from_config(config).decoding == Decoding(2, 6, repeat_penalty=0)


@pytest.mark.parametrize(
    ("seed", "penalty", "best"), [(0, 0, 1), (1, 0, 5), (2, 1.0, 1), (3, 0.7, 5)]
)
def test_a_wide_beam_equals_brute_force(seed, penalty, best):
    vocabulary, length = Vocabulary("abc"), 4
    model = model_of(CoSACell(len(vocabulary), 6, k=2), vocabulary, seed=seed)
    classifier = model.cell.ham.classifier
    classifier.kernel.assign(classifier.kernel * 4)
    classifier.bias.assign(np.array([-9, -9, -2, -9, 0, 0, 0]))  # So that long captions can win.
    batch = make_batch()
    captions = np.array(
        [
            [*words, END, *[PAD] * (length - 1 - count)]
            for count in range(1, length)
            for words in itertools.product((A, B, C), repeat=count)
        ],
        "int32",
    )
    found = model.search(batch["features"], batch["mask"], Decoding(128, length, penalty), best)
    for image in range(len(batch["mask"])):
        every = {**batch, "words": captions, "image": np.full(len(captions), image, "int32")}
        totals = array(model(tensors(every))["log_probs"]).sum(axis=1)
        ranked = np.argsort(-totals / np.count_nonzero(captions, axis=1) ** penalty)[:best]
        rows = slice(image * best, (image + 1) * best)
        assert array(found.words)[rows].tolist() == captions[ranked].tolist()
        assert array(found.log_prob)[rows] == pytest.approx(totals[ranked], abs=1e-4)


@pytest.mark.parametrize("components", [1, 3])
def test_the_word_table_is_the_mixture_of_softmaxes(components):
    chance = np.random.default_rng(0)
    logits, weights = (
        chance.normal(200, 5, (4, components, 9)),
        chance.dirichlet([1] * components, 4),
    )
    each = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    mixed = np.log((weights[..., None] * each).sum(1))
    table = WordTable(Mixture(*(ops.array(x, "float32") for x in (np.log(weights), logits))))
    np.testing.assert_allclose(array(table.log_probs), mixed, atol=1e-4)
    rows, ids = np.array([[3, 3, 0, 1], [8, 0, 4, 4]], "int32")
    word = table.choose(*tensors([rows, ids]))
    np.testing.assert_allclose(array(word.log_prob), mixed[rows, ids], atol=1e-4)
    np.testing.assert_allclose(
        array(word.component_log_probs), np.log(each[rows, :, ids]), atol=1e-4
    )


@pytest.mark.parametrize(
    "settings", [{"beam": 0}, {"beam": 2000}, {"max_length": 1.5}, {"repeat_penalty": -1}]
)
def test_a_wrong_setting_is_named(settings):
    ((name, value),) = settings.items()
    with pytest.raises(CosaError, match=f"`{name}` must be .* Received: {name}={value}"):
        Decoding(**settings)

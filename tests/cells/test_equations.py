"""Cells against the NumPy transcription of their papers."""

from unittest.mock import Mock

import numpy as np
import pytest

from cosa_keras.cells import (
    ANetCell,
    CoSACell,
    CoSAFullCell,
    HardSATCell,
    KeyValueCell,
    SATCell,
    SupportiveCell,
    TransformerCell,
    UpDownCell,
)

from helpers import (
    SIZES,
    array,
    each_caption,
    gradients_of,
    loss_of,
    make_batch,
    model_of,
    step_through,
    tensors,
)
from reference import all_four, cosa_net, supportive, transformer, weights


def compare(cell, transcription, read_weights):
    """Hold every step of every caption equal, and return the transcription's steps."""
    model_of(cell)
    batch = make_batch(lengths=(6, 5, 6, 4, 6, 2))
    readouts, steps = step_through(cell, batch), []
    for row, (features, words) in enumerate(each_caption(batch)):
        expected = list(transcription(read_weights(cell), features, words))
        assert len(expected) == len(words)
        for readout, step in zip(readouts, expected, strict=False):
            found = np.exp(array(readout.words.log_probs())[row])
            np.testing.assert_allclose(found, step.P, rtol=2e-4, atol=1e-7)
            alpha = array(readout.attention)[row, : len(features)]
            np.testing.assert_allclose(alpha, step.alpha, rtol=2e-4, atol=1e-7)
        steps += expected
    return steps


@pytest.mark.parametrize(
    ("threshold", "sides"), [(0.0, {True}), (0.2, {True, False}), (9.0, {False})]
)
def test_cosa_follows_equations_4_to_16_on_both_sides_of_the_threshold(threshold, sides):
    steps = compare(
        CoSACell(**SIZES, k=3, threshold=threshold), cosa_net.one_lstm, weights.one_lstm
    )
    assert {step.refined for step in steps} == sides


@pytest.mark.parametrize("memory", [False, True])
@pytest.mark.parametrize(("hybrid", "refine"), [(False, False), (True, False), (True, True)])
def test_each_switch_of_cosa_follows_the_equations(memory, hybrid, refine):
    cell = CoSACell(**SIZES, k=3, memory=memory, hybrid=hybrid, refine=refine)
    assert compare(cell, cosa_net.one_lstm, weights.one_lstm)


def test_the_hidden_state_may_have_its_own_classifier():
    cell = CoSACell(**SIZES, k=3, own_classifier=True)
    assert compare(cell, cosa_net.one_lstm, weights.one_lstm)
    assert cell.ham.hidden_classifier is not cell.ham.classifier


def test_the_hidden_state_may_pass_a_gate_of_its_own():
    cell = CoSACell(**SIZES, k=3, gated_hidden=True)
    assert compare(cell, cosa_net.one_lstm, weights.one_lstm)
    assert cell.ham.hidden_gate is not cell.ham.hidden_half


@pytest.mark.parametrize("shared", [False, True])
def test_with_shared_dropout_the_heads_of_one_region_agree_in_training(shared):
    cell = model_of(CoSACell(**SIZES, k=3, shared_dropout=shared)).cell
    batch, seed = tensors(make_batch(regions=(1,) * 8)), tensors(np.array([1, 2], "int32"))
    started, words = cell.start(batch["features"], batch["mask"]), tensors(np.ones(8, "int32"))
    soft, hard, _ = array(cell.predict(*started, words, seed).words.logits).swapaxes(0, 1)
    assert np.allclose(soft, hard, atol=1e-6) == shared


def test_k_may_exceed_the_regions_of_every_image():
    assert compare(CoSACell(**SIZES, k=12), cosa_net.one_lstm, weights.one_lstm)


@pytest.mark.parametrize("memory", [False, True])
@pytest.mark.parametrize(("hybrid", "refine"), [(False, False), (True, False), (True, True)])
def test_up_down_follows_equations_17_to_22(memory, hybrid, refine):
    cell = UpDownCell(**SIZES, k=3, threshold=0.2, memory=memory, hybrid=hybrid, refine=refine)
    steps = compare(cell, cosa_net.two_lstms, weights.two_lstms)
    assert {step.refined for step in steps} == {False, hybrid}


@pytest.mark.parametrize(
    ("memory", "hybrid", "window"), [(0, 0, 24), (0, 0, 3), (1, 0, 24), (0, 1, 24), (1, 1, 3)]
)
def test_the_transformer_equals_one_with_no_cache_by_either_path(memory, hybrid, window):
    switches = {"memory": memory, "hybrid": hybrid, "refine": hybrid}
    cell = TransformerCell(**SIZES, k=3, threshold=0.2, window=window, **switches)
    steps = compare(cell, transformer.decode, weights.transformer)
    batch = make_batch(lengths=(6, 5, 6, 4, 6, 2))
    words = batch["words"][batch["words"] != 0]
    whole = array(model_of(cell).log_probs(tensors(batch)))[batch["words"] != 0]
    expected = [np.log(step.P[word]) for step, word in zip(steps, words, strict=True)]
    np.testing.assert_allclose(whole, expected, atol=2e-4)


@pytest.mark.parametrize(("memory", "steps"), [(False, 1), (True, 7)])
def test_a_given_caption_passes_the_transformers_blocks_once(memory, steps, monkeypatch):
    model = model_of(TransformerCell(**SIZES, depth=1, memory=memory))
    spies = {x: Mock(wraps=getattr(owner, x)) for owner, x in _parts(model.cell)}
    for owner, name in _parts(model.cell):
        monkeypatch.setattr(owner, name, spies[name])
    model.log_probs(tensors(make_batch(lengths=(6, 2))))
    assert (spies["decode"].call_count, spies["predict"].call_count) == (1, steps)


def _parts(cell):
    return (cell.blocks[0], "decode"), (cell, "predict")


@pytest.mark.parametrize(
    ("kind", "look"),
    [
        (SATCell, supportive.soft_look),
        (HardSATCell, supportive.hard_look),
        (KeyValueCell, supportive.key_value_look),
        (SupportiveCell, supportive.key_value_look),
    ],
)
def test_each_sat_follows_equations_1_to_5(kind, look):
    assert compare(kind(**SIZES), supportive.transducer(look), weights.transducer)


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("shortcut", [False, True])
def test_anet_follows_equations_9_to_12(residual, shortcut):
    cell = ANetCell(**SIZES, residual=residual, shortcut=shortcut)
    assert compare(cell, supportive.transducer(supportive.two_hops), weights.anet)


def test_cosa_full_joins_the_equations_of_both_papers():
    assert compare(CoSAFullCell(**SIZES, k=3), all_four.decode, weights.all_four)


@pytest.mark.parametrize("threshold", [0.0, 0.2])
def test_gradients_equal_finite_differences_of_the_transcription(threshold):
    model = model_of(CoSACell(**SIZES, k=3, threshold=threshold, dtype="float64"))
    batch, chance, step = make_batch(), np.random.default_rng(1), 1e-6

    def expected_loss():
        p = weights.one_lstm(model.cell)
        return -np.mean(
            [
                np.log(step.P[word])
                for features, words in each_caption(batch)
                for step, word in zip(cosa_net.one_lstm(p, features, words), words, strict=True)
            ]
        )

    assert float(loss_of(model, batch)) == pytest.approx(expected_loss(), rel=1e-6)
    for variable, gradient in zip(
        model.trainable_variables, gradients_of(model, batch), strict=True
    ):
        start, direction, losses = variable.numpy(), chance.normal(size=variable.shape), []
        for sign in (1, -1, 0):
            variable.assign(start + sign * step * direction)
            losses.append(expected_loss())
        slope = (losses[0] - losses[1]) / (2 * step)
        assert abs(slope) > 1e-7, variable.path
        assert (gradient * direction).sum() == pytest.approx(slope, rel=1e-4), variable.path

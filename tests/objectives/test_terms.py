"""The terms of the loss beside cross-entropy, and hard attention's gradient."""

import itertools
import json

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import CosaError, Vocabulary, load_model
from cosa_keras.cells import CoSACell, CoSAFullCell, HardSATCell, SATCell, SupportiveCell

from commands import train
from helpers import (
    SIZES,
    VOCABULARY,
    compiled,
    each_caption,
    fit,
    loss_of,
    make_batch,
    model_of,
    step_through,
    tensors,
)
from reference import all_four, basics, supportive, weights
from zoo import tiny

SOFT = supportive.transducer(supportive.soft_look)
KEY_VALUE = supportive.transducer(supportive.key_value_look)


def teacher():
    return model_of(SATCell(**{**SIZES, "units": 3}), seed=5)


@pytest.mark.parametrize(
    ("kind", "decode", "read"),
    [
        (SupportiveCell, KEY_VALUE, weights.transducer),
        (CoSAFullCell, all_four.decode, weights.all_four),
    ],
)
def test_the_loss_is_the_support_loss_plus_gamma_times_the_word_loss(kind, decode, read):
    model, guide, batch = model_of(kind(**SIZES, gamma=0.3)), teacher(), make_batch()
    model.compile(teacher=guide)
    p, losses = read(model.cell), []
    for features, words in each_caption(batch):
        supports = SOFT(weights.transducer(guide.cell), features, words)
        for step, z, word in zip(decode(p, features, words), supports, words, strict=True):
            l_r = supportive.support_error(p.attention, z.context, step.context)
            losses.append(l_r - 0.3 * np.log(step.P[word]))
    assert float(loss_of(model, batch)) == pytest.approx(np.mean(losses), rel=1e-5)


@pytest.mark.parametrize("name", ["sat-kvsa", pytest.param("cosa-full", marks=pytest.mark.full)])
def test_the_support_loss_falls_and_the_teacher_neither_moves_nor_is_saved(name, tmp_path):
    model, guide = tiny(name), teacher()
    before, own = guide.get_weights(), model.count_params()
    model.compile("adam", teacher=guide)
    model.optimizer.learning_rate = 0.02
    logs = fit(model, make_batch(), 30)
    assert logs["support_loss"][-1] < 0.5 * logs["support_loss"][0]
    assert logs["loss"] == pytest.approx(np.add(logs["support_loss"], logs["word_loss"]), rel=1e-5)
    np.testing.assert_equal(guide.get_weights(), before)
    model.save(tmp_path / "model.keras")
    assert load_model(tmp_path).count_params() == own


def test_a_teacher_may_number_its_words_in_another_order():
    model, guide, batch = tiny("sat-kvsa"), teacher(), make_batch()
    model.compile(teacher=guide)
    expected = float(loss_of(model, batch))
    other = model_of(SATCell(**{**SIZES, "units": 3}), Vocabulary(VOCABULARY.words[::-1]), seed=5)
    table = guide.cell.word_embedding.embeddings.numpy()
    other.cell.word_embedding.embeddings.assign(np.vstack([table[:4], table[:3:-1]]))
    model.compile(teacher=other)
    assert float(loss_of(model, batch)) == pytest.approx(expected, rel=1e-6)


def test_a_missing_or_needless_teacher_is_refused():
    with pytest.raises(CosaError, match="learns from a teacher"):
        loss_of(tiny("sat-kvsa"), make_batch(), training=True)
    with pytest.raises(CosaError, match="a teacher for KeyValueCell"):
        tiny("sat-kv").compile(teacher=teacher())


@pytest.mark.full
def test_one_command_trains_the_teacher_and_then_the_student(scenes, tmp_path):
    def run(out, *changes, status=0):
        tiny_scenes = ("encoder=patches", "grid=3", "epochs=1", *changes)
        return train(scenes, tmp_path / out, *tiny_scenes, recipe="sat-kvsa", status=status).stderr

    assert "trained first" in run("own")
    guide = tmp_path / "own" / "teacher" / "model.keras"
    saved = guide.read_bytes()
    assert type(load_model(guide).cell) is SATCell
    assert "trained first" not in run("given", f"teacher={guide}")
    own, given = (json.loads((tmp_path / r / "history.json").read_text()) for r in ("own", "given"))
    assert own["history"][0]["support_loss"] == given["history"][0]["support_loss"]
    assert "Resuming" in run("own", "epochs=2")
    assert guide.read_bytes() == saved
    assert "`teacher` was" in run("given", f"teacher={tmp_path / 'own'}", status=2)
    assert "The teacher has features of" in run("grid", f"teacher={guide}", "grid=2", status=2)


def test_coverage_adds_the_doubly_stochastic_penalty():
    model, batch = model_of(SATCell(**SIZES, coverage=0.4)), make_batch()
    total = 0
    for features, words in each_caption(batch):
        steps = list(SOFT(weights.transducer(model.cell), features, words))
        total -= sum(np.log(step.P[word]) for step, word in zip(steps, words, strict=True))
        total += 0.4 * np.sum((1 - sum(step.alpha for step in steps)) ** 2)
    words = np.count_nonzero(batch["words"])
    assert float(loss_of(model, batch)) == pytest.approx(total / words, rel=1e-5)


def test_label_smoothing_mixes_in_a_uniform_target():
    model, batch = model_of(SATCell(**SIZES, dropout=0)), make_batch()
    model.compile(label_smoothing=0.2)
    losses = [
        -0.8 * np.log(step.P[word]) - 0.2 * np.log(step.P).mean()
        for features, words in each_caption(batch)
        for step, word in zip(
            SOFT(weights.transducer(model.cell), features, words), words, strict=True
        )
    ]
    assert float(loss_of(model, batch, training=True)) == pytest.approx(np.mean(losses), rel=1e-5)


def test_the_head_loss_judges_each_component_alone():
    model, batch = model_of(CoSACell(**SIZES, k=3, dropout=0)), make_batch()
    model.compile(head_loss=0.3)
    losses = []
    for readout, ids in zip(step_through(model.cell, batch), batch["words"].T, strict=True):
        shares, powers = (np.exp(np.asarray(x, "float64")) for x in readout.words)
        each = (powers / powers.sum(-1, keepdims=True))[np.arange(len(ids)), :, ids]
        both = 0.7 * np.log((shares * each).sum(1)) + 0.3 * (shares * np.log(each)).sum(1)
        losses += list(-both[ids != 0])
    assert float(loss_of(model, batch, training=True)) == pytest.approx(np.mean(losses), rel=1e-5)


def expected_hard_loss(cell, features, words):
    """The mean word loss, over every sequence of regions by its probability."""
    p, expected = weights.transducer(cell), 0
    for path in itertools.product(range(len(features)), repeat=len(words)):
        choices = iter(path)

        def look(p, h, m, choices=choices):
            return m[next(choices)], basics.additive(p.attention, h, m)

        steps = list(supportive.transducer(look)(p, features, words))
        chance = np.prod([step.alpha[s] for step, s in zip(steps, path, strict=True)])
        expected -= chance * np.mean([np.log(s.P[w]) for s, w in zip(steps, words, strict=True)])
    return expected


def test_hard_attentions_gradient_estimate_agrees_with_enumeration():
    model = model_of(HardSATCell(**SIZES, dropout=0, entropy=0, dtype="float64"))
    one = make_batch(regions=(3,), lengths=(3,))
    features, words = next(each_caption(one))
    many = {**one, "words": one["words"].repeat(20_000, 0), "image": one["image"].repeat(20_000)}
    model.cell.baseline.assign(expected_hard_loss(model.cell, features, words))
    estimates = []
    for _ in range(10):
        with tf.GradientTape() as tape:
            loss = loss_of(model, tensors(many), training=True)
        estimates.append(tape.gradient(loss, model.trainable_variables))
    for number, variable in enumerate(model.trainable_variables):
        drawn = np.array([tf.convert_to_tensor(each[number]) for each in estimates])
        start, exact = variable.numpy(), np.zeros(variable.shape)
        for place in list(np.ndindex(exact.shape))[-12:]:
            sides = []
            for step in (1e-5, -1e-5):
                moved = start.copy()
                moved[place] += step
                variable.assign(moved)
                sides.append(expected_hard_loss(model.cell, features, words))
            exact[place] = (sides[0] - sides[1]) / 2e-5
        variable.assign(start)
        exact, drawn = exact.ravel()[-12:], drawn.reshape(10, -1)[:, -12:]
        error = np.linalg.norm(drawn.mean(0) - exact)
        assert error <= 0.1 * np.linalg.norm(exact) + 1e-9, variable.path


def test_hard_attentions_baseline_follows_the_loss():
    model = compiled(tiny("sat-hard"), lr=0.0)
    losses = fit(model, make_batch(), 60)["word_loss"]
    assert float(model.cell.baseline.numpy()) == pytest.approx(np.mean(losses), rel=0.1)


def test_evaluate_gives_the_mean_loss_of_a_word_however_the_batches_fall():
    model = compiled(tiny("cosa"))
    parts = [make_batch(lengths=(1, 1, 1)), make_batch(lengths=(5, 5, 5, 4), seed=1)]
    total = -sum(np.array(model(tensors(part))["log_probs"]).sum() for part in parts)
    for part in parts:
        part["words"] = np.pad(part["words"], ((0, 0), (0, 6 - part["words"].shape[1])))
    found = model.evaluate(((part,) for part in parts), verbose=0)
    assert found == pytest.approx(total / (3 + 19), rel=1e-5)

"""Each ablation differs from its parent in the part that its name says, and in nothing else."""

import numpy as np
import pytest

from cosa_keras.cells import ANetCell, UpDownCell

from helpers import array, make_batch, step_through
from zoo import tiny

BATCH = make_batch()


def named(cell):
    """Weights by their path under the cell."""
    return {weight.path.split(f"{cell.name}/")[-1]: weight for weight in cell.weights}


def pair(parent, child, *changes):
    """Two cells with equal weights wherever both have them, and the parts that only one has."""
    cells = [tiny(name, *changes).cell for name in (parent, child)]
    first, second = map(named, cells)
    assert (len(first), len(second)) == tuple(len(cell.weights) for cell in cells)
    for path in first.keys() & second.keys():
        if first[path].shape == second[path].shape:
            second[path].assign(first[path])
    only = [{path.rpartition("/")[0] for path in a - b} for a, b in _both(first, second)]
    return *cells, *only


def _both(first, second):
    return (first.keys(), second.keys()), (second.keys(), first.keys())


def tops(paths):
    return {path.split("/")[0] for path in paths}


def same_steps(first, second, what=lambda readout: readout.words.log_probs()):
    """For each of the first three steps, whether two cells give the same."""
    steps = zip(step_through(first, BATCH), step_through(second, BATCH), strict=True)
    return [np.allclose(array(what(a)), array(what(b)), atol=1e-5) for a, b in steps][:3]


@pytest.mark.parametrize(("full", "less"), [("base-sdm", "base"), ("cosa", "base-ham-refine")])
def test_memory_adds_only_the_writes(full, less):
    remembering, plain, added, removed = pair(full, less)
    assert (tops(added), tops(removed)) == ({"sdm"}, {"attention"})
    plain.attention.score.set_weights(remembering.sdm.read_attention.get_weights())
    plain.attention.key.set_weights([np.split(remembering.sdm.key.kernel.numpy(), 3, axis=1)[2]])
    assert same_steps(remembering, plain) == [True, False, False]
    remembering.sdm.write = lambda memory, *_: memory
    assert all(same_steps(remembering, plain))


def test_hybrid_attention_adds_only_components_to_the_mixture():
    hybrid, base, added, removed = pair("base-ham", "base")
    assert (added, removed) == ({"ham/hidden_gate"}, set())  # Of the hidden state's component.
    assert not any(same_steps(hybrid, base))
    assert all(same_steps(hybrid, base, lambda readout: readout.attention))
    assert all(same_steps(hybrid, base, lambda readout: readout.words.logits[:, 0]))


def test_refinement_changes_only_what_the_next_step_is_fed():
    refining, plain, added, removed = pair("base-ham-refine", "base-ham")
    assert not added | removed
    assert same_steps(refining, plain) == [True, False, False]
    assert all(same_steps(*pair("base-ham-refine", "base-ham", "cell.threshold=9")[:2]))


def test_up_down_with_cosa_swaps_the_attention_and_the_head():
    with_cosa, plain, added, removed = pair("updown-cosa", "updown")
    assert (tops(added), tops(removed)) == ({"sdm", "ham"}, {"attention", "classifier"})
    rows = [cell.lstm.gates.kernel.shape[0] for cell in (with_cosa, plain)]
    assert rows[0] - rows[1] == plain.units  # For e_{t-1}.
    assert not any(same_steps(with_cosa, plain))


@pytest.mark.parametrize(
    ("kind", "settings"), [(UpDownCell, {}), (UpDownCell, {"hybrid": True}), (ANetCell, {})]
)
def test_the_deep_cells_start_by_zipf_s_law(kind, settings):
    cell = kind(4, 6, **settings)
    cell.build((None, None, 3))
    (bias,) = (weight for path, weight in named(cell).items() if path.endswith("classifier/bias"))
    np.testing.assert_allclose(np.exp(array(bias)), [1, 1 / 2, 1 / 3, 1 / 4], rtol=1e-6)


def test_hard_attention_changes_only_the_context():
    hard, soft, added, removed = pair("sat-hard", "sat")
    assert (hard.count_params() - soft.count_params(), added | removed) == (
        1,
        {""},
    )  # The baseline.
    assert same_steps(hard, soft, lambda readout: readout.attention) == [True, False, False]


def test_key_value_attention_changes_only_the_scores():
    key_value, soft, added, removed = pair("sat-kv", "sat")
    assert tops(added | removed) == {"attention"}
    assert not any(same_steps(key_value, soft))
    for cell in (key_value, soft):  # Uniform attention in both.
        cell.attention.set_weights([0 * w for w in cell.attention.get_weights()])
    assert all(same_steps(key_value, soft))


def test_support_adds_only_the_reconstructer():
    supported, plain, added, removed = pair("sat-kvsa", "sat-kv")
    assert added == {"attention/reconstructer/inner", "attention/reconstructer/outer"}
    assert not removed
    assert all(same_steps(supported, plain))


def test_no_residual_lacks_only_the_residual_blocks():
    whole, less, added, removed = pair("anet", "anet-no-residual")
    blocks = ("association/norm", "association/block/", "between_hops/")
    assert {next(b for b in blocks if path.startswith(b)) for path in added} == set(blocks)
    assert not removed
    assert not any(same_steps(whole, less))
    whole.residual = whole.association.residual = False
    assert all(same_steps(whole, less))


def test_no_shortcut_lacks_only_the_gate():
    gated, less, added, removed = pair("anet-no-residual", "anet-no-residual-shortcut")
    assert (added, removed) == ({"gate"}, set())
    assert not any(same_steps(gated, less))
    gated.gate.bias.assign(np.full(gated.units, 50.0))  # beta = 1.
    assert all(same_steps(gated, less))

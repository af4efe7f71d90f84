import numpy as np
import pytest

from cosa_keras import CosaError
from cosa_keras.encoders.bridge import Bridge

OWN, POOLED = 3, 4
ERRORS = np.array([0.5, 0.1, 0.1, 0.1])


def pairs(count, turn, seed=0):
    """Photos whose last numbers are their texts', turned, scaled and moved, with known errors."""
    chance = np.random.default_rng(seed)
    texts = chance.normal(size=(count, POOLED))
    clean = 2 * (texts / np.linalg.norm(texts, axis=1, keepdims=True)) @ turn + 5
    pooled = clean + ERRORS * chance.normal(size=clean.shape)
    return texts, np.hstack([chance.normal(size=(count, OWN)), pooled]), clean


def test_many_pairs_teach_the_map_and_the_size_of_its_errors():
    turn = np.roll(np.eye(POOLED), 1, axis=1)
    bridge = Bridge.fit(*pairs(300_000, turn)[:2], np.ones(OWN + POOLED))
    texts, _, clean = pairs(4000, turn, seed=1)
    errors = Bridge.from_bytes(bridge.to_bytes()).crossed(texts, np.random.default_rng(2)) - clean
    np.testing.assert_allclose(errors.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(errors.std(axis=0), ERRORS, rtol=0.06)


def test_few_pairs_leave_the_towers_own_alignment():
    bridge = Bridge.fit(*pairs(30, np.eye(POOLED)[::-1])[:2], np.ones(OWN + POOLED))
    np.testing.assert_allclose(bridge.matrix / bridge.matrix[0, 0], np.eye(POOLED), atol=0.05)


def test_pairs_that_are_all_alike_are_refused():
    with pytest.raises(CosaError, match="not all alike"):
        Bridge.fit(np.ones((9, POOLED)), np.eye(9), np.ones(9))

import numpy as np
import pytest

from cosa_keras.text.vocabulary import END, FIRST_WORD, UNKNOWN
from cosa_keras.training.building import start_at_frequencies

from zoo import tiny


@pytest.mark.parametrize("name", ["cosa", "updown", "sat"])
def test_the_classifiers_bias_starts_at_each_words_frequency(name):
    start_at_frequencies(model := tiny(name), ["a dog", "a zebra", "a"])
    counts = np.ones(len(model.vocabulary))
    counts[[END, UNKNOWN, FIRST_WORD, FIRST_WORD + 1]] += [3, 1, 3, 1]
    bias = getattr(model.cell, "ham", model.cell).classifier.bias.numpy()
    np.testing.assert_allclose(np.exp(bias), counts / 17, rtol=1e-5)

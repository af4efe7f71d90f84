from dataclasses import replace

import numpy as np
import pytest

from cosa_keras import CosaError, EncoderIdentity
from cosa_keras.encoders.text_tower import TextTower
from cosa_keras.encoders.towers import SIGLIP, SIGLIP2

ENCODER = EncoderIdentity("siglip2-pooled", SIGLIP2.whole, "bicubic-224", 4, 1536)
# The second is cut off, and its `<eos>` is text.
TEXTS = ["A woman in an orange space suit beside a flag.", "A cat sleeps on a sofa. <eos> " * 20]
# The first numbers of each `pooler_output` of transformers 5.27, for the texts in lower case.
EXPECTED = [
    [-0.1338, -0.8654, -1.1383, -0.7405, 0.6090, 0.0008, 0.0832, 0.1159],
    [-0.0329, 0.1849, -0.1923, 0.0051, 6.6012, 0.3251, -0.0764, 0.9354],
]


@pytest.mark.full
@pytest.mark.parametrize(("float32", "tolerance"), [(True, 1e-3), (False, 0.1)])
def test_the_vectors_are_those_of_transformers(float32, tolerance):
    tower = TextTower(ENCODER, float32)
    vectors = np.array(list(tower.vectors_of(TEXTS * 3)))
    assert tower.is_int8 != float32
    np.testing.assert_allclose(vectors[:, :8], EXPECTED * 3, atol=tolerance)


def test_other_weights_get_no_published_text_tower():
    tower = TextTower(replace(ENCODER, revision="0" * 64), float32=True)
    with pytest.raises(CosaError, match="weights of both towers"):
        next(tower.vectors_of(TEXTS))


@pytest.mark.full
def test_the_first_siglip_reads_a_text_in_its_own_way():
    tower = TextTower(replace(ENCODER, name="siglip-pooled", revision=SIGLIP.whole), float32=True)
    expected = [-0.0021, -0.2270, 0.2010, 0.6910, -0.7526, -0.2963, 0.0260, 0.3209]
    np.testing.assert_allclose(next(tower.vectors_of(TEXTS))[:8], expected, atol=1e-3)

"""Which photos and texts a step shows, and in what form."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cosa_keras import EncoderIdentity
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.cells.cell import standardise
from cosa_keras.encoders.bridge import Bridge
from cosa_keras.encoders.regions import Regions
from cosa_keras.features.course import Course, Mixing
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.store import FeatureStore
from cosa_keras.features.texts import Texts

from helpers import array

WIDTH, POOLED, PHOTOS, TEXTS = 6, 2, 10, 160
MEAN, EVERY = np.arange(WIDTH, dtype="float32"), np.arange(5)
BRIDGE = Bridge(MEAN, np.full(WIDTH, 2.0), np.zeros(POOLED), np.eye(POOLED), np.zeros((2, 2)))


def stored(folder, count, regions, width):
    store = FeatureStore(folder, EncoderIdentity(f"of{width}", "none", "none", 0, width))
    features = np.random.default_rng(0).normal(3, 2, (count, regions, width))
    store.add({str(n): Regions(x, np.zeros((regions, 4))) for n, x in enumerate(features)})
    examples = tuple(Example(n, str(n), Path(str(n)), ("a hen",), "train") for n in range(count))
    return FeatureSet(Dataset(examples), store, {x.path: x.name for x in examples})


@pytest.fixture
def course(tmp_path):
    texts = Texts(stored(tmp_path, TEXTS, 1, POOLED), BRIDGE)
    return Course(stored(tmp_path, PHOTOS, 4, WIDTH), 5, 0, Mixing(0.2, 0, 0), texts)


def seen(course, steps):
    return Counter(int(n) for step in range(steps) for n in course.numbers(step))


def test_an_epoch_has_each_text_once_and_the_photos_share_of_the_steps(course):
    assert course.steps == 40
    assert seen(course, 40) == {n: 4 if n < PHOTOS else 1 for n in range(PHOTOS + TEXTS)}
    assert all(len({n < PHOTOS for n in course.numbers(step)}) == 1 for step in range(40))
    assert not np.array_equal(course.numbers(0), course.numbers(40))


@pytest.mark.parametrize(("share", "repeats"), [(0, 1), (0.9, 8)])
def test_a_photo_comes_one_to_eight_times_in_a_pass_over_the_texts(course, share, repeats):
    course = replace(course, mixing=Mixing(share, 0, 0))
    assert {seen(course, course.steps)[n] for n in range(PHOTOS)} == {repeats}


def test_photos_that_fill_no_batch_still_come_in_each_epoch(course):
    course = replace(course, batch_size=80, mixing=Mixing(0, 0, 0))
    assert seen(course, course.steps) == dict.fromkeys(range(PHOTOS + TEXTS), 1)


def test_bounds_repeat_few_photos_and_carry_many_over_to_the_next_epoch(course):
    alone = replace(course, texts=None)
    assert (alone.steps, alone.is_one_pass) == (2, True)
    longer, shorter = replace(alone, least_steps=6), replace(alone, most_steps=1)
    assert (longer.steps, longer.is_one_pass, shorter.steps) == (6, False, 1)
    assert seen(longer, 6) == dict.fromkeys(range(PHOTOS), 3)
    assert seen(shorter, 2) == dict.fromkeys(range(PHOTOS), 1)


def test_a_text_is_one_region_with_its_own_part_at_the_mean(course):
    features, mask = course.read(0, EVERY)
    vectors = np.array(
        [course.texts.features.store.features(str(n - PHOTOS))[0] for n in course.numbers(0)]
    )
    expected = np.tile(MEAN, (5, 1))
    expected[:, -POOLED:] += vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(features, expected[:, None], atol=0.01)
    assert mask.shape == (5, 1)


def test_a_photo_is_standardised_as_a_cell_would_or_cut_down_to_its_pooled_part(course):
    raw, mask = course.photos.read([course.examples[n] for n in course.numbers(4)])
    expected = array(standardise(raw, mask, "float32"))
    np.testing.assert_allclose(course.read(4, EVERY)[0], expected, atol=0.01)
    (pooled,) = replace(course, mixing=Mixing(0.2, 1, 0)).read(4, EVERY)[0].swapaxes(0, 1)
    np.testing.assert_allclose(pooled[:, -POOLED:], expected.mean(axis=1)[:, -POOLED:], atol=0.01)
    assert (pooled[:, :-POOLED] == MEAN[:-POOLED]).all()


def test_noise_is_of_the_asked_size_and_alike_for_all_regions_and_all_replicas(course):
    noisy, steps = replace(course, noise=0.25), range(4, 200, 5)
    added = np.vstack([noisy.read(n, EVERY)[0] - course.read(n, EVERY)[0] for n in steps])
    assert added.astype("float32").std() == pytest.approx(0.25 * 2, rel=0.1)
    np.testing.assert_allclose(added[:, 0], added[:, 3], atol=0.01)
    np.testing.assert_array_equal(noisy.read(4, EVERY[3:])[0], noisy.read(4, EVERY)[0][3:])


def test_a_new_model_that_will_see_no_photo_gets_noise_for_a_texts_own_part(course):
    blind = replace(course, photos=course.photos.split("val"))
    own = np.vstack([blind.read(n, EVERY)[0] for n in range(32)])[..., :-POOLED] - MEAN[:-POOLED]
    assert own.std() == pytest.approx(2, rel=0.1)
    assert (replace(blind, is_new=False).read(0, EVERY)[0][..., :-POOLED] == MEAN[:-POOLED]).all()

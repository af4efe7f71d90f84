"""Features are centred on the training photos' mean region, and scaled."""

import numpy as np
import pytest

from cosa_keras import CosaError, extract, load_data, load_encoder, load_model

from commands import train
from helpers import array, make_batch, tensors
from reference.basics import standardise
from zoo import tiny


def mean_region(features, mask):
    return np.mean([standardise(region) for region in features[mask].astype(float)], axis=0)


def test_a_cell_gets_real_regions_less_their_mean_and_padding_as_zeros():
    model, batch = tiny("cosa"), make_batch()
    features, mask = batch["features"] + np.arange(7, dtype="float32"), batch["mask"]
    model.adapt(features, mask, 0.5)
    got = []
    model.cell.prepare = lambda normalised, *_: got.append(array(normalised))
    model.cell.start(*tensors([features, mask]))
    expected = [standardise(region) - mean_region(features, mask) for region in features[mask]]
    np.testing.assert_allclose(2 * got[0][mask], expected, atol=1e-5)
    assert not got[0][~mask].any()


def test_no_regions_or_no_scale_is_refused():
    model, batch = tiny("cosa"), make_batch()
    with pytest.raises(CosaError, match="needs regions"):
        model.adapt(batch["features"], np.zeros_like(batch["mask"]))
    with pytest.raises(CosaError, match="`scale` must be above 0"):
        model.adapt(batch["features"], batch["mask"], 0)


def test_a_run_saves_its_training_photos_mean_which_fine_tuning_keeps(scenes, tmp_path):
    train(scenes, tmp_path / "first", "epochs=0", "feature_scale=0.25")
    flags = ["--from", tmp_path / "first"]
    train(scenes, tmp_path / "second", "epochs=0", "feature_scale=2", flags=flags)
    photos = extract(load_data(scenes).split("train"), load_encoder("patches", 3))
    expected = mean_region(*photos.read(photos.data.examples))
    for run in ("first", "second"):
        cell = load_model(tmp_path / run).cell
        np.testing.assert_allclose(array(cell.feature_mean), expected, atol=1e-4)
        assert array(cell.feature_scale) == 0.25


def test_without_feature_scale_nothing_is_centred(scenes, tmp_path):
    train(scenes, tmp_path, "epochs=0", "feature_scale=null")
    cell = load_model(tmp_path).cell
    assert (array(cell.feature_mean).any(), array(cell.feature_scale)) == (False, 1)

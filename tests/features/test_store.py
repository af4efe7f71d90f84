"""The feature store, extraction into it, and the pipeline out of it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from cosa_keras import CosaError, Decoding, batches, extract, load_data, load_encoder
from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.encoders.regions import Regions
from cosa_keras.features.feature_set import FeatureSet
from cosa_keras.features.store import FeatureStore
from cosa_keras.text.vocabulary import END

from helpers import ENCODER, VOCABULARY, WIDTH

MODEL = SimpleNamespace(
    vocabulary=VOCABULARY,
    encoder=ENCODER,
    decoding=Decoding(1, 4),
    seed=3,
    reward_table=None,
    distribute_strategy=tf.distribute.get_strategy(),
)


def regions(count, value):
    return Regions(np.full((count, WIDTH), value), np.full((count, 4), value / 4))


def test_two_writers_shards_are_both_read_back(tmp_path):
    first, second = FeatureStore(tmp_path, ENCODER), FeatureStore(tmp_path, ENCODER)
    first.add({"a": regions(3, 1), "b": regions(1, 2)})
    second.add({"c": regions(5, 3)})
    store = FeatureStore(tmp_path, ENCODER)
    for key, expected in {"a": regions(3, 1), "b": regions(1, 2), "c": regions(5, 3)}.items():
        np.testing.assert_array_equal(store.features(key), expected.features)
        np.testing.assert_array_equal(store.boxes(key), expected.boxes)


def test_a_shard_is_a_plain_safetensors_file(tmp_path):
    FeatureStore(tmp_path, ENCODER).add({"a": regions(2, 1)})
    (shard,) = tmp_path.rglob("*.safetensors")
    assert safetensors.numpy.load_file(shard)["a/features"].shape == (2, WIDTH)


def test_another_encoders_store_of_the_same_width_is_refused_by_name(tmp_path):
    folder = FeatureStore(tmp_path, ENCODER).folder
    with pytest.raises(CosaError, match=r"has features of test .* those of other "):
        FeatureStore(folder, replace(ENCODER, name="other"))


def test_a_store_of_a_later_format_is_refused(tmp_path):
    manifest = FeatureStore(tmp_path, ENCODER).folder / "store.json"
    manifest.write_text(json.dumps({"format": 99}))
    with pytest.raises(CosaError, match="format version 99"):
        FeatureStore(tmp_path, ENCODER)


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_cut_shard_is_named(tmp_path, kept):
    FeatureStore(tmp_path, ENCODER).add({"a": regions(2, 1)})
    (shard,) = tmp_path.rglob("*.safetensors")
    shard.write_bytes(shard.read_bytes()[:kept])
    with pytest.raises(CosaError, match=f"{shard.name} is damaged"):
        FeatureStore(tmp_path, ENCODER)


def watched_encoder(stop_after=None):
    """An encoder that lists the files it encodes, and may be interrupted."""
    encoder, seen = load_encoder("patches", 3), []
    encode = encoder.regions_of

    def regions_of(paths):
        for path, result in zip(paths, encode(paths), strict=True):
            if len(seen) == stop_after:
                raise KeyboardInterrupt
            seen.append(path)
            yield result

    encoder.regions_of = regions_of
    return encoder, seen


def test_interrupted_extraction_resumes_where_it_stopped(scenes, tmp_path):
    data = load_data(scenes)
    with pytest.raises(KeyboardInterrupt):
        extract(data, watched_encoder(stop_after=20)[0], cache=tmp_path)
    encoder, seen = watched_encoder()
    assert len(extract(data, encoder, cache=tmp_path)) == len(data)
    assert seen == [example.path for example in data][20:]


def test_bad_photos_are_named_and_the_rest_are_kept(scenes, tmp_path):
    data = load_data(shutil.copytree(scenes, tmp_path / "data"))
    empty, missing = (example.path for example in data.examples[3:5])
    original = empty.read_bytes()
    empty.write_bytes(b"")
    missing.unlink()
    with pytest.raises(CosaError, match=r"2 of 52 photos(.|\n)*--skip-bad") as error:
        extract(data, load_encoder("patches", 3), cache=tmp_path)
    assert f"{empty}: empty file" in str(error.value)
    assert f"{missing}: No such file" in str(error.value)
    empty.write_bytes(original)
    encoder, seen = watched_encoder()
    assert len(extract(data, encoder, cache=tmp_path, skip_bad=True)) == 51
    assert seen == [empty]


@pytest.fixture
def numbered(tmp_path):
    """Image n has n + 1 regions of the value n, and n % 3 + 1 captions of n % 5 + 1 words."""
    store = FeatureStore(tmp_path, ENCODER)
    store.add({str(n): regions(n + 1, n) for n in range(20)})
    examples = [
        Example(n, str(n), Path(str(n)), ("dog " * (n % 5 + 1),) * (n % 3 + 1), "train")
        for n in range(20)
    ]
    return FeatureSet(Dataset(tuple(examples)), store, {e.path: e.name for e in examples})


def order_of(dataset):
    return [int(n) for batch in dataset for n in batch["features"][:, 0, 0]]


def test_each_image_comes_with_its_own_regions_and_all_its_captions(numbered):
    dog = 5
    for batch in batches(numbered, MODEL, 6).as_numpy_iterator():
        for row, n in enumerate(batch["features"][:, 0, 0].astype(int)):
            assert batch["mask"][row].sum() == n + 1
            words = [w.tolist() for w in batch["words"][batch["image"] == row] if w.any()]
            assert words == [([dog] * (n % 5 + 1) + [END, 0, 0])[:4]] * (n % 3 + 1)


def test_an_epoch_is_a_permutation_that_depends_on_seed_and_epoch_alone(numbered):
    both = order_of(batches(numbered, MODEL, 6, epochs=range(2)))
    assert sorted(both[:20]) == sorted(both[20:]) == list(range(20))
    assert both[:20] != both[20:]
    assert order_of(batches(numbered, MODEL, 4, epochs=range(1, 2))) == both[20:]
    other = SimpleNamespace(**{**vars(MODEL), "seed": 4})
    assert order_of(batches(numbered, other, 6, epochs=range(2))) != both


def test_a_plain_dataset_is_shuffled_anew_each_time(numbered):
    dataset = batches(numbered, MODEL, 6)
    assert len(dataset) == 4
    assert order_of(dataset) != order_of(dataset)


def test_uneven_regions_and_captions_make_few_shapes_and_are_prefetched(numbered):
    dataset = batches(numbered, MODEL, 6, epochs=range(30))
    shapes = {(b["features"].shape[:2], b["words"].shape) for b in dataset.as_numpy_iterator()}
    assert shapes <= {
        ((images, regions), (images * each, 4))
        for images in (6, 2)
        for regions in (16, 20)
        for each in (1, 2, 3)
    }
    assert "Prefetch" in type(dataset).__name__


@pytest.mark.parametrize("epochs", [None, range(2)])
def test_batches_have_no_autotuner_for_the_end_of_a_fit_to_wait_for(numbered, epochs):
    assert batches(numbered, MODEL, 2, epochs=epochs).options().autotune.enabled is False

"""Region features from files, and from DETR."""

import json
import shutil

import h5py
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from cosa_keras import CosaError, extract, import_features, load_data, load_encoder, load_model
from cosa_keras.features.importers import storing as importing
from cosa_keras.features.store import FeatureStore

from commands import cosa, history, json_lines, mistake, train
from feature_files import HEIGHT, LAYOUTS, WIDTH, hdf5_stacked, made_up, npy, npz, tsv, written
from formats import table, write


def imported(files, cache, **options):
    return FeatureStore(cache, import_features(files, cache=cache, **options).identity)


def with_ids(folder, ids):
    images = [{"filename": name, "imgid": n, "sentences": ["a"]} for name, n in ids.items()]
    return load_data(write(folder / "dataset.json", {"images": images}))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_its_values_and_boxes(tmp_path, layout):
    images = made_up([7, 8, 9])
    store = imported(written(tmp_path / "files", layout, images), tmp_path / "cache")
    assert len(store) == 3
    for key, pair in images.items():
        features, boxes = (x[:10] if layout is hdf5_stacked else x for x in pair)
        np.testing.assert_array_equal(store.features(str(key)), features.astype("float16"))
        fractions = np.nan if layout is npy else boxes / [WIDTH, HEIGHT, WIDTH, HEIGHT]
        np.testing.assert_allclose(store.boxes(str(key)), fractions, atol=2**-11)


def test_a_grid_has_its_cells_as_boxes(tmp_path):
    (files := tmp_path / "files").mkdir()
    np.save(files / "grid.npy", np.ones((2, 4, 8)))
    np.save(files / "batch.npy", np.ones((1, 4, 8)))
    store = imported(files, tmp_path / "cache")
    assert store.boxes("grid")[[1, 7]].tolist() == [[0.25, 0, 0.5, 0.5], [0.75, 0.5, 1, 1]]
    assert np.isnan(store.boxes("batch")).all()


@pytest.mark.parametrize(
    "keys",
    [(58350, 9), ("COCO_val2014_000000058350.jpg", "b.png"), ("COCO_val2014_000000058350", "b")],
)
def test_features_are_found_by_id_or_by_name(tmp_path, keys):
    data = with_ids(tmp_path, {"val/COCO_val2014_000000058350.jpg": 58350, "val/b.png": 9})
    images = made_up(keys)
    encoder = import_features(written(tmp_path / "files", npy, images), cache=tmp_path)
    _, mask = extract(data, encoder, cache=tmp_path).read(data.examples)
    assert mask.sum(axis=1).tolist() == [len(features) for features, _ in images.values()]


def test_keys_that_fit_both_names_and_ids_need_a_choice(tmp_path):
    data = with_ids(tmp_path, {"1.jpg": 0, "2.jpg": 1})
    files = written(tmp_path / "files", npy, made_up([0, 1, 2]))
    with pytest.raises(CosaError, match="--match name or --match id"):
        extract(data, import_features(files, cache=tmp_path), cache=tmp_path)
    for match, keys in {"name": ["1", "2"], "id": ["0", "1"]}.items():
        encoder = import_features(files, match=match, cache=tmp_path)
        assert list(extract(data, encoder, cache=tmp_path).keys.values()) == keys


def test_an_image_with_no_features_is_named_and_never_given_another_s(tmp_path):
    data = with_ids(tmp_path, {"one/a.jpg": 1, "two/a.jpg": 2, "b.jpg": 3, "c.jpg": 4})
    encoder = import_features(written(tmp_path / "files", npy, made_up("ab")), cache=tmp_path)
    with pytest.raises(CosaError, match=r"3 of 4(.|\n)*no features for 'c.jpg' \(id 4\)"):
        extract(data, encoder, cache=tmp_path)
    assert len(extract(data, encoder, cache=tmp_path, skip_bad=True)) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("value", [np.nan, 1e6])
def test_numbers_that_are_not_finite_are_named_and_the_rest_is_kept(tmp_path, layout, value):
    images = made_up([71, 72, 73])
    images[72][0][0, 0] = value
    files = written(tmp_path / "files", layout, images)
    with pytest.raises(CosaError, match=r"1 entries(.|\n)*72.*: the features hold NaN"):
        import_features(files, "imported:x", cache=tmp_path)
    store = importing.imported_store([], "imported:x", tmp_path)
    assert [key in store for key in ("71", "72", "73")] == [True, False, True]


def test_other_features_under_a_used_name_and_id_are_refused(tmp_path):
    first, second = (written(tmp_path / str(n), tsv, made_up([1], seed=n)) for n in (0, 1))
    assert imported(first, tmp_path).encoder != imported(second, tmp_path).encoder
    import_features(first, "imported:x", cache=tmp_path)
    with pytest.raises(CosaError, match=r"line 1 .* already has other features for the id 1"):
        import_features(second, "imported:x", cache=tmp_path)


def test_files_are_streamed_and_are_read_again_only_when_they_change(tmp_path, monkeypatch):
    files = written(tmp_path / "files", tsv, made_up(range(600), width=1))
    read, shards = importing.read_features, []

    def watched(*arguments):
        for entry in read(*arguments):
            shards.append(len(list(tmp_path.glob("imported-*/shard-*"))))
            yield entry

    monkeypatch.setattr(importing, "read_features", watched)
    imported(files, tmp_path)
    assert (len(shards), shards[-1]) == (600, 2)
    imported(files, tmp_path)
    assert len(shards) == 601
    tsv(files, made_up(range(600), width=1) | made_up([600], width=1))
    assert len(imported(files, tmp_path)) == 601


@pytest.fixture(scope="module")
def trained(scenes, tmp_path_factory):
    """A folder with annotations and no photos, their `files` of features, and a `run` on those."""
    folder = tmp_path_factory.mktemp("imported")
    shutil.copy(scenes / "dataset.json", folder)
    files = written(folder / "files", npz, made_up(range(52)))
    train(folder, folder / "run", "epochs=1", flags=["--features", files])
    return folder


def test_a_model_of_imported_features_evaluates_and_exports_but_takes_no_photos(
    trained, scenes, tmp_path
):
    run, results = trained / "run", tmp_path / "results.json"
    cosa("evaluate", run, "--data", trained, "--out", results)
    assert "can't caption raw photos" in mistake("caption", scenes / "images", "--model", run)
    assert (
        "`features_attention` signatures alone" in cosa("export", run, tmp_path / "export").stderr
    )
    served = tf.saved_model.load(str(tmp_path / "export" / "1"))
    assert list(served.signatures) == ["features", "features_attention"]
    for entry in json.loads(results.read_text()):
        features = np.load(trained / "files" / f"{entry['image_id']}.npz")["feat"][None]
        found = served.signatures["features"](
            features=features.astype("float16").astype("float32"),
            mask=np.ones(features.shape[:2], bool),
        )
        assert found["caption"].numpy()[0].decode() == entry["caption"]
    Image.new("RGB", (640, 480)).save(photo := tmp_path / f"{entry['image_id']}.jpg")
    said = cosa("explain", photo, "--model", run, "--out", tmp_path / "boxes.png").stdout
    assert said == entry["caption"] + "\n"
    assert (np.asarray(Image.open(tmp_path / "boxes.png")) == (255, 0, 0)).all(axis=-1).any()


def test_features_of_the_same_width_are_refused_until_they_are_vouched_for(trained, tmp_path):
    others = written(tmp_path / "others", tsv, made_up(range(52), seed=1))
    name = load_model(trained / "run").encoder.name
    command = ["evaluate", trained / "run", "--data", trained, "--out", tmp_path / "r.json"]
    command += ["--cache", tmp_path / "cache"]
    assert f"{name} are not in the cache" in mistake(*command)
    assert f"--encoder {name}" in mistake(*command, "--features", others)
    cosa(*command, "--features", others, "--encoder", name)


@pytest.mark.full
def test_a_store_made_by_extract_serves_check_and_train(trained, tmp_path):
    flags = ["--encoder", "imported:mine", "--cache", tmp_path]
    assert cosa("extract", trained / "files", *flags).stdout == f"{tmp_path / 'imported-mine'}\n"
    assert "No problems" in cosa("check", trained, *flags).stdout
    train(trained, tmp_path / "run", "epochs=0", flags=flags)
    assert load_model(tmp_path / "run").encoder.name == "imported:mine"


@pytest.mark.full
def test_real_bottom_up_files_import_intact_and_train(real_data, tmp_path):
    files = sorted((real_data / "bottom_up" / "features").glob("*.npz"))
    store = imported(files, tmp_path)
    assert len(store) == 8
    for file in files:
        arrays, key = np.load(file), file.name.removesuffix(".jpg.npz")
        assert store.features(key).shape == (36, 2048)
        np.testing.assert_allclose(store.features(key), arrays["x"], rtol=2**-11, atol=2**-24)
        sides = np.tile([arrays["image_w"], arrays["image_h"]], 2).ravel()
        np.testing.assert_allclose(store.boxes(key) * sides, arrays["boxes"], atol=0.16)
    rows = [(file.stem, f"photo number {n}", "train") for n, file in enumerate(files)]
    data = write(tmp_path / "c.csv", table([("image", "caption", "split"), *rows]))
    train(data, tmp_path / "run", "epochs=5", flags=["--features", files[0].parent])
    losses = [epoch["loss"] for epoch in history(tmp_path / "run")["history"]]
    assert losses[-1] < losses[0]


@pytest.mark.full
def test_a_model_trains_on_detrs_regions_and_its_export_agrees(real_data, tmp_path):
    examples = load_data(real_data / "flickr8k").split("train").examples[:50]
    rows = [(e.path, text, "train") for e in examples for text in e.captions]
    data = write(tmp_path / "c.csv", table([("image", "caption", "split"), *rows]))
    run, photos = tmp_path / "run", [example.path for example in examples[:4]]
    train(data, run, "epochs=3", flags=["--encoder=detr"])
    losses = [epoch["loss"] for epoch in history(run)["history"]]
    assert losses[-1] < losses[0]
    features = extract(load_data(data), load_encoder("detr"))
    counts = {features.store.region_count(key) for key in features.keys.values()}
    assert 10 == min(counts) < max(counts) <= 100
    expected = json_lines(cosa("caption", *photos, "--model", run, "--json").stdout)
    served = tf.saved_model.load(cosa("export", run, tmp_path / "export").stdout.strip())
    found = served.signatures["serving_default"](tf.constant([x.read_bytes() for x in photos]))
    assert [x.decode() for x in found["caption"].numpy()] == [x["caption"] for x in expected]
    np.testing.assert_allclose(found["log_prob"], [x["log_prob"] for x in expected], atol=1e-2)


def test_padding_is_dropped_and_channels_must_come_last(tmp_path):
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.update(features=np.ones((2, 10, 8)), num_boxes=[3, 10], image_ids=[1, 2])
    store = imported(tmp_path / "all.h5", tmp_path)
    assert [store.region_count(key) for key in "12"] == [3, 10]
    np.save(tmp_path / "a.npy", np.ones((1, 512, 1, 1)))
    with pytest.raises(CosaError, match="channels first"):
        import_features(tmp_path / "a.npy", cache=tmp_path)

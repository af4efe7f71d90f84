import gc
import os
import shutil
from pathlib import Path

import pytest

from cosa_keras.backend import pool_memory

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
pool_memory()


@pytest.fixture(scope="session", autouse=True)
def _own_feature_cache(tmp_path_factory):
    os.environ["COSA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """Tracing makes the collector run often, and each run would walk all earlier graphs."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COSA_TEST_DATA"):
        pytest.skip("COSA_TEST_DATA does not name a folder with Flickr8k and COCO files")
    return Path(os.environ["COSA_TEST_DATA"])


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder with 40 training scenes, and 6 each for validation and test."""
    from cosa_keras.annotations.scenes import write_scenes

    return write_scenes(tmp_path_factory.mktemp("scenes"), train=40, held_out=6).parent


@pytest.fixture(scope="session")
def run(scenes, tmp_path_factory):
    """A finished run of two epochs on `scenes`. Copy it before changing it."""
    from commands import train

    folder = tmp_path_factory.mktemp("run")
    train(scenes, folder, "epochs=2")
    return folder


@pytest.fixture(scope="session")
def photos(scenes):
    return sorted((scenes / "images").glob("test-*"))


@pytest.fixture(scope="session")
def captioned(run, photos):
    """What `cosa caption --json` says of `photos`."""
    from commands import cosa, json_lines

    return json_lines(cosa("caption", *photos, "--model", run, "--json").stdout)


@pytest.fixture(scope="session")
def exported(run, tmp_path_factory):
    from commands import cosa

    folder = tmp_path_factory.mktemp("export")
    assert cosa("export", run / "model.keras", folder).stdout == f"{folder / '1'}\n"
    return folder / "1"


@pytest.fixture(scope="session")
def served(exported):
    """The signatures of `exported`."""
    import tensorflow as tf

    model = tf.saved_model.load(str(exported))
    yield model.signatures
    del model  # Their variables go with it.


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of `cosa demo`, whose model has learned the scenes. It takes minutes."""
    from commands import cosa

    folder = tmp_path_factory.mktemp("demo")
    assert f"are in {folder}. Try next" in cosa("demo", "--out", folder).stdout
    return folder


@pytest.fixture
def bundled_recipes(tmp_path, monkeypatch):
    """A copy that stands in for the package's recipes, to change as a later release might."""
    from cosa_keras.training.recipes import reading

    copy = shutil.copytree(reading.BUNDLED, tmp_path / "bundled-recipes")
    monkeypatch.setattr(reading, "BUNDLED", copy)
    return copy


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """Takes the model's place in `cosa caption`, which runs in an empty folder."""
    from albums import Reader

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cosa_keras.cli.caption.load_captioner", fake := Reader())
    return fake

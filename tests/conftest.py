import os
from pathlib import Path

import pytest

from cosa_keras.cli.backend import pool_memory

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
pool_memory()


@pytest.fixture(scope="session", autouse=True)
def _own_feature_cache(tmp_path_factory):
    os.environ["COSA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COSA_TEST_DATA"):
        pytest.skip("COSA_TEST_DATA does not name a folder with Flickr8k and COCO files")
    return Path(os.environ["COSA_TEST_DATA"])


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder with 40 training scenes, and 6 each for validation and test."""
    from cosa_keras.data.scenes import write_scenes

    return write_scenes(tmp_path_factory.mktemp("scenes"), train=40, held_out=6).parent


@pytest.fixture(scope="session")
def run(scenes, tmp_path_factory):
    """A finished run of two epochs on `scenes`. Copy it before changing it."""
    from commands import train

    folder = tmp_path_factory.mktemp("run")
    train(scenes, folder, "epochs=2")
    return folder

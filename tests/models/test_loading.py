"""Model files that claim more than they hold."""

import json
import zipfile

import keras
import pytest

from cosa_keras import CosaError, load_model


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"units": 20_000}, "claims"),
        ({"embedding_units": 10**8}, "claims"),
        ({"k": 10**9}, "`k` must be at most 1024"),
    ],
)
def test_a_small_file_that_claims_huge_sizes_is_refused_before_they_are_made(
    run, tmp_path, claim, message, monkeypatch
):
    with (
        zipfile.ZipFile(run / "model.keras") as old,
        zipfile.ZipFile(file := tmp_path / "huge.keras", "w") as new,
    ):
        config = json.loads(old.read("config.json"))
        config["config"]["cell"]["config"] |= claim
        for name in old.namelist():
            new.writestr(name, json.dumps(config) if name == "config.json" else old.read(name))
    monkeypatch.setattr(keras.saving, "load_model", lambda *_, **__: pytest.fail("It was built."))
    with pytest.raises(CosaError, match=message):
        load_model(file)

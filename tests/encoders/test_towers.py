"""A vision tower downloaded without the rest of its file, from a hub of the test's own."""

import errno
import hashlib
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from cosa_keras import CosaError, load_encoder
from cosa_keras.encoders import towers
from cosa_keras.encoders.backbones import BACKBONES
from cosa_keras.encoders.pretrained import encoder_for
from cosa_keras.encoders.towers import Tower

from checkpoints import SIGLIP2, encode, save, weights_of
from commands import python
from hub_stub import serving_hub

REPOSITORY, COMMIT = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
NUMBERS = np.random.RandomState(0).normal(size=200_000)
# A file is ordered by precision first, so each tower lies in two parts.
VISION = weights_of(SIGLIP2) | {"vision_model.spare": NUMBERS.astype("f2")}
TEXT = {"text_model.a": NUMBERS.astype("f4"), "text_model.b": -NUMBERS.astype("f2")}
VISION_FILE, TEXT_FILE = map(safetensors.numpy.save, (VISION, TEXT))
HEADERS = 10_000  # More than the bytes that are read to find the tensors, twice.


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def weights_in(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.fixture
def published(tmp_path):
    folder = save(tmp_path / "published", SIGLIP2, VISION | TEXT)
    (folder / "preprocessor_config.json").write_text("{}")
    return folder


@pytest.fixture
def hub(tmp_path, published, monkeypatch):
    with serving_hub(tmp_path / "cache", monkeypatch) as hub:
        hub.folders[COMMIT] = published
        yield hub


@pytest.fixture
def tower(hub, published, monkeypatch):
    whole = sha256(weights_in(published))
    tower = Tower(REPOSITORY, COMMIT, whole, "vision_model", sha256(VISION_FILE))
    monkeypatch.setattr(towers, "VISION_TOWERS", [tower])
    return tower


@pytest.mark.parametrize("name", ["siglip2-base", "siglip2-pooled", f"hf://{REPOSITORY}"])
def test_only_the_tower_is_fetched_once_and_it_stands_for_the_whole_file(hub, tower, name):
    identity = load_encoder(name).identity
    assert identity.revision == tower.whole
    assert weights_in(tower.folder) == VISION_FILE
    assert hub.sent < len(VISION_FILE) + HEADERS
    hub.asked.clear()
    assert load_encoder(name).identity == identity
    assert not hub.asked


def test_a_copy_of_the_tower_and_the_published_files_are_one_encoder(tower, published, tmp_path):
    whole = load_encoder(published, 2)
    copy = shutil.copytree(tower.download(), tmp_path / "copy")
    assert load_encoder(copy, 2).identity == whole.identity
    np.testing.assert_array_equal(encode(encoder_for(whole.identity, copy)), encode(whole))
    save(copy, SIGLIP2, VISION | {"vision_model.spare": np.zeros(1)})
    with pytest.raises(CosaError, match="can't stand in for each other"):
        encoder_for(whole.identity, copy)


def test_a_model_that_remembers_the_repository_fetches_only_the_tower(hub, tower, published):
    stored = replace(load_encoder(published, 2).identity, folder=f"hf://{REPOSITORY}@{COMMIT}")
    assert encode(encoder_for(stored)).shape == (4, 16)
    assert 0 < hub.sent < len(VISION_FILE) + HEADERS


def test_the_whole_file_in_the_hubs_cache_is_used(hub, tower):
    for name in ("config.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(REPOSITORY, name, revision=COMMIT)
    hub.asked.clear()
    assert load_encoder("siglip2-base").identity.revision == tower.whole
    assert not hub.asked
    assert not tower.folder.exists()


def test_another_tower_of_the_file_has_a_folder_of_its_own(tower):
    text = replace(tower, prefix="text_model", digest=sha256(TEXT_FILE))
    assert [weights_in(x.download()) for x in (text, tower)] == [TEXT_FILE, VISION_FILE]


@pytest.mark.parametrize(("quirk", "value"), [("ranges", False), ("limit", 30_000)])
def test_a_server_that_ignores_ranges_or_breaks_off_gives_the_same_file(hub, tower, quirk, value):
    setattr(hub, quirk, value)
    assert weights_in(tower.download()) == VISION_FILE


def test_a_second_process_waits_and_goes_on_where_a_killed_one_stopped(hub, tower):
    code = f"""
import logging
from cosa_keras.encoders.towers import Tower
logging.getLogger("cosa_keras").setLevel("INFO")
logging.basicConfig()
{tower!r}.download()
"""
    hub.limit, partial = 200_000, tower.folder.with_suffix(".partial")
    hub.go_on.clear()
    with ExitStack() as stack:

        def start():
            process = subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        first = start()
        while not partial.exists() or partial.stat().st_size < 200_000:
            assert first.poll() is None
            threading.Event().wait(0.02)
        second = start()
        assert any(b"Waiting for another process" in line for line in second.stderr)
        assert tower.cached() is None
        hub.sent, hub.limit = 0, None
        first.kill()
        assert second.wait(60) == 0
    assert weights_in(tower.folder) == VISION_FILE
    assert hub.sent < len(VISION_FILE) - 200_000 + HEADERS


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda content: content[:-1] + b"?", "not the published weights"),
        (lambda content: content[:-100], "too short"),
        (lambda content: b"<html>Log in</html>", "not a safetensors file"),
    ],
)
def test_other_bytes_are_refused_and_spoil_no_later_download(tower, published, damage, said):
    content = weights_in(published)
    (published / "model.safetensors").write_bytes(damage(content))
    with pytest.raises(CosaError, match=f"{said}.*--encoder FOLDER"):
        tower.download()
    assert tower.cached() is None
    (published / "model.safetensors").write_bytes(content)
    assert weights_in(tower.download()) == VISION_FILE


@pytest.mark.parametrize(
    "said", ["HTTP 403", "HTTP 503", "no network", "HF_HUB_OFFLINE", "no room.*COSA_CACHE"]
)
def test_a_failure_after_the_configs_names_its_cause(hub, tower, monkeypatch, said):
    def full(_):
        raise OSError(errno.ENOSPC, "Full")

    for name in ("config.json", "preprocessor_config.json"):
        huggingface_hub.hf_hub_download(REPOSITORY, name, revision=COMMIT)
    if said.startswith("HTTP"):
        hub.status = int(said[-3:])
    elif said == "no network":
        hub.stop()
    elif said == "HF_HUB_OFFLINE":
        monkeypatch.setattr(huggingface_hub.constants, said, True)
    else:
        monkeypatch.setattr("os.fsync", full)
    with pytest.raises(CosaError, match=said):
        load_encoder("siglip2-base")
    assert not hub.sent


def test_weights_are_fetched_and_hashed_with_no_keras_and_found_again_with_no_client(tower):
    code = f"""
import sys
from cosa_keras.encoders.backbones import BACKBONES
from cosa_keras.encoders.towers import VISION_TOWERS, Tower
VISION_TOWERS[:] = [{tower!r}]
source = BACKBONES["siglip2-pooled"].source
print(source.digest_in(source.download()))
print(*{{"keras", "tensorflow", "huggingface_hub"}} & set(sys.modules))
"""
    assert python(code).split() == [tower.whole, "huggingface_hub"]
    assert python(code).split() == [tower.whole]


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "tower"), [("siglip", towers.SIGLIP), ("siglip2", towers.SIGLIP2)]
)
def test_the_hub_gives_the_pinned_towers(name, tower, tmp_path, monkeypatch):
    monkeypatch.setenv("COSA_CACHE", str(tmp_path))
    url = huggingface_hub.hf_hub_url(tower.repository, "model.safetensors", revision=tower.commit)
    whole = huggingface_hub.get_hf_file_metadata(url).etag
    assert BACKBONES[f"{name}-base"].source.digest_in(tower.download()) == whole
    shutil.rmtree(tmp_path / "encoders")

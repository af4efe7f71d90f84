"""Downloads of encoders, from a hub of the test's own."""

import errno
import hashlib
import shutil
from urllib.error import HTTPError, URLError

import huggingface_hub
import keras
import pytest

from cosa_keras import Captioner, CosaError, load_encoder, load_model
from cosa_keras.encoders.backbones import BACKBONES
from cosa_keras.encoders.pretrained import encoder_for

from checkpoints import PHOTO, SIGLIP2, save, weights_of
from commands import cosa, mistake, train
from hub_stub import serving_hub
from zoo import tiny

PINNED, LATER = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", "b" * 40
SIGLIP = "google/siglip-base-patch16-224"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving_hub(tmp_path / "cache", monkeypatch) as hub:
        yield hub


def publish(hub, folder, commit, weights):
    hub.folders[commit] = folder / commit
    hub.folders[commit].mkdir()
    (folder / commit / "config.json").write_text('{"model_type": "siglip"}')
    (folder / commit / "model.safetensors").write_bytes(weights)
    return hashlib.sha256(weights).hexdigest()


def cache_main():
    for name in ("config.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(SIGLIP, name)


@pytest.mark.parametrize("cached", [False, True])
def test_later_weights_on_the_hub_or_in_its_cache_are_not_taken(hub, tmp_path, monkeypatch, cached):
    monkeypatch.setattr("cosa_keras.encoders.towers.VISION_TOWERS", [])  # So it is fetched whole.
    digest = publish(hub, tmp_path, PINNED, b"pinned")
    publish(hub, tmp_path, LATER, b"later")
    if cached:
        cache_main()
    assert load_encoder("siglip-base").identity.revision == digest


@pytest.mark.parametrize("commit", [PINNED, LATER])
def test_the_same_weights_cached_from_main_need_no_network(hub, tmp_path, monkeypatch, commit):
    digest = publish(hub, tmp_path, commit, b"pinned")
    monkeypatch.setattr(BACKBONES["siglip-base"].source, "digest", digest, raising=False)
    cache_main()
    hub.asked.clear()
    assert load_encoder("siglip-base").identity.revision == digest
    assert not hub.asked


def test_with_no_network_the_message_says_so_and_how_to_give_a_folder(hub, scenes):
    hub.stop()
    message = mistake("extract", scenes)
    assert message.startswith("Downloading the encoder")
    assert all(words in message for words in ("no network", SIGLIP, "--encoder FOLDER"))


@pytest.mark.parametrize(("status", "advice"), [(401, "HF_TOKEN"), (403, "gated"), (503, "later")])
def test_a_refusal_is_not_called_a_bad_connection(hub, status, advice):
    hub.status = status
    with pytest.raises(CosaError, match=rf"refused it \(HTTP {status}\).*{advice}"):
        load_encoder("resnet18")


@pytest.mark.parametrize("name", ["detr", "vgg19"])
@pytest.mark.parametrize(
    ("cause", "said"),
    [
        (OSError(errno.ENOSPC, "Full"), "no room"),
        (RuntimeError("I/O error: No space left on device (os error 28)"), "no room"),
        (OSError(errno.EROFS, "Read-only", "/cache"), "/cache can't be written"),
        (OSError(errno.ENETUNREACH, "Unreachable"), "no network"),
        (HTTPError("", 403, "Forbidden", None, None), "refused"),
        (URLError("certificate verify failed"), "certificate verify failed"),
    ],
)
def test_a_failed_download_names_the_cause_under_the_clients_error(
    hub, monkeypatch, name, cause, said
):
    def fail(*_, **__):
        raise Exception("Fetch failure") from cause

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    monkeypatch.setattr(keras.utils, "get_file", fail)
    with pytest.raises(CosaError, match=said):
        load_encoder(name)


@pytest.mark.full
def test_a_model_remembers_its_repository_and_commit(hub, scenes, tmp_path):
    hub.folders[PINNED] = save(tmp_path / "first", SIGLIP2, shards=2)
    train(scenes, tmp_path / "run", "epochs=1", flags=("--encoder", "hf://some/one", "--float32"))
    stored = load_model(tmp_path / "run").encoder
    assert stored.folder == f"hf://some/one@{PINNED}"
    assert stored == load_encoder(tmp_path / "first", stored.grid).identity

    hub.folders[LATER] = save(tmp_path / "second", SIGLIP2, weights_of(SIGLIP2, seed=1))
    shutil.rmtree(tmp_path / "cache")
    assert load_encoder("hf://some/one", stored.grid).identity != stored
    assert encoder_for(stored, "hf://some/one").identity == stored
    said = cosa("caption", PHOTO, "--model", tmp_path / "run", "--float32").stdout
    hub.asked.clear()
    assert cosa("caption", PHOTO, "--model", tmp_path / "run", "--float32").stdout == said
    assert not hub.asked


def test_a_repository_is_reused_with_no_network_and_can_stand_in_for_a_folder(hub, tmp_path):
    hub.folders[PINNED] = save(tmp_path / "files", SIGLIP2)
    identity = load_encoder("hf://some/one").identity
    hub.stop()
    assert load_encoder("hf://some/one").identity == identity
    model = tiny("cosa", encoder=load_encoder(tmp_path / "files").identity)
    assert Captioner(model, "hf://some/one").encoder.identity.folder == identity.folder


def test_pixel_statistics_are_fetched_for_weights_that_another_program_cached(hub, tmp_path):
    hub.folders[PINNED] = save(tmp_path / "files", SIGLIP2)
    (tmp_path / "files" / "preprocessor_config.json").write_text('{"image_std": 0.1}')
    cache_main()
    assert load_encoder(f"hf://{SIGLIP}").identity == load_encoder(tmp_path / "files").identity


@pytest.mark.parametrize(("kind", "said"), [("siglip2", "NaFlex"), ("clip", "type clip")])
def test_other_networks_are_refused_before_their_weights_are_fetched(hub, tmp_path, kind, said):
    hub.folders[PINNED] = save(tmp_path / "files", {"model_type": kind}, weights_of(SIGLIP2))
    with pytest.raises(CosaError, match=f"hf://some/one holds none .*{said}"):
        load_encoder("hf://some/one")
    assert not [path for path in hub.asked if "safetensors" in path]


def test_a_bad_address_a_missing_repository_and_one_without_safetensors_are_named(hub, tmp_path):
    with pytest.raises(CosaError, match="Write hf://OWNER/NAME"):
        load_encoder("hf://siglip")
    with pytest.raises(CosaError, match=r"HTTP 404.*Check the name"):
        load_encoder("hf://some/one")
    hub.folders[PINNED] = folder = save(tmp_path / "files", SIGLIP2)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(CosaError, match=r"hf://some/one lacks model\.safetensors"):
        load_encoder("hf://some/one")

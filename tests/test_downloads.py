"""Downloads of encoders, from a hub of the test's own."""

import errno
import hashlib
from urllib.error import HTTPError, URLError

import huggingface_hub
import keras
import pytest

from cosa_keras import CosaError, load_encoder
from cosa_keras.vision.backbones import BACKBONES

from commands import mistake
from hub_stub import serving_hub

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
def test_later_weights_on_the_hub_or_in_its_cache_are_not_taken(hub, tmp_path, cached):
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

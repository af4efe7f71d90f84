"""Finding a GPU, naming it and sparing its memory, on made-up machines."""

import os
import sys
from importlib.metadata import requires

import pytest
import tensorflow as tf

import cosa_keras
from cosa_keras import hardware
from cosa_keras.backend import grow_gpu_memory, start_tensorflow

from commands import cosa, logged, python, train

CARD = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes one with a card's `driver`, `cuda` from pip, and the cards that TensorFlow reports."""

    def make(driver=True, cuda=True, found=(), visible=None):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(hardware, "_DRIVER_FILES", [tmp_path / ("." if driver else "none")])
        monkeypatch.setattr(hardware, "_CUDA_RUNTIME", "libmade-up.so")
        monkeypatch.syspath_prepend(tmp_path)
        if cuda:
            (tmp_path / "nvidia/cuda_runtime/lib").mkdir(parents=True)
            (tmp_path / "nvidia/cuda_runtime/lib/libmade-up.so").touch()
        seen = found if visible is None else visible
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind="": found * bool(kind))
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: seen)
        details = {"device_name": "Card 9000"}
        monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: details)
        monkeypatch.setattr(tf.config.experimental, "get_memory_growth", lambda _: None)

    return make


@pytest.mark.parametrize(
    ("parts", "chosen", "asked"),
    [
        ({"driver": False}, None, False),
        ({"cuda": False}, None, False),
        *(({}, chosen, False) for chosen in ("", "-1", "-1,0", "none")),
        *(({}, chosen, True) for chosen in (None, "0", "1,-1", "GPU-8f6e", "MIG-8f6e")),
    ],
)
def test_tensorflow_is_started_only_if_it_might_find_a_gpu(
    machine, monkeypatch, parts, chosen, asked
):
    machine(**parts, found=[CARD])
    if chosen is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    monkeypatch.delitem(sys.modules, "tensorflow")
    monkeypatch.setattr(hardware, "start_tensorflow", lambda: sys.modules.update(tensorflow=tf))
    assert hardware.gpu_at_hand() == asked
    assert ("tensorflow" in sys.modules) == asked


def test_the_cuda_runtime_that_is_looked_for_is_the_one_that_tensorflow_needs():
    wanted = f"nvidia-cuda-runtime-cu{hardware._CUDA_RUNTIME.rpartition('.')[2]}"
    assert any(line.startswith(wanted) for line in requires("tensorflow"))


def test_with_no_card_on_offer_nothing_heavy_is_imported_and_nothing_said():
    code = """
import sys
from cosa_keras.hardware import announce_gpu
sys.stderr = sys.stdout
announce_gpu()
print(*{"keras", "tensorflow"} & set(sys.modules))
"""
    assert python(code, env={**os.environ, "CUDA_VISIBLE_DEVICES": "-1"}) == "\n"


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"found": [CARD]}, "Card 9000"),
        ({"cuda": False}, "CUDA libraries are missing"),
        ({}, "TensorFlow can't use it"),
        ({"driver": False}, None),
        ({"found": [CARD], "visible": []}, None),
    ],
)
def test_the_gpu_is_named_and_so_is_a_card_that_cannot_be_used(machine, parts, said):
    machine(**parts)
    with logged() as lines:
        hardware.announce_gpu()
    assert [said in line for line in lines] == ([True] if said else [])


def test_commands_name_the_gpu_before_they_extract(machine, scenes, tmp_path):
    machine(found=[CARD])
    for result in (
        cosa("extract", scenes, "--encoder=patches", "--cache", tmp_path / "a"),
        train(scenes, tmp_path / "run", "epochs=0", flags=("--cache", tmp_path / "b")),
    ):
        assert result.stderr.index("Card 9000") < result.stderr.index("Extracting")
    refused = cosa("caption", scenes / "images", "--model", tmp_path / "a", status=2)
    assert "Card 9000" in refused.stderr


@pytest.mark.parametrize(
    ("variable", "in_code", "expected"),
    [(None, None, "true"), ("false", None, "false"), (None, False, None), (None, True, "true")],
)
def test_memory_grows_unless_the_user_says_otherwise(
    machine, monkeypatch, variable, in_code, expected
):
    machine(found=[CARD])
    monkeypatch.setattr(tf.config.experimental, "get_memory_growth", lambda _: in_code)
    monkeypatch.setenv(GROWTH, variable or "")
    if variable is None:
        monkeypatch.delenv(GROWTH)
    grow_gpu_memory.cache_clear()
    start_tensorflow()
    assert cosa_keras.Captioner  # As a command goes on to do.
    assert os.environ.get(GROWTH) == expected


def test_a_script_asks_for_growth_with_its_first_name_from_the_package():
    code = f"import os; from cosa_keras import load_data; print(os.environ['{GROWTH}'])"
    assert python(code, env={k: x for k, x in os.environ.items() if k != GROWTH}) == "true\n"


def test_the_processor_is_named_with_its_units_for_int8(monkeypatch):
    fields = {"model name": "Chip", "flags": "sse2 avx2 avx512_vnni avx_vnni"}
    monkeypatch.setattr(hardware, "_cpu", lambda: fields)
    assert hardware.processor() == "Chip, avx2, avx_vnni, avx512_vnni"

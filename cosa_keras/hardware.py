"""The devices at hand, and the precision that is fast on them."""

import ctypes
import logging
import os
import platform
import sys
from pathlib import Path
from typing import Any

from cosa_keras.backend import start_tensorflow

_BFLOAT16_FLAGS = {"amx_bf16", "avx512_bf16"}
# NVIDIA's driver shows one of these: on Linux, on a Jetson, and under WSL.
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/usr/lib/wsl/lib/libcuda.so.1")
_CUDA_RUNTIME = "libcudart.so.12"  # The one that TensorFlow's wheel is built for.

log = logging.getLogger(__name__)


def processor() -> str:
    """Its name, and the units that bear on speed."""
    fields = _cpu()
    known = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16")
    units = [x for x in known if x in fields.get("flags", "").split()]
    return ", ".join([fields.get("model name", platform.machine()), *units])


def gpu_at_hand() -> bool:
    """Whether TensorFlow would use a GPU. It is started and asked only if it might."""
    if "tensorflow" not in sys.modules:
        if not ((_card_is_offered() and _cuda_is_installed()) or _installed("tensorflow-plugins")):
            return False
        start_tensorflow()
    import tensorflow as tf

    return bool(tf.config.get_visible_devices("GPU"))


def announce_gpu() -> None:
    """Say which GPU does the work, or that a card goes unused. With no card, say nothing."""
    if gpu_at_hand():
        log.info("Using the GPU: %s.", _gpu_details()[0].get("device_name", "of no name"))
    elif _card_is_offered() and not _gpus_are_hidden():
        cause = (
            "TensorFlow can't use it. TF_CPP_MIN_LOG_LEVEL=0 shows why"
            if _cuda_is_installed()
            else "TensorFlow's CUDA libraries are missing. Install the extra `gpu`"
        )
        log.warning(
            "Running on the CPU. This machine has an NVIDIA card, but %s; "
            "CUDA_VISIBLE_DEVICES=-1 silences this.",
            cause,
        )


def gpu_names() -> list[str]:
    import keras

    if keras.backend.backend() == "jax":
        return [name for name in keras.distribution.list_devices() if name.startswith("gpu")]
    return [details.get("device_name", "GPU") for details in _gpu_details()]


def fast_precision() -> str:
    """The dtype policy that `auto` stands for on this machine."""
    flags = set(_cpu().get("flags", "").split())
    return precision_for([d.get("compute_capability", (0, 0)) for d in _gpu_details()], flags)


def precision_for(gpu_capabilities: list[tuple[int, int]], cpu_flags: set[str]) -> str:
    """Half precision only where the hardware multiplies in it; elsewhere it is slower."""
    if not gpu_capabilities:
        return "mixed_bfloat16" if cpu_flags & _BFLOAT16_FLAGS else "float32"
    oldest = min(gpu_capabilities)
    if oldest >= (8, 0):
        return "mixed_bfloat16"
    return "mixed_float16" if oldest >= (7, 0) else "float32"


def _card_is_offered() -> bool:
    # CUDA reads the list up to its first entry that is no device, such as -1.
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip()
    return (first[:1].isdigit() or first.startswith(("GPU-", "MIG-"))) and any(
        map(os.path.exists, _DRIVER_FILES)
    )


def _gpus_are_hidden() -> bool:
    """By the user's own call of `tf.config.set_visible_devices`, given that none is at hand."""
    tf = sys.modules.get("tensorflow")
    return bool(tf and tf.config.list_physical_devices("GPU"))


def _cuda_is_installed() -> bool:
    """By pip, where TensorFlow looks first, or on the system."""
    if _installed(f"nvidia/cuda_runtime/lib/{_CUDA_RUNTIME}"):
        return True
    try:
        ctypes.CDLL(_CUDA_RUNTIME)
    except OSError:
        return False
    return True


def _installed(name: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for folder in sys.path)


def _cpu() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}


def _gpu_details() -> list[dict[str, Any]]:
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    return [tf.config.experimental.get_device_details(gpu) for gpu in gpus]

"""The devices at hand, and the precision that is fast on them."""

import platform
from pathlib import Path
from typing import Any

_BFLOAT16_FLAGS = {"amx_bf16", "avx512_bf16"}


def processor() -> str:
    """Its name, and the units that bear on speed."""
    fields = _cpu()
    known = ("avx2", "avx512f", "avx512_bf16", "amx_bf16")
    units = [x for x in known if x in fields.get("flags", "").split()]
    return ", ".join([fields.get("model name", platform.machine()), *units])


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


def _cpu() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    return {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}


def _gpu_details() -> list[dict[str, Any]]:
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    return [tf.config.experimental.get_device_details(gpu) for gpu in gpus]

"""Starting TensorFlow, and then the user's own modules."""

import importlib
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from cosa_keras.errors import CosaError
from cosa_keras.terminal import silenced

_GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"


def pool_memory() -> None:
    """Have TensorFlow reuse large buffers. Otherwise the kernel maps and clears each one anew."""
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")


@cache  # Once, so that it can be taken back.
def grow_gpu_memory() -> None:
    """Have TensorFlow take a card's memory as it needs it. Otherwise it takes nearly all at once.

    A variable does so with no import, and holds for whichever call first touches the card.
    """
    os.environ.setdefault(_GROWTH, "true")


def start_tensorflow(imports: Iterable[str] = ()) -> None:
    """`imports` are the user's modules, by name or by file. They may import Keras themselves."""
    grow_gpu_memory()
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
        pool_memory()
        _import_quietly()
    for module in imports:
        _import_own(module)
    if os.environ.get(_GROWTH) == "true" and _growth_is_declined():
        del os.environ[_GROWTH]  # It would overrule the user's code.


def _growth_is_declined() -> bool:
    if "tensorflow" not in sys.modules:
        return False
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    return any(tf.config.experimental.get_memory_growth(gpu) is False for gpu in gpus)


def _import_quietly() -> None:
    """Without its start-up notices, unless TF_CPP_MIN_LOG_LEVEL=0 asks for them."""
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    # Some notices are written straight to the descriptor, before the level is read.
    with silenced():
        import keras  # noqa: F401


def _import_own(given: str) -> None:
    file = Path(given if given.endswith(".py") else f"{given}.py").absolute()
    name = file.stem if given.endswith(".py") else given
    if str(file.parent) not in sys.path:  # Last, so that its other files hide no library.
        sys.path.append(str(file.parent))
    importlib.invalidate_caches()
    missing = f"--import {given}: there is no such module, in the current folder or installed."
    if not all(part and "/" not in part for part in name.split(".")):
        raise CosaError(missing)
    try:
        found = getattr(importlib.import_module(name), "__file__", None)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):  # One that the module itself imports.
            raise
        raise CosaError(missing) from None
    if file.is_file() and not (found and file.samefile(found)):
        raise CosaError(f"--import {given}: another module is called `{name}`. Rename {file.name}.")

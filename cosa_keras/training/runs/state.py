"""`state.npz`: all that changes in training, each array under its name."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from cosa_keras.encoders.bridge import Bridge
from cosa_keras.errors import CosaError
from cosa_keras.models.caption_model import CaptionModel
from cosa_keras.models.weights import named_weights
from cosa_keras.training.runs import version_1
from cosa_keras.training.runs.progress import Progress


@dataclass(frozen=True)
class Summary:
    """A state without its weights. Version 1 has the `progress` alone.

    Attributes:
        progress: How far the run has come.
        config: The model's, which holds its words and its encoder's identity.
        order: Of the training photos and captions.
        bridge: The model's.
    """

    progress: Progress
    config: dict[str, Any] | None = None
    order: np.ndarray | None = None
    bridge: Bridge | None = None


def write_state(file: Path, model: CaptionModel, progress: Progress, order: np.ndarray) -> None:
    arrays: dict[str, Any] = {name: x.numpy() for name, x in _variables(model).items()}
    texts = {"progress": asdict(progress), "config": model.get_config()}
    arrays |= {name: np.array(json.dumps(value).encode()) for name, value in texts.items()}
    if model.bridge is not None:
        arrays["bridge"] = np.frombuffer(model.bridge.to_bytes(), "uint8")
    np.savez(file, order=order, **arrays)


def read_summary(file: Path) -> Summary:
    with _opened(file) as state:
        progress = Progress(**json.loads(state["progress"].item()))
        if "config" not in state:
            return Summary(progress)
        bridge = Bridge.from_bytes(state["bridge"].tobytes()) if "bridge" in state else None
        return Summary(progress, json.loads(state["config"].item()), state["order"], bridge)


def restore(file: Path, model: CaptionModel) -> None:
    """Fill a model that is compiled for the state's stage, and whose optimizer is built."""
    variables = _variables(model)
    with _opened(file) as state:
        stored_as = {} if "config" in state else version_1.array_names(variables)
        for name, variable in variables.items():
            key = stored_as.get(name, name)
            if key in state or not name.startswith("loss_scale"):
                variable.assign(state[key])


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        with np.load(file, allow_pickle=False) as state:
            yield state
    except Exception as error:  # NumPy, zipfile and Keras each have their own.
        raise CosaError(f"{file} is damaged ({error}). Choose another --out.") from error


def _variables(model: CaptionModel) -> dict[str, keras.Variable]:
    """The loss scale stands apart, so that a run can resume under another precision."""
    weights = named_weights(model)
    names = {id(weight): name for name, weight in weights.items()}
    inner: keras.Optimizer = getattr(model.optimizer, "inner_optimizer", model.optimizer)
    found = {f"model/{name}": weight for name, weight in weights.items()}
    found["optimizer/iteration"] = inner.iterations
    for kind in ("average", "momentum", "velocity"):
        # An optimizer makes its slots of a kind in the order of the weights that it was built for.
        if slots := [x for x in inner.variables if x.name.endswith(f"_{kind}")]:
            pairs = zip(model.trainable_variables, slots, strict=True)
            found |= {f"{kind}/{names[id(weight)]}": slot for weight, slot in pairs}
    shared = set(map(id, inner.variables))
    return found | {
        f"loss_scale/{x.name}": x for x in model.optimizer.variables if id(x) not in shared
    }

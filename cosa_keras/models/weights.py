"""A model's weights by name, whatever the order in which they were made."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np


def named_weights(layer: keras.Layer) -> dict[str, keras.Variable]:
    """Names such as `cell/lstm/gates/kernel`: the attributes that lead there, then its own name.

    Keras's `path` won't do, since it holds counters that differ from one process to the next.
    """
    names: dict[int, str] = {}
    for name, weight in _walk(layer, "", {id(layer)}):
        names.setdefault(id(weight), name)
    found: dict[str, keras.Variable] = {}
    for weight in layer.weights:
        name = names[id(weight)]
        while name in found:  # One layer's weights may share a name.
            name += "'"
        found[name] = weight
    return found


def digest(weights: Iterable[keras.Variable]) -> str:
    return hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in weights)).hexdigest()[:16]


def weights_digest(model: keras.Model) -> str:
    return digest(weight for _, weight in sorted(named_weights(model).items()))


def _walk(layer: keras.Layer, prefix: str, seen: set[int]) -> Iterator[tuple[str, keras.Variable]]:
    """The sublayers' weights, then all of the layer's, so that the first name is the fullest."""
    # Keras also keeps each sublayer in private lists, by position. Those come last.
    parts = (x for name, value in vars(layer).items() for x in _layers_in(name, value))
    for name, part in sorted(parts, key=lambda x: (x[0].startswith("_"), x[0])):
        if id(part) not in seen:
            seen.add(id(part))
            yield from _walk(part, f"{prefix}{name}/", seen)
    attributes = {id(value): name for name, value in vars(layer).items()}
    for weight in layer.weights:
        unnamed = re.fullmatch(r"variable(_\d+)?", weight.name)
        yield prefix + (attributes.get(id(weight), "variable") if unnamed else weight.name), weight


def _layers_in(name: str, value: Any) -> Iterator[tuple[str, keras.Layer]]:
    if isinstance(value, keras.Layer):
        yield name, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _layers_in(f"{name}/{key}", item)

"""How a training loop lends a layer a faster way to apply a weight, while it traces a step."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from cosa_keras.layers.numerics import Tensor

# Applies its weight to a layer's inputs, as a matrix of rows. It may decline, with None.
Shortcut = Callable[[Tensor], Tensor | None]

_LENT: ContextVar[Mapping[int, Shortcut]] = ContextVar("shortcuts")


@contextmanager
def lending(shortcuts: Mapping[int, Shortcut]) -> Iterator[None]:
    """Each is under the `id` of a kernel or an embedding layer. They hold in this thread alone."""
    token = _LENT.set(shortcuts)
    try:
        yield
    finally:
        _LENT.reset(token)


def by_shortcut(weight: object, inputs: Tensor) -> Tensor | None:
    """`inputs @ weight`, or for ids `weight[inputs]`, if a shortcut is lent that takes them."""
    shortcut = _LENT.get({}).get(id(weight))
    return None if shortcut is None else shortcut(inputs)

"""What all our layers and cells share."""

import inspect
from typing import Any, Self, TypeVar

import keras

from cosa_keras.errors import CosaError
from cosa_keras.layers.linear import Linear
from cosa_keras.layers.numerics import Shape, Tensor

register = keras.saving.register_keras_serializable(package="cosa_keras")

Part = TypeVar("Part", bound=keras.layers.Layer)


def built(layer: Part, *shapes: Shape) -> Part:
    layer.build(*shapes)
    return layer


class Layer(keras.layers.Layer):
    """A layer that works in at least float32, and leaves half precision to its `Linear` parts.

    Its config is its constructor's arguments, each read from the attribute of the same name.
    """

    trainable: bool
    _passed: tuple[str, ...]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer: Self = super().__new__(cls, *args, **kwargs)
        object.__setattr__(layer, "_passed", tuple(kwargs))  # Keras's own is not set up yet.
        return layer

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"autocast": False, **kwargs})

    @property
    def _wide_dtype(self) -> str:
        return "float64" if self.variable_dtype == "float64" else "float32"

    def _wide(self, x: Tensor) -> Tensor:
        """An input of any float type, in the type that this layer works in."""
        return keras.ops.cast(x, self._wide_dtype)

    def part(self, name: str) -> dict[str, Any]:
        """A sublayer's keywords: its name, and what Keras does not hand down to it."""
        return {"name": name, "dtype": self.dtype_policy, "trainable": self.trainable}

    def linear(self, units: int, name: str, **kwargs: Any) -> Linear:
        """A dense sublayer that answers in float32. `kwargs` are those of `Dense`."""
        return Linear(units, **self.part(name), **kwargs)

    def get_config(self) -> dict[str, Any]:
        names, constructor = list(self.arguments()), type(self).__init__
        if not constructor.__module__.startswith("cosa_keras."):
            # A user's constructor may fix a parent's argument, and then can't take it again.
            taken = {*inspect.signature(constructor).parameters, *self._passed}
            names = [name for name in names if name in taken]
        return {**super().get_config(), **{name: self._setting(name) for name in names}}

    @classmethod
    def arguments(cls) -> dict[str, inspect.Parameter]:
        """The constructor's named arguments, with those that it passes on through `**kwargs`."""
        found: dict[str, inspect.Parameter] = {}
        for base in cls.__mro__:
            if issubclass(base, Layer) and "__init__" in vars(base):
                _, *arguments = inspect.signature(base.__init__).parameters.values()
                for argument in arguments:
                    if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
                        found.setdefault(argument.name, argument)
                if all(argument.kind != argument.VAR_KEYWORD for argument in arguments):
                    break
        return found

    def _setting(self, name: str) -> Any:
        if not hasattr(self, name):
            raise CosaError(
                f"To be saved, {type(self).__name__} must keep its argument `{name}` "
                f"as `self.{name}`."
            )
        return getattr(self, name)

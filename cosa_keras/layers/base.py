"""What all our layers and cells share."""

import inspect
from typing import Any, TypeVar

import keras

from cosa_keras.layers.linear import Linear
from cosa_keras.layers.numerics import Shape

register = keras.saving.register_keras_serializable(package="cosa_keras")

Part = TypeVar("Part", bound=keras.layers.Layer)


def built(layer: Part, *shapes: Shape) -> Part:
    layer.build(*shapes)
    return layer


class Layer(keras.layers.Layer):
    """A layer that works in at least float32, and leaves half precision to its `Linear` parts.

    Its config is its constructor's arguments, each read from the attribute of the same name.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"autocast": False, **kwargs})

    def part(self, name: str) -> dict[str, Any]:
        """A sublayer's keywords: its name, and this layer's policy, which a reload would lose."""
        return {"name": name, "dtype": self.dtype_policy}

    def linear(self, units: int, name: str, **kwargs: Any) -> Linear:
        """A dense sublayer that answers in float32. `kwargs` are those of `Dense`."""
        return Linear(units, **self.part(name), **kwargs)

    def get_config(self) -> dict[str, Any]:
        settings = {name: self._setting(name) for name in self.arguments()}
        return {**super().get_config(), **settings}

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
            raise ValueError(
                f"To be saved, {type(self).__name__} must keep its argument `{name}` "
                f"as `self.{name}`."
            )
        return getattr(self, name)

"""Errors that name the argument, what was expected and what came."""

from collections.abc import Sequence
from numbers import Integral, Real

from cosa_keras.errors import CosaError
from cosa_keras.layers.numerics import Tensor


def check_count(name: str, value: int, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise _wrong(name, f"a whole number of at least {least}", value)
    if most is not None and value > most:
        raise _wrong(name, f"at most {most}", value)
    return int(value)


def check_number(name: str, value: float, below: float = float("inf")) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < below:
        limit = "" if below == float("inf") else f" and below {below}"
        raise _wrong(name, f"a number of at least 0{limit}", value)
    return float(value)


def check_flag(name: str, value: bool) -> bool:
    if value not in (True, False):
        raise _wrong(name, "True or False", value)
    return bool(value)


def check_shape(name: str, shape: Sequence[int | None], **axes: int | None) -> None:
    """Each keyword names an axis and gives its size, or None for any."""
    sizes = list(axes.values())
    if len(shape) != len(sizes) or any(
        None not in (size, found) and size != found
        for size, found in zip(sizes, shape, strict=True)
    ):
        expected = ", ".join(
            axis if size is None else f"{axis}={size}" for axis, size in axes.items()
        )
        raise CosaError(f"`{name}` must have shape [{expected}]. Received: shape {tuple(shape)}.")


def check_mask(name: str, mask: Tensor | None, regions: Sequence[int | None]) -> None:
    if mask is not None:
        check_shape(name, mask.shape, batch=regions[0], regions=regions[1])


def check_regions_and_hidden(
    regions: Sequence[int | None],
    hidden: Sequence[int | None],
    mask: Tensor | None = None,
    width: int | None = None,
    hidden_width: int | None = None,
) -> None:
    """The shapes of an attention's arguments, against the widths that it was built for."""
    check_shape("regions", regions, batch=None, regions=None, width=width)
    check_shape("hidden", hidden, batch=regions[0], hidden_width=hidden_width)
    check_mask("regions_mask", mask, regions)


def _wrong(name: str, expected: str, value: object) -> CosaError:
    return CosaError(f"`{name}` must be {expected}. Received: {name}={value!r}.")

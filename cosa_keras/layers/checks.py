"""Errors that name a tensor, the shape that was expected and the one that came."""

from collections.abc import Sequence

from cosa_keras.errors import CosaError
from cosa_keras.layers.numerics import Tensor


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

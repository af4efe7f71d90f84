"""The flags that steer a caption, and the call of `Captioner` that they stand for."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.errors import CosaError

if TYPE_CHECKING:
    from cosa_keras.inference.captioner import Captioner
    from cosa_keras.inference.results import Caption
    from cosa_keras.photos.kinds import Photos

STEERING = ("prefix", "include", "exclude", "min_length", "diverse")


def steering(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the flags of `STEERING`."""
    word: dict[str, Any] = {"multiple": True, "metavar": "WORD"}
    count: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}
    for name, settings, text in (
        ("--diverse", count, "Up to N captions of each photo that really differ."),
        ("--min-length", count, "The fewest words in a caption."),
        ("--exclude", word, "A word or phrase that no caption holds. It may be repeated."),
        ("--include", word, "A word or phrase that each caption holds. It may be repeated."),
        ("--prefix", {"metavar": "TEXT"}, "How each caption starts. The model goes on from it."),
    ):
        command = click.option(name, help=text, **settings)(command)
    return command


def steered(
    captioner: "Captioner",
    flags: Mapping[str, Any],
    n_best: int | None = None,
    drawing: Mapping[str, Any] | None = None,
) -> Callable[["Photos"], Iterator[list["Caption"]]]:
    """From photos to each one's captions. `drawing` has the given arguments of `stream_samples`."""
    wishes = {name: flags[name] for name in STEERING if flags[name] is not None}
    if diverse := wishes.pop("diverse", None):
        if n_best or drawing:
            raise CosaError(
                "--diverse, --n-best and --samples each give several captions. Choose one way."
            )
        return partial(captioner.stream_diverse, count=diverse, **wishes)
    if drawing:
        return partial(captioner.stream_samples, **drawing, **wishes)
    return partial(captioner.stream, count=n_best or 1, **wishes)

"""The scores that `cosa evaluate` and `cosa score` print, and their flags."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.outputs import Output

if TYPE_CHECKING:
    from cosa_keras.inference.likelihood import Losses
    from cosa_keras.metrics.scores import Scored


def flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `show`."""
    for option in (
        options.output("--per-image", "Write each image's scores, as JSON."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 1e6, min_open=True),
            default=600,
            show_default=True,
            help="Seconds that METEOR and SPICE may each take.",
        ),
        click.option("--spice", is_flag=True, help="Also SPICE. It needs Java 8 to 11."),
        click.option("--meteor", is_flag=True, help="Also METEOR. It needs Java."),
        options.as_json,
    ):
        command = option(command)
    return command


def show(
    ids: Sequence[int | str],
    captions: Sequence[str],
    scored: "Scored",
    losses: "Losses | None" = None,
    *,
    as_json: bool,
    meteor: bool,
    spice: bool,
    timeout: float,
    per_image: Output | None,
) -> dict[str, float]:
    """Returns the scores."""
    from cosa_keras.metrics.java import with_java_scores
    from cosa_keras.metrics.scores import warn_if_few

    warn_if_few(len(captions))
    scores, each = with_java_scores(scored, ["METEOR"] * meteor + ["SPICE"] * spice, timeout)
    loss = {} if losses is None else {"loss": losses.mean}
    if as_json:
        click.echo(json.dumps({**scores, **loss, "signature": scored.signature}))
    else:
        for name, value in (scores | loss).items():
            click.echo(f"{name:<10} {value:.{3 if name in loss else 1}f}")
        click.echo(f"signature  {scored.signature}")
    if per_image:
        if losses is not None:
            own = zip(each, *losses, strict=True)
            each = [row | {"loss": total / n, "words": int(n)} for row, total, n in own]
        rows = zip(ids, captions, each, strict=True)
        per_image.write_json([{"image_id": i, "caption": c, **row} for i, c, row in rows])
    return scores

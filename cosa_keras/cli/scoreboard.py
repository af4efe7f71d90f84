"""The scores that `cosa evaluate` and `cosa score` print, and their flags."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output

if TYPE_CHECKING:
    from cosa_keras.annotations.dataset import Example
    from cosa_keras.annotations.record import Record
    from cosa_keras.inference.likelihood import Losses
    from cosa_keras.metrics.faults import Finding
    from cosa_keras.metrics.scores import Scored

log = logging.getLogger(__name__)


def flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `show`, and the two files of `Inspection`."""
    for option in (
        options.output("--per-image", "Write each image's scores, as JSON."),
        click.option(
            "--timeout",
            type=click.FloatRange(0, 1e6, min_open=True),
            default=600,
            show_default=True,
            help="Seconds that METEOR and SPICE may each take.",
        ),
        click.option(
            "--labels",
            type=options.PATH,
            help="The objects in each photo, for --objects: COCO's instances file, or JSON lists.",
        ),
        click.option(
            "--objects",
            type=options.PATH,
            help="A file with a line of words for each object, to count invented ones (CHAIRs).",
        ),
        click.option("--spice", is_flag=True, help="Also SPICE. It needs Java 8 to 11."),
        click.option("--meteor", is_flag=True, help="Also METEOR. It needs Java."),
        options.as_json,
    ):
        command = option(command)
    return command


class Inspection:
    """Looks for faults in captions of these `photos`. It reads its files before any is made."""

    def __init__(
        self, photos: "Sequence[Example | Record]", objects: Path | None, labels: Path | None
    ) -> None:
        from cosa_keras.annotations.object_files import read_labels, read_object_words

        if labels and not objects:
            raise CosaError("--labels needs --objects, the file of each object's words.")
        self.files = list(filter(None, [objects, labels]))
        self._objects = read_object_words(objects) if objects else None
        self._labels = None
        if labels and self._objects and photos:
            found = read_labels(labels, photos, self._objects)
            self._labels = {x.id: own for x, own in zip(photos, found, strict=True)}

    def __call__(self, ids: Sequence[int | str], scored: "Scored") -> "list[Finding]":
        from cosa_keras.metrics.faults import inventions, repeats

        if (objects := self._objects) is None:
            return [repeats(scored)]
        if not any(objects.named_in(text) for photo in scored.theirs for text in photo):
            log.warning("No reference names any object of %s. Is it for this data?", self.files[0])
        labels = None if self._labels is None else [self._labels[i] for i in ids]
        return [repeats(scored), inventions(scored, objects, labels)]


def show(
    ids: Sequence[int | str],
    captions: Sequence[str],
    scored: "Scored",
    findings: "Sequence[Finding]",
    losses: "Losses | None" = None,
    *,
    as_json: bool,
    meteor: bool,
    spice: bool,
    timeout: float,
    per_image: Output | None,
) -> dict[str, float]:
    """Returns the scores."""
    from cosa_keras.metrics.faults import with_findings
    from cosa_keras.metrics.java import with_java_scores
    from cosa_keras.metrics.scores import warn_if_few

    warn_if_few(len(captions))
    scores, each = with_java_scores(scored, ["METEOR"] * meteor + ["SPICE"] * spice, timeout)
    loss = {} if losses is None else {"loss": losses.mean}
    if as_json:
        figures = {name: x for finding in findings for name, x in finding.figures.items()}
        click.echo(json.dumps({**scores, **loss, **figures, "signature": scored.signature}))
    else:
        for name, value in (scores | loss).items():
            click.echo(f"{name:<10} {value:.{3 if name in loss else 1}f}")
        for finding in findings:
            click.echo(f"{finding.name:<10} {finding.value:<6.1f} ({finding.remark})")
        click.echo(f"signature  {scored.signature}")
    if per_image:
        if losses is not None:
            own = zip(each, *losses, strict=True)
            each = [row | {"loss": total / n, "words": int(n)} for row, total, n in own]
        rows = zip(ids, captions, with_findings(each, findings), strict=True)
        per_image.write_json([{"image_id": i, "caption": c, **row} for i, c, row in rows])
    return scores

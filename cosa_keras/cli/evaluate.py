"""`cosa evaluate`."""

import logging
from pathlib import Path
from typing import Any

import click

from cosa_keras.backend import start_tensorflow
from cosa_keras.cli import options, scoreboard
from cosa_keras.cli.models import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output, check_outputs

log = logging.getLogger(__name__)


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@options.data
@options.split("test")
@options.output("--out", "The result file; by default beside the model.")
@options.output("--report", "Write an HTML page of scores and photos.")
@options.decoding
@scoreboard.flags
@options.split_to_caption
def evaluate(
    models: tuple[Path, ...],
    data: Path,
    split: str,
    out: Output | None,
    report: Output | None,
    objects: Path | None,
    labels: Path | None,
    imports: tuple[str, ...],
    encoder: str | None,
    float32: bool,
    **more: Any,
) -> None:
    """Caption a split with MODEL, write a COCO result file, and print its scores and loss.

    MODEL is a model.keras, its run folder, or `bundled`. Several are an ensemble.
    """
    from cosa_keras.annotations.loading import load_data
    from cosa_keras.inference.predictions import photos_to_caption, usual_predictions
    from cosa_keras.metrics.confidence import doubts
    from cosa_keras.metrics.scores import Scored

    layout, stored = options.taken(more, options.LAYOUT), options.taken(more, options.STORED)
    decoding = options.taken(more, options.DECODING)
    photos = photos_to_caption(load_data(data, cache=stored["cache"], **layout), split)
    if report and report.path.suffix.lower() not in (".html", ".htm"):
        raise CosaError(f"--report takes the name of an .html file. Received: {report.path}.")
    if report and not photos.captions:
        raise CosaError(f"The split '{split}' has no references, so there is nothing to --report.")
    results = out or usual_predictions(models, split, photos, float32, **decoding)
    # Under its usual name, a file with no receipt may yet prove equal to what is written.
    known = [results] if out or results.has_receipt else []
    inspect = scoreboard.Inspection([x for x in photos if x.captions], objects, labels)
    check_outputs(filter(None, [*known, report, more["per_image"]]), [data, *inspect.files])
    start_tensorflow()  # The loss needs it.
    captioner = load_captioner(models, imports, encoder, stored, float32=float32, **decoding)
    from cosa_keras.inference.evaluation import caption_split
    from cosa_keras.reports.evaluation import write_report

    features, found = caption_split(
        captioner, photos, results, cache=stored["cache"], skip_bad=stored["skip_bad"]
    )
    if captions := [x.caption for x in found]:
        scored = Scored(captions, [x.captions for x in features.data])
        ids, losses = [x.id for x in features.data], captioner.losses(features)
        findings = inspect(ids, scored) + doubts(scored, [x.confidence for x in found])
        scores = scoreboard.show(ids, captions, scored, findings, losses, **more)
        if report:
            title = f"{' + '.join(map(str, models))} on the {split} split of {data.resolve().name}"
            pairs = list(zip(features.data, captions, strict=True))
            write_report(report, title, pairs, scored, scores, findings)
            log.info("Wrote the report to %s", report.path)
    elif more["as_json"]:
        click.echo("{}")

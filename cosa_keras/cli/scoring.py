"""`cosa evaluate` and `cosa score`."""

import gc
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output, check_outputs
from cosa_keras.presets import BUNDLED_MODEL, model_file

if TYPE_CHECKING:
    from cosa_keras.metrics.scores import Scored

log = logging.getLogger(__name__)


def _reporting(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `_print_scores`."""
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
            "--spice", is_flag=True, help="Also SPICE. It needs Java 8 to 11 and a download."
        ),
        click.option("--meteor", is_flag=True, help="Also METEOR. It needs Java."),
        options.as_json,
    ):
        command = option(command)
    return command


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@options.data
@click.option(
    "--split", default="test", show_default=True, help="train, val (or dev), test or all."
)
@options.output("--out", "The result file; by default beside the model.")
@options.output("--report", "Write an HTML page of scores and photos.")
@options.decoding
@_reporting
@options.encoder_folder
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def evaluate(
    models: tuple[Path, ...],
    data: Path,
    split: str,
    out: Output | None,
    report: Output | None,
    encoder: str | None,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **more: Any,
) -> None:
    """Caption a split with MODEL, write a COCO result file, and print its scores.

    MODEL is a model.keras, its run folder, or `bundled`. Several are an ensemble.
    """
    from cosa_keras.annotations.loading import load_data

    layout = options.taken(more, options.LAYOUT)
    decoding = options.taken(more, ("beam", "max_length", "length_penalty"))
    dataset = load_data(data, cache=cache, **layout)
    # A file with no captions, such as COCO's test set, has nothing to hold out.
    if split != "all" and (dataset.captions or split != "test"):
        dataset = dataset.split(split)
    if not dataset:
        raise CosaError(f"{data} has no photos in the split '{split}'. Choose another --split.")
    if report and report.path.suffix.lower() not in (".html", ".htm"):
        raise CosaError(f"--report takes the name of an .html file. Received: {report.path}.")
    if report and not dataset.captions:
        raise CosaError(f"The split '{split}' has no references, so there is nothing to --report.")
    results = out or _usual_results(models, split)
    # Under its usual name, a file with no receipt may yet prove equal to what is written.
    known = [results] if out or results.has_receipt else []
    check_outputs(filter(None, [*known, report, more["per_image"]]), [data])
    stored = {"paths": features, "match": match, "cache": cache, "skip_bad": skip_bad}
    captioner = load_captioner(models, encoder, stored, **decoding)
    from cosa_keras.inference.evaluation import write_captions
    from cosa_keras.reports.evaluation import write_report

    pairs = write_captions(captioner, dataset, results, cache=cache, skip_bad=skip_bad)
    if pairs:
        scored, scores = _print_scores(
            [e.id for e, _ in pairs], [c for _, c in pairs], [e.captions for e, _ in pairs], **more
        )
        if report:
            title = f"{' + '.join(map(str, models))} on the {split} split of {data.resolve().name}"
            write_report(report, title, pairs, scored, scores)
            log.info("Wrote the report to %s", report.path)
    elif more["as_json"]:
        click.echo("{}")


def _usual_results(models: Sequence[Path], split: str) -> Output:
    file = model_file(models[0])
    whose = "ensemble-" if len(models) > 1 else f"{file.stem}-".removeprefix("model-")
    folder = Path() if file == BUNDLED_MODEL else file.parent  # Never into the package.
    return Output(folder / f"{whose}predictions-{split}.json", "cosa evaluate --out")


@click.command()
@click.argument("predictions", type=options.PATH)
@click.argument("references", type=options.PATH)
@_reporting
@options.reading
def score(predictions: Path, references: Path, **reporting: Any) -> None:
    """Score any system's COCO result file. REFERENCES is COCO caption JSON, or any other DATA."""
    if gc.isenabled():  # It would go over the many small lists again and again, and free none.
        gc.disable()
        click.get_current_context().call_on_close(gc.enable)
    from cosa_keras.annotations.result_files import read_references, read_results

    check_outputs(filter(None, [reporting["per_image"]]), [predictions, references])
    captions = read_results(predictions)
    records = read_references(references, captions, **options.taken(reporting, options.READING))
    ids, truth = [r.id for r in records], [r.captions for r in records]
    _print_scores(ids, [captions[str(i)] for i in ids], truth, **reporting)


def _print_scores(
    ids: Sequence[int | str],
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    as_json: bool,
    meteor: bool,
    spice: bool,
    timeout: float,
    per_image: Output | None,
) -> tuple["Scored", dict[str, float]]:
    from cosa_keras.metrics.java import java_score
    from cosa_keras.metrics.scores import Scored, warn_if_few

    scored = Scored(captions, references)
    warn_if_few(len(captions))
    scores, each = scored.overall(), scored.each()
    for name in ["METEOR"] * meteor + ["SPICE"] * spice:
        try:
            scores[name], values = java_score(name, scored, timeout)
        except CosaError as error:
            log.warning("%s", error)
            continue
        each = [row | {name: value} for row, value in zip(each, values, strict=True)]
    if as_json:
        click.echo(json.dumps({**scores, "signature": scored.signature}))
    else:
        for name, value in scores.items():
            click.echo(f"{name:<10} {value:.1f}")
        click.echo(f"signature  {scored.signature}")
    if per_image:
        rows = zip(ids, captions, each, strict=True)
        per_image.write_json([{"image_id": i, "caption": c, **row} for i, c, row in rows])
    return scored, scores

"""`cosa compare`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.backend import start_tensorflow
from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output
from cosa_keras.presets import model_file

if TYPE_CHECKING:
    from cosa_keras.annotations.dataset import Dataset
    from cosa_keras.annotations.record import Record

log = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True})
@click.argument("systems", metavar="SYSTEM...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--references", "--data", type=options.PATH, required=True, help="As for `cosa score`."
)
@options.split("val")
@click.option("--level", type=click.FloatRange(0.5, 0.999), default=0.95, help="Of the intervals.")
@click.option("--draws", type=click.IntRange(100, 10**6), default=2000, help="Resamplings.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the resampling.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@options.output("--html", "Write a page with the captions side by side under the photos.")
@options.as_json
@options.split_to_caption
def compare(
    systems: tuple[Path, ...],
    references: Path,
    split: str,
    level: float,
    draws: int,
    seed: int,
    markdown: bool,
    html: Output | None,
    as_json: bool,
    **more: Any,
) -> None:
    """Score systems with confidence intervals, and test each against the first.

    SYSTEM is a result file, or a model as for `cosa evaluate`. A model's captions of --split are
    made if they are missing, or are of other weights or photos.
    """
    from cosa_keras.annotations.loading import load_data
    from cosa_keras.annotations.result_files import check_alike, read_references, read_results
    from cosa_keras.inference.predictions import photos_to_caption
    from cosa_keras.metrics import comparison
    from cosa_keras.metrics.scores import Scored, warn_if_few
    from cosa_keras.metrics.significance import Resampling

    if markdown and as_json:
        raise CosaError("Choose --markdown or --json, not both.")
    if html:
        _check_page(html, systems, references)
    layout, stored = options.taken(more, options.LAYOUT), options.taken(more, options.STORED)
    files: dict[str, tuple[str, Path | None]]
    if models := [x for x in systems if model_file(x).suffix == ".keras"]:
        photos = photos_to_caption(load_data(references, cache=stored["cache"], **layout), split)
        results = [
            _captions_of(x, split, photos, systems, stored, **more)
            if x in models
            else read_results(x)
            for x in systems
        ]
        unscored = {str(x.id) for x in photos if not x.captions}
        check_alike(systems, [said.keys() - unscored for said in results])
        truth = {str(x.id): x.captions for x in photos if x.captions and str(x.id) in results[0]}
        files = {str(x.id): (x.name, x.path) for x in photos}
    else:
        check_alike(systems, results := list(map(read_results, systems)))
        reading = {name: layout[name] for name in options.READING}
        records = read_references(references, results[0], **reading)
        truth = {str(record.id): tuple(record.captions) for record in records}
        files = _files_of(records, references, stored["cache"], layout) if html else {}
    warn_if_few(len(ids := sorted(truth)))
    scored = [
        (click.format_filename(name), Scored([said[i] for i in ids], [truth[i] for i in ids]))
        for name, said in zip(systems, results, strict=True)
    ]
    found = comparison.compare(scored, Resampling(draws, level, seed))
    click.echo(json.dumps(found) if as_json else comparison.as_table(found, markdown))
    if html:
        from cosa_keras.reports.comparison import Compared, write_comparison

        shown = [Compared(*files[i], [said[i] for said in results], truth[i]) for i in ids]
        write_comparison(html, shown, [own for _, own in scored], found)
        log.info("Wrote the page to %s", html.path)


def _check_page(html: Output, systems: tuple[Path, ...], references: Path) -> None:
    if html.path.suffix.lower() not in (".html", ".htm"):
        raise CosaError(f"--html takes the name of an .html file. Received: {html.path}.")
    if len(systems) < 2:
        raise CosaError("--html needs two systems or more. For one, use `cosa evaluate --report`.")
    html.check([*systems, references])


def _files_of(
    records: "list[Record]", references: Path, cache: Path | None, layout: dict[str, Any]
) -> dict[str, tuple[str, Path | None]]:
    """Each photo's name and file, by the id that the results know it under."""
    from cosa_keras.annotations.loading import load

    data = load(references, cache=cache, **layout).data
    paths = {str(x.id): x.path for x in data} | {x.name: x.path for x in data}
    return {str(x.id): (x.name, paths.get(x.name) or paths.get(str(x.id))) for x in records}


def _captions_of(
    model: Path,
    split: str,
    photos: "Dataset",
    inputs: tuple[Path, ...],
    stored: dict[str, Any],
    imports: tuple[str, ...],
    encoder: str | None,
    float32: bool,
) -> dict[str, str]:
    from cosa_keras.annotations.result_files import read_results
    from cosa_keras.inference.predictions import is_free_or_stale, usual_predictions

    usual = usual_predictions([model], split, photos, float32)
    if usual.kept_note() == usual.note:
        return read_results(usual.path)
    out = usual if is_free_or_stale(usual, inputs) else None
    start_tensorflow()  # Converting a model for one use would take longer.
    captioner = load_captioner([model], imports, encoder, stored, float32=float32)
    from cosa_keras.inference.evaluation import caption_split

    features, found = caption_split(
        captioner, photos, out, cache=stored["cache"], skip_bad=stored["skip_bad"]
    )
    return {str(example.id): x.caption for example, x in zip(features.data, found, strict=True)}

"""`cosa compare`."""

import json
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.errors import CosaError, first_few


@click.command(context_settings={"show_default": True})
@click.argument("files", metavar="PREDICTIONS...", nargs=-1, required=True, type=options.PATH)
@click.option("--references", type=options.PATH, required=True, help="As for `cosa score`.")
@click.option("--level", type=click.FloatRange(0.5, 0.999), default=0.95, help="Of the intervals.")
@click.option("--draws", type=click.IntRange(100, 10**6), default=2000, help="Resamplings.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the resampling.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@options.as_json
@options.reading
def compare(
    files: tuple[Path, ...],
    references: Path,
    level: float,
    draws: int,
    seed: int,
    markdown: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score result files with confidence intervals, and test each against the first."""
    from cosa_keras.annotations.result_files import read_references, read_results
    from cosa_keras.metrics import comparison
    from cosa_keras.metrics.scores import Scored
    from cosa_keras.metrics.significance import Resampling

    if markdown and as_json:
        raise CosaError("Choose --markdown or --json, not both.")
    results = [read_results(file) for file in files]
    ids = sorted(results[0])
    for file, captions in zip(files, results, strict=True):
        if odd := sorted(captions.keys() ^ set(ids)):
            raise CosaError(
                f"{files[0]} and {file} must caption the same images. "
                f"Only one of them has these ids: {first_few(odd)}."
            )
    records = read_references(references, ids, **reading)
    ids, truth = [str(r.id) for r in records], [r.captions for r in records]
    systems = [
        (click.format_filename(file), Scored([captions[i] for i in ids], truth))
        for file, captions in zip(files, results, strict=True)
    ]
    found = comparison.compare(systems, Resampling(draws, level, seed))
    click.echo(json.dumps(found) if as_json else comparison.as_table(found, markdown))

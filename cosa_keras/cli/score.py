"""`cosa score`."""

import gc
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options, scoreboard
from cosa_keras.outputs import check_outputs


@click.command()
@click.argument("predictions", type=options.PATH)
@click.argument("references", type=options.PATH)
@scoreboard.flags
@options.reading
def score(
    predictions: Path, references: Path, objects: Path | None, labels: Path | None, **flags: Any
) -> None:
    """Score any system's COCO result file. REFERENCES is COCO caption JSON, or any other DATA."""
    if gc.isenabled():  # It would go over the many small lists again and again, and free none.
        gc.disable()
        click.get_current_context().call_on_close(gc.enable)
    from cosa_keras.annotations.result_files import read_references, read_results
    from cosa_keras.metrics.scores import Scored

    inputs = filter(None, [predictions, references, objects, labels])
    check_outputs(filter(None, [flags["per_image"]]), inputs)
    results = read_results(predictions)
    records = read_references(references, results, **options.taken(flags, options.READING))
    ids, captions = [x.id for x in records], [results[str(x.id)] for x in records]
    inspect = scoreboard.Inspection(records, objects, labels)
    scored = Scored(captions, [x.captions for x in records])
    scoreboard.show(ids, captions, scored, inspect(ids, scored), **flags)

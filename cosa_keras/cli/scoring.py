"""`cosa evaluate` and `cosa score`."""

import json
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import start_tensorflow
from cosa_keras.errors import CosaError


@click.command()
@click.argument("model", type=options.PATH)
@options.data
@click.option(
    "--split", default="test", show_default=True, help="train, val (or dev), test or all."
)
@click.option("--out", type=options.PATH, help="The result file; by default beside the model.")
@options.beam
@options.as_json
@options.encoder_folder
@options.data_layout
@options.cache
@options.skip_bad
def evaluate(
    model: Path,
    data: Path,
    split: str,
    out: Path | None,
    beam: int | None,
    as_json: bool,
    encoder: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Caption a split with MODEL, write a COCO result file, and print its scores."""
    from cosa_keras.data.loading import load_data

    dataset = load_data(data, **layout)
    if split != "all":
        dataset = dataset.split(split)
    if not dataset:
        raise CosaError(f"{data} has no photos in the split '{split}'. Choose another --split.")
    start_tensorflow()
    from cosa_keras.captioner import Captioner
    from cosa_keras.models.loading import model_file
    from cosa_keras.training import evaluation

    captioner = Captioner(model, encoder, beam=beam)
    out = out or model_file(model).with_name(f"predictions-{split}.json")
    _show(evaluation.evaluate(captioner, dataset, out, cache=cache, skip_bad=skip_bad), as_json)


@click.command()
@click.argument("predictions", type=options.PATH)
@click.argument("references", type=options.PATH)
@options.as_json
def score(predictions: Path, references: Path, as_json: bool) -> None:
    """Score any system's COCO result file. REFERENCES is COCO caption JSON, or any other DATA."""
    from cosa_keras.data.loading import load_data
    from cosa_keras.data.results import read_results, references_of
    from cosa_keras.metrics import scores

    captions = read_results(predictions)
    truth = references_of(captions, load_data(references), references)
    _show(scores.score(list(captions.values()), truth), as_json)


def _show(scores: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(scores))
        return
    for name, value in scores.items():
        click.echo(f"{name:<10} {value if isinstance(value, str) else format(value, '.1f')}")

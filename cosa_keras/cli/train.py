"""`cosa train`."""

from pathlib import Path
from typing import Any

import click

import cosa_keras
from cosa_keras.cli import options
from cosa_keras.terminal import printable


@click.command()
@click.argument("recipe")
@click.option("--data", type=options.PATH, help="An annotation file, or a folder that holds one.")
@click.option(
    "--text",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Captions that have no photos: a sentence a line, or a caption file. It may be repeated.",
)
@click.option("--out", type=options.PATH, required=True, help="The run folder.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change the recipe.")
@click.option(
    "--from",
    "start",
    type=options.PATH,
    metavar="MODEL",
    help="Start from a model, or `bundled`, with its sizes and encoder. New words join its own.",
)
@click.option("--encoder", help=f"Short for --set encoder=...: {options.ENCODERS}")
@click.option(
    "--objects",
    type=options.PATH,
    help="A file with a line of words for each object, to count invented ones on validation.",
)
@options.float32
@options.imports
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def train(recipe: str, data: Path | None, out: Path, **more: Any) -> None:
    """Train RECIPE, a bundled name such as `cosa` or a YAML file, and print the model's path.

    The data is checked and missing features are extracted first. The same command resumes.
    """
    click.echo(printable(cosa_keras.train(recipe, data, out, **more)))

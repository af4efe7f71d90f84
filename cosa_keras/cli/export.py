"""`cosa export`."""

from pathlib import Path
from typing import Any

import click

import cosa_keras
from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.serving.folder import check_folder
from cosa_keras.terminal import printable


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.decoding
@options.imports
@options.encoder_folder
def export(models: tuple[Path, ...], folder: Path, **more: Any) -> None:
    """Write MODEL, with its encoder, as the next SavedModel version: DIR/1, DIR/2, ...

    DIR also gets the files that serve it. MODEL is a model.keras, its run folder, or `bundled`.
    Several are an ensemble.
    """
    if folder.is_file() or (folder / "model.keras").exists():
        raise CosaError(
            f"{folder} is a file or a run. The last argument is the folder to export to."
        )
    check_folder(folder)
    captioner = load_captioner(models, **more)
    click.echo(printable(cosa_keras.export(captioner, folder)))

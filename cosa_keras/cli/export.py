"""`cosa export`."""

from pathlib import Path
from typing import Any

import click

import cosa_keras
from cosa_keras.backend import start_tensorflow
from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.serving.folder import FORMATS, check_folder, litert_outputs
from cosa_keras.terminal import printable


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option("--format", "kind", type=click.Choice(FORMATS), default=FORMATS[0], show_default=True)
@options.decoding
@options.imports
@options.encoder_folder
@options.float32
def export(models: tuple[Path, ...], folder: Path, kind: str, **more: Any) -> None:
    """Write MODEL, with its encoder, as the next SavedModel version: DIR/1, DIR/2, ...

    DIR also gets the files that serve it. With --format litert, DIR is instead a folder that
    captions with no TensorFlow. MODEL is a model.keras, its run folder, or `bundled`. Several are
    an ensemble.
    """
    if folder.is_file() or (folder / "model.keras").exists():
        raise CosaError(
            f"{folder} is a file or a run. The last argument is the folder to export to."
        )
    (litert_outputs if kind == "litert" else check_folder)(folder)
    start_tensorflow()
    captioner = load_captioner(models, **more)
    click.echo(printable(cosa_keras.export(captioner, folder, kind)))

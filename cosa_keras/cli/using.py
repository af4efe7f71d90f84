"""`cosa caption` and `cosa export`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import start_tensorflow
from cosa_keras.errors import CosaError

_PHOTOS_A_PRINT = 32


@click.command()
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=options.PATH)
@click.option("--model", type=options.PATH, required=True, help="A model.keras, or its run folder.")
@options.beam
@options.as_json
@options.encoder_folder
def caption(
    photos: tuple[Path, ...], model: Path, beam: int | None, as_json: bool, encoder: str | None
) -> None:
    """Caption photos, or folders of them: a line each, with the path, a tab and the caption."""
    files = [file for path in photos for file in _files(path)]
    start_tensorflow()
    from cosa_keras.captioner import Captioner

    captioner = Captioner(model, encoder, beam=beam)
    errors = []
    for start in range(0, len(files), _PHOTOS_A_PRINT):
        for result in captioner.caption(files[start : start + _PHOTOS_A_PRINT]):
            if result.error:
                errors.append(result.error)
            if as_json:
                keys = ("error",) if result.error else ("caption", "log_prob", "finished")
                click.echo(json.dumps({key: asdict(result)[key] for key in ("image", *keys)}))
            elif not result.error:
                click.echo(f"{click.format_filename(result.image)}\t{result.caption}")
    if errors:
        count = f"{len(errors)} of {len(files)} photos could not be captioned:"
        raise CosaError("\n  ".join([count, *errors]))


def _files(path: Path) -> list[Path]:
    from cosa_keras.vision.photos import find_photos

    files = find_photos(path) if path.is_dir() else [path]
    if not files:
        raise CosaError(f"The folder {path} holds no photos.")
    return files


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.beam
@options.encoder_folder
def export(model: Path, folder: Path, beam: int | None, encoder: str | None) -> None:
    """Write MODEL, with its encoder, as the next SavedModel version: DIR/1, DIR/2, ..."""
    start_tensorflow()
    from cosa_keras.captioner import Captioner
    from cosa_keras.serving import export as serving

    click.echo(serving.export(Captioner(model, encoder, beam=beam), folder))

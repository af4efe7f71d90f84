"""`cosa caption` and `cosa export`."""

import json
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import load_captioner
from cosa_keras.errors import CosaError

_PHOTOS_A_PRINT = 32


@click.command()
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--model",
    "models",
    type=options.PATH,
    required=True,
    multiple=True,
    help="A model.keras, or its run folder. Repeat it for an ensemble.",
)
@options.decoding
@click.option("--n-best", type=click.IntRange(1), help="Print each photo's N best captions.")
@click.option("--samples", type=click.IntRange(1), help="Draw N captions of each photo at random.")
@click.option("--temperature", type=float, help="For drawing; 1 by default, and lower is safer.")
@click.option("--seed", type=click.IntRange(0), help="For drawing; 0 by default.")
@options.as_json
@options.encoder_folder
def caption(
    photos: tuple[Path, ...],
    models: tuple[Path, ...],
    n_best: int | None,
    samples: int | None,
    temperature: float | None,
    seed: int | None,
    as_json: bool,
    encoder: str | None,
    **decoding: Any,
) -> None:
    """Caption photos, or folders of them: a line each, with the path, a tab and the caption."""
    files = [file for path in photos for file in _files(path)]
    given: dict[str, Any] = {"count": samples, "temperature": temperature, "seed": seed}
    drawing = {name: value for name, value in given.items() if value is not None}
    if drawing and (n_best or decoding["beam"] or decoding["length_penalty"]):
        raise CosaError(
            "--samples, --temperature and --seed draw captions, while --n-best, --beam and "
            "--length-penalty search for them. Choose one way."
        )
    captioner = load_captioner(models, encoder, **decoding)
    if n_best and not decoding["beam"] and n_best > captioner.decoding.beam:
        captioner = type(captioner)(
            captioner.model, captioner.encoder, **decoding | {"beam": n_best}
        )
    errors = []
    for start in range(0, len(files), _PHOTOS_A_PRINT):
        some = files[start : start + _PHOTOS_A_PRINT]
        found = (
            captioner.sample(some, **drawing) if drawing else captioner.n_best(some, n_best or 1)
        )
        for result in chain.from_iterable(found):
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
    from cosa_keras.vision.photo_files import find_photos

    files = find_photos(path) if path.is_dir() else [path]
    if not files:
        raise CosaError(f"The folder {path} holds no photos.")
    return files


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.decoding
@options.encoder_folder
def export(models: tuple[Path, ...], folder: Path, encoder: str | None, **decoding: Any) -> None:
    """Write MODEL, with its encoder, as the next SavedModel version: DIR/1, DIR/2, ...

    Several models are an ensemble.
    """
    if folder.is_file() or (folder / "model.keras").exists():
        raise CosaError(
            f"{folder} is a file or a run. The last argument is the folder to export to."
        )
    captioner = load_captioner(models, encoder, **decoding)
    from cosa_keras.serving import export as serving

    click.echo(serving.export(captioner, folder))

"""`cosa caption`."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.errors import CosaError
from cosa_keras.terminal import columns

if TYPE_CHECKING:
    from cosa_keras.inference.results import Caption

Method = Callable[[list[Path]], Iterable["Caption"]]


@click.command()
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=options.PATH)
@options.models
@click.option("--server", metavar="URL", help="Ask a TF Serving that holds an export instead.")
@click.option("--batch-size", type=click.IntRange(1), help="Photos a request to it; 8 by default.")
@click.option("--timeout", type=float, help="Seconds to wait for it; 150 by default.")
@click.option("--retries", type=click.IntRange(0), help="If it is busy or down; 2 by default.")
@options.decoding
@click.option("--n-best", type=click.IntRange(1), help="Print each photo's N best captions.")
@click.option("--samples", type=click.IntRange(1), help="Draw N captions of each photo at random.")
@click.option("--temperature", type=float, help="For drawing; 1 by default, and lower is safer.")
@click.option("--seed", type=click.IntRange(0), help="For drawing; 0 by default.")
@options.as_json
@options.imports
@options.encoder_folder
@options.float32
def caption(photos: tuple[Path, ...], server: str | None, as_json: bool, **more: Any) -> None:
    """Caption photos, or folders of them: a line each, with the path, a tab and the caption."""
    files = [file for path in photos for file in _files(path)]
    asking = _given(options.taken(more, ("batch_size", "timeout", "retries")))
    if server is None and asking:
        raise CosaError("--batch-size, --timeout and --retries are for --server.")
    method = _by_model(**more) if server is None else _by_server(server, asking, _given(more))
    errors = []
    try:
        for result in method(files):
            _print(result, as_json)
            if result.error:
                errors.append(result.error)
    except CosaError as failure:
        raise CosaError("\n  ".join([str(failure), *errors])) from failure
    if errors:
        count = f"{len(errors)} of {len(files)} photos could not be captioned:"
        raise CosaError("\n  ".join([count, *errors]))


def _print(result: "Caption", as_json: bool) -> None:
    if as_json:
        keys = ("error",) if result.error else ("caption", "log_prob", "finished")
        click.echo(json.dumps({key: asdict(result)[key] for key in ("image", *keys)}))
    elif not result.error:
        click.echo(columns(result.image, result.caption))


def _by_model(
    models: Sequence[Path],
    n_best: int | None,
    samples: int | None,
    temperature: float | None,
    seed: int | None,
    imports: Sequence[str],
    encoder: str | None,
    float32: bool,
    **decoding: Any,
) -> Method:
    drawing = _given({"count": samples, "temperature": temperature, "seed": seed})
    if drawing and (n_best or decoding["beam"] or decoding["length_penalty"]):
        raise CosaError(
            "--samples, --temperature and --seed draw captions, while --n-best, --beam and "
            "--length-penalty search for them. Choose one way."
        )
    count = n_best or 1
    captioner = load_captioner(models, imports, encoder, None, float32, count, **decoding)
    return lambda files: chain.from_iterable(
        captioner.stream_samples(files, **drawing) if drawing else captioner.stream(files, count)
    )


def _by_server(url: str, asking: dict[str, Any], others: dict[str, Any]) -> Method:
    from cosa_keras.serving.client import CaptionClient

    if others:
        flags = {x.name: x.opts[0] for x in caption.params}
        raise CosaError(
            f"--server can't go with {', '.join(flags[name] for name in others)}: "
            "the model and its search are fixed by `cosa export`."
        )
    return CaptionClient(url, **asking).stream


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in values.items() if x not in (None, ()) and x is not False}


def _files(path: Path) -> list[Path]:
    from cosa_keras.photos.files import find_photos

    files = find_photos(path) if path.is_dir() else [path]
    if not files:
        raise CosaError(f"The folder {path} holds no photos.")
    return files

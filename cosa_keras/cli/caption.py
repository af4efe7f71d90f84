"""`cosa caption`."""

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.cli.steering import STEERING, steered, steering
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output
from cosa_keras.photos.files import listed_paths, photos_at
from cosa_keras.terminal import columns

if TYPE_CHECKING:
    from cosa_keras.inference.destinations.job import Job, Method
    from cosa_keras.inference.results import Caption
    from cosa_keras.serving.client import CaptionClient


@click.command()
@click.argument(
    "photos", metavar="PHOTO...", nargs=-1, required=True, type=click.Path(allow_dash=True)
)
@click.option(
    "--sidecar",
    type=click.Choice(["txt", "xmp"], case_sensitive=False),
    help="Put a.txt or a.xmp beside a.jpg, and skip the photos that have a caption there.",
)
@click.option("--keep-suffix", is_flag=True, help="Name new sidecars as in a.jpg.xmp.")
@click.option("--overwrite", is_flag=True, help="Replace the captions that sidecars have.")
@options.output("--out", "Write the captions to a .csv, a .jsonl or COCO's .json.")
@click.option("--sentence", is_flag=True, help="Add the capital and the full stop.")
@options.models
@click.option("--server", metavar="URL", help="Ask `cosa serve`, or a TF Serving, instead.")
@click.option("--batch-size", type=click.IntRange(1), help="Photos a request to it; 8 by default.")
@click.option("--timeout", type=float, help="Seconds to wait for it; 150 by default.")
@click.option("--retries", type=click.IntRange(0), help="If it is busy or down; 2 by default.")
@options.decoding
@steering
@click.option("--n-best", type=click.IntRange(1), help="Print each photo's N best captions.")
@click.option("--samples", type=click.IntRange(1), help="Draw N captions of each photo at random.")
@click.option("--temperature", type=float, help="For drawing; 1 by default, and lower is safer.")
@click.option("--seed", type=click.IntRange(0), help="For drawing; 0 by default.")
@options.as_json
@options.imports
@options.encoder_folder
@options.float32
def caption(
    photos: tuple[str, ...],
    sidecar: str | None,
    keep_suffix: bool,
    overwrite: bool,
    out: Output | None,
    server: str | None,
    as_json: bool,
    **more: Any,
) -> None:
    """Caption photos, or folders of them: a line each, with the path, a tab and the caption.

    For `-`, paths are read from standard input.
    """
    from cosa_keras.inference.destinations.caption_file import CaptionFile
    from cosa_keras.inference.destinations.job import Job
    from cosa_keras.inference.destinations.journal import settings_key
    from cosa_keras.inference.destinations.sidecars import Sidecars

    asking = _given(options.taken(more, ("batch_size", "timeout", "retries")))
    if server is None and asking:
        raise CosaError("--batch-size, --timeout and --retries are for --server.")
    if sidecar is None and (overwrite or keep_suffix):
        raise CosaError("--overwrite and --keep-suffix are for --sidecar, and never for --out.")
    flags, sentence = dict(more), more.pop("sentence")
    if server is None:
        method = _by_model(**more)
    else:
        client = _client(server, asking, _given(more))
        method = partial(_by_server, client)
        flags["server"] = out and client.fingerprint()
    file = CaptionFile(out, settings_key(more["models"], flags)) if out else None
    files = photos_at(path for name in photos for path in _paths(name))
    sidecars = Sidecars(f".{sidecar}", files, overwrite, keep_suffix) if sidecar else None
    show = _print_json if as_json else None if sidecar or out else _print_line
    _run(Job(files, sidecars, file, sentence, show), method, bool(sidecar or out or files[1:]))


def _paths(name: str) -> list[Path]:
    if name != "-":
        return [Path(name)]
    if not (paths := listed_paths(sys.stdin.buffer.read())):
        raise CosaError("Standard input names no photos. Give it a path on each line.")
    return paths


def _run(job: "Job", method: "Method", with_counts: bool) -> None:
    try:
        job.run(method)
    except CosaError as failure:
        raise CosaError("\n  ".join([str(failure), *job.errors])) from failure
    finally:
        if with_counts and (job.captioned or job.skipped or job.errors):
            counts = f"{job.captioned:,} captioned, {job.skipped:,} had a caption already"
            click.echo(f"Photos: {counts}, {len(job.errors):,} failed.", err=True)
    if job.errors:
        count = f"{len(job.errors)} of {len(job.photos)} photos could not be captioned:"
        raise CosaError("\n  ".join([count, *job.errors]))


def _print_json(result: "Caption") -> None:
    from cosa_keras.inference.destinations.journal import entry_of

    click.echo(json.dumps({"image": result.image, **entry_of(result)}))


def _print_line(result: "Caption") -> None:
    if not result.error:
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
) -> "Method":
    drawing = _given({"count": samples, "temperature": temperature, "seed": seed})
    flags = options.taken(decoding, STEERING)
    ranking = (decoding[name] for name in ("beam", "length_penalty", "repeat_penalty"))
    if drawing and (n_best or any(ranking)):
        raise CosaError(
            "--samples, --temperature and --seed draw captions, while --n-best, --beam and "
            "the penalties search for them. Choose one way."
        )
    count = n_best or 1

    def stream(files: list[Path]) -> Iterator[list["Caption"]]:
        captioner = load_captioner(models, imports, encoder, None, float32, count, **decoding)
        return steered(captioner, flags, n_best, drawing)(files)

    return stream


def _by_server(client: "CaptionClient", files: list[Path]) -> Iterator[list["Caption"]]:
    return ([result] for result in client.stream(files))


def _client(url: str, asking: dict[str, Any], others: dict[str, Any]) -> "CaptionClient":
    from cosa_keras.serving.client import CaptionClient

    if others:
        flags = {x.name: x.opts[0] for x in caption.params}
        raise CosaError(
            f"--server can't go with {', '.join(flags[name] for name in others)}: "
            "the model and its search are fixed by `cosa serve` or `cosa export`."
        )
    return CaptionClient(url, **asking)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in values.items() if x not in (None, ()) and x is not False}

"""`cosa extract`."""

import logging
import re
from pathlib import Path
from typing import Any

import click

from cosa_keras.backend import start_tensorflow
from cosa_keras.cli import options
from cosa_keras.hardware import announce_gpu
from cosa_keras.terminal import printable

log = logging.getLogger(__name__)


def _shard(context: click.Context, option: click.Parameter, text: str) -> slice:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    number, count = map(int, found.groups()) if found else (0, 0)
    if not count or number > count:
        raise click.BadParameter(f"expected I/N with I at most N, such as 2/4. Received: {text}.")
    return slice(number % count, None, count)


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--encoder", help=f"{options.ENCODERS} By default, siglip-base.")
@click.option("--grid", default=4, show_default=True, help="Regions along each side of a photo.")
@click.option(
    "--shard",
    default="1/1",
    metavar="I/N",
    callback=_shard,
    help="Extract one of N parts. I runs from 1 to N, or from 0 to N-1.",
)
@options.float32
@options.imports
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def extract(
    data: Path,
    encoder: str | None,
    grid: int,
    shard: slice,
    float32: bool,
    imports: tuple[str, ...],
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Store the features of DATA's photos, and print the store's folder. It resumes.

    DATA may also be a file or folder of region features, which are then imported.
    """
    from cosa_keras.annotations.dataset import Dataset
    from cosa_keras.annotations.loading import load_data
    from cosa_keras.features.importers import holds_features
    from cosa_keras.features.importers.storing import import_files, imported_store

    if holds_features(data):
        whole = import_files([data, *features], encoder, cache, skip_bad=skip_bad)
        log.info("%d images are stored. Train with --encoder %s.", len(whole), whole.encoder.name)
        click.echo(printable(whole.folder))
        return
    dataset = Dataset(load_data(data, cache=cache, **layout).examples[shard])
    store = imported_store(features, encoder, cache, skip_bad=skip_bad)
    if imports:
        start_tensorflow(imports)
    announce_gpu()
    from cosa_keras.features import extraction

    source = extraction.encoder_of(store, match, encoder, grid)
    found = extraction.extract(dataset, source, cache=cache, skip_bad=skip_bad, float32=float32)
    click.echo(printable(found.store.folder))

"""`cosa extract` and `cosa train`."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import start_tensorflow
from cosa_keras.cli.checking import checked
from cosa_keras.vision.identity import IMPORTED

_ENCODERS = (
    "siglip-base, siglip-pooled, dinov2-small, resnet50, resnet18, vgg19, detr, patches, "
    "a folder of weights, or imported:NAME."
)

log = logging.getLogger(__name__)


def _shard(context: click.Context, option: click.Parameter, text: str) -> slice:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    number, count = map(int, found.groups()) if found else (0, 0)
    if not count or number > count:
        raise click.BadParameter(f"expected I/N with I at most N, such as 2/4. Received: {text}.")
    return slice(number % count, None, count)


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--encoder", help=f"{_ENCODERS} By default, siglip-base.")
@click.option("--grid", default=4, show_default=True, help="Regions along each side of a photo.")
@click.option(
    "--shard",
    default="1/1",
    metavar="I/N",
    callback=_shard,
    help="Extract one of N parts. I runs from 1 to N, or from 0 to N-1.",
)
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def extract(
    data: Path,
    encoder: str | None,
    grid: int,
    shard: slice,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Store the features of DATA's photos, and print the store's folder. It resumes.

    DATA may also be a file or folder of region features, which are then imported.
    """
    from cosa_keras.data.dataset import Dataset
    from cosa_keras.data.importers import holds_features
    from cosa_keras.data.importing import import_files, imported_store
    from cosa_keras.data.loading import load_data

    if holds_features(data):
        whole = import_files([data, *features], encoder, cache, skip_bad=skip_bad)
        log.info("%d images are stored. Train with --encoder %s.", len(whole), whole.encoder.name)
        click.echo(whole.folder)
        return
    dataset = Dataset(load_data(data, **layout).examples[shard])
    store = imported_store(features, encoder, cache, skip_bad=skip_bad)
    start_tensorflow()
    from cosa_keras.data import extraction
    from cosa_keras.vision.encoder import ImportedEncoder
    from cosa_keras.vision.pretrained import load_encoder

    source = (
        load_encoder(encoder or "siglip-base", grid)
        if store is None
        else ImportedEncoder(store.encoder, match)
    )
    click.echo(extraction.extract(dataset, source, cache=cache, skip_bad=skip_bad).store.folder)


@click.command()
@click.argument("recipe")
@options.data
@click.option("--out", type=options.PATH, required=True, help="The run folder.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change the recipe.")
@click.option(
    "--from",
    "start",
    type=options.PATH,
    metavar="MODEL",
    help="Start from a model, or `bundled`, with its widths and encoder. New words join its own.",
)
@click.option("--encoder", help=f"Short for --set encoder=...: {_ENCODERS}")
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def train(
    recipe: str,
    data: Path,
    out: Path,
    changes: tuple[str, ...],
    start: Path | None,
    encoder: str | None,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Train RECIPE, a bundled name such as `cosa` or a YAML file, and print the model's path.

    The data is checked and missing features are extracted first. The same command resumes.
    """
    from cosa_keras.data.importing import imported_store
    from cosa_keras.data.loading import load

    loaded = load(data, **layout)
    start_tensorflow()
    from cosa_keras.models.loading import load_model
    from cosa_keras.training import train as training
    from cosa_keras.training.distribution import Team
    from cosa_keras.training.origin import sizes_of
    from cosa_keras.training.recipe_loading import load_recipe
    from cosa_keras.training.run_folder import RunFolder
    from cosa_keras.vision.encoder import ImportedEncoder

    if encoder:
        changes += (f"encoder={json.dumps(encoder, ensure_ascii=False)}",)
    team = Team()
    origin = None if start is None else load_model(start)
    settings = load_recipe(recipe, changes)
    name = settings.encoder if settings.encoder.startswith(IMPORTED) else encoder
    if origin is not None:
        settings = load_recipe(recipe, changes, sizes_of(origin, settings))
    like = None if origin is None else origin.encoder
    store = imported_store(features, name, cache, like=like, skip_bad=skip_bad)
    if store is not None:
        settings = settings.model_copy(update={"encoder": store.encoder.name})
    training.train(
        team,
        settings,
        checked(loaded, store, match, cache, skip_bad),
        out,
        origin=origin,
        imported=None if store is None else ImportedEncoder(store.encoder, match),
        cache=cache,
        skip_bad=skip_bad,
    )
    click.echo(RunFolder(out).model)

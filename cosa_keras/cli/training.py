"""`cosa extract` and `cosa train`."""

import json
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.backend import start_tensorflow
from cosa_keras.cli.checking import checked
from cosa_keras.encoders.identity import IMPORTED
from cosa_keras.terminal import printable

_ENCODERS = (
    "siglip-base, siglip-pooled, dinov2-small, resnet50, resnet18, vgg19, detr, patches, "
    "hf://OWNER/NAME, a folder of weights, MODULE.attribute, or imported:NAME."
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
    start_tensorflow()
    from cosa_keras.features import extraction

    source = extraction.encoder_of(store, match, encoder, grid)
    found = extraction.extract(dataset, source, cache=cache, skip_bad=skip_bad)
    click.echo(printable(found.store.folder))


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
    help="Start from a model, or `bundled`, with its sizes and encoder. New words join its own.",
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
    from cosa_keras.annotations.loading import load
    from cosa_keras.features.importers.storing import imported_store

    loaded = load(data, cache=cache, **layout)
    start_tensorflow()
    from cosa_keras.features.extraction import encoder_of
    from cosa_keras.training import train as training
    from cosa_keras.training.distribution import Team
    from cosa_keras.training.plan import make_plan
    from cosa_keras.training.runs.folder import RunFolder

    if encoder:
        changes += (f"encoder={json.dumps(encoder, ensure_ascii=False)}",)
    team = Team()
    plan = make_plan(recipe, changes, start, RunFolder(out, team.is_chief))
    named, like = plan.recipe.encoder, plan.encoder
    name = named if named.startswith(IMPORTED) else encoder
    store = imported_store(features, name, cache, like=like, skip_bad=skip_bad)
    usable = checked(loaded, store, match, cache, skip_bad)
    if store is not None:
        plan = replace(plan, recipe=plan.recipe.model_copy(update={"encoder": store.encoder.name}))
    source = encoder_of(store, match, named, plan.recipe.grid, like)
    training.train(team, plan, usable, source, cache=cache, skip_bad=skip_bad)
    click.echo(printable(plan.run.model))

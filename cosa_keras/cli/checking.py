"""`cosa check`, and the same checks for `cosa train`."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.cli import options
from cosa_keras.data.problems import Problem, summarised
from cosa_keras.errors import CosaError

if TYPE_CHECKING:
    from cosa_keras.data.checking import Inspection
    from cosa_keras.data.dataset import Dataset
    from cosa_keras.data.loading import Loaded
    from cosa_keras.data.store import FeatureStore

_SHOWN_OF_A_KIND = 20

log = logging.getLogger(__name__)


@click.command(context_settings={"show_default": True})
@click.argument("data", type=options.PATH)
@options.as_json
@click.option("--list", "listing", is_flag=True, help="Print each photo, a tab and a caption.")
@click.option("--min-count", type=click.IntRange(1), default=5, help="As in the recipe.")
@click.option("--max-length", type=click.IntRange(1), default=24, help="As in the recipe.")
@click.option("--encoder", metavar="imported:NAME", help="Check these features, and no photos.")
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def check(
    data: Path,
    as_json: bool,
    listing: bool,
    min_count: int,
    max_length: int,
    encoder: str | None,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Say what DATA holds, and what is wrong with it. Exit with 2 if that would stop training."""
    from cosa_keras.data.importing import imported_store
    from cosa_keras.data.loading import load
    from cosa_keras.data.statistics import describe

    if as_json and listing:
        raise CosaError("Choose --json or --list, not both.")
    try:
        loaded = load(data, cache=cache, **layout)
    except CosaError as error:
        if as_json:
            click.echo(json.dumps(_verdict([Problem("annotations", "", str(error), True)])))
        raise
    if listing:
        for example in loaded.data:
            name = click.format_filename(example.name)
            click.echo("".join(f"{name}\t{caption}\n" for caption in example.captions), nl=False)
    store = imported_store(features, encoder, cache, skip_bad=True)
    inspection = _inspect(loaded, store, match, cache, skip_bad)
    if store is None:
        inspection.folders()
    report = {
        "files": [click.format_filename(file) for file in loaded.files],
        "photo_folders": [click.format_filename(folder) for folder in loaded.folders],
        "columns": [taken._asdict() for taken in loaded.columns],
        **describe(loaded.data, min_count, max_length),
    }
    if as_json:
        click.echo(json.dumps(report | _verdict(inspection.problems)))
    else:
        click.echo(_as_text(report, loaded, inspection.problems), err=listing)
    _stop_if_fatal(inspection.problems)


def checked(
    loaded: "Loaded",
    store: "FeatureStore | None",
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
) -> "Dataset":
    """What can be trained on. Problems are logged, or raised if they are fatal."""
    for taken in loaded.columns:
        log.info("%s", taken)
    inspection = _inspect(loaded, store, match, cache, skip_bad)
    for line in summarised(x for x in inspection.problems if not x.fatal and x.kind != "unlisted"):
        log.warning("%s", line)
    _stop_if_fatal(inspection.problems)
    return inspection.usable


def _inspect(
    loaded: "Loaded",
    store: "FeatureStore | None",
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
) -> "Inspection":
    from cosa_keras.data.checking import Inspection
    from cosa_keras.data.matching import match_features
    from cosa_keras.data.store import stored_keys

    inspection = Inspection(loaded, skip_bad)
    if store is None:
        inspection.photos(stored_keys(cache))
    else:
        inspection.features(match_features(loaded.data, store, match), store.encoder.name)
    inspection.amount()
    return inspection


def _stop_if_fatal(problems: Sequence[Problem]) -> None:
    fatal = [problem for problem in problems if problem.fatal]
    if not fatal:
        return
    kinds = {problem.kind for problem in fatal}
    lines = summarised(fatal)
    if {"missing_photo", "too_little"} <= kinds:
        lines.append("If the photos are in another folder, name it with --images.")
    elif "too_little" not in kinds:
        lines.append("Add or mend them, or pass --skip-bad.")
    raise CosaError("\n".join(lines))


def _verdict(problems: Sequence[Problem]) -> dict[str, Any]:
    return {
        "counts": Counter(problem.kind for problem in problems),
        "problems": [problem._asdict() for problem in problems],
        "ok": not any(problem.fatal for problem in problems),
    }


def _as_text(report: dict[str, Any], loaded: "Loaded", problems: Sequence[Problem]) -> str:
    from tabulate import tabulate

    from cosa_keras.text.vocabulary import MANY_UNKNOWN

    lengths, vocabulary = report["lengths"], report["vocabulary"]
    rows = [(name, *split.values()) for name, split in report["splits"].items()]
    folders = ", ".join(report["photo_folders"]) or "none, they are inside"
    lines = [
        f"Read {report['captions']} captions of {report['photos']} photos from "
        f"{', '.join(report['files'])}. Photo folder: {folders}",
        *(click.format_filename(str(taken)) for taken in loaded.columns),
        "",
        tabulate(rows, ("Split", "Photos", "Captions", "Words covered"), floatfmt=".1%"),
        f"\nCaptions have {lengths['min']} to {lengths['max']} words, with a median of "
        f"{lengths['median']}. max_length={lengths['max_length']} cuts {lengths['cut']} of them.",
        f"The training split has {vocabulary['distinct']} different words. "
        f"min_count={vocabulary['min_count']} keeps {vocabulary['words']}.",
        "Words covered is the share of a split's words that are among those kept.",
    ]
    covered = report["splits"]["train"]["coverage"]
    if covered is not None and 1 - covered > MANY_UNKNOWN:
        lines.append(
            "With so few captions, train `fine-tune --from bundled`, which keeps every word. "
            "Any other recipe needs --set min_count=1."
        )
    for (kind, fatal), count in Counter((x.kind, x.fatal) for x in problems).items():
        lines.append(f"\n{kind.replace('_', ' ').capitalize()}: {count}{', fatal' * fatal}")
        shown = [x for x in problems if (x.kind, x.fatal) == (kind, fatal)][:_SHOWN_OF_A_KIND]
        lines += [f"  {click.format_filename(str(problem))}" for problem in shown]
        if count > len(shown):
            lines.append(f"  and {count - len(shown)} more, which --json lists")
    return "\n".join(lines if problems else [*lines, "No problems were found."])

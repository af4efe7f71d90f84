"""`cosa check`."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cosa_keras.annotations.problems import Problem
from cosa_keras.cli import options
from cosa_keras.errors import CosaError
from cosa_keras.terminal import columns, printable

if TYPE_CHECKING:
    from cosa_keras.annotations.loading import Loaded

_SHOWN_OF_A_KIND = 20


@click.command(context_settings={"show_default": True})
@click.argument("data", type=options.PATH)
@options.as_json
@click.option("--list", "listing", is_flag=True, help="Print each photo, a tab and a caption.")
@click.option("--recipe", help="Count words as it would; by default as `fine-tune` and `cosa`.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change the recipe.")
@click.option("--min-count", type=click.IntRange(1), help="Short for --set min_count=...")
@click.option("--max-length", type=click.IntRange(2), help="Short for --set max_length=...")
@click.option("--encoder", metavar="imported:NAME", help="Check these features, and no photos.")
@click.option("--import", multiple=True, expose_value=False, help="Ignored: no cell is made.")
@options.data_layout
@options.imported
@options.cache
@options.skip_bad
def check(
    data: Path,
    as_json: bool,
    listing: bool,
    recipe: str | None,
    changes: tuple[str, ...],
    min_count: int | None,
    max_length: int | None,
    encoder: str | None,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    skip_bad: bool,
    **layout: Any,
) -> None:
    """Say what DATA holds, and what is wrong with it. Exit with 2 if that would stop training."""
    from cosa_keras.annotations.loading import load
    from cosa_keras.annotations.statistics import Counting, describe
    from cosa_keras.features.importers.storing import imported_store
    from cosa_keras.features.screening import screen
    from cosa_keras.training.recipes.reading import read_request

    if as_json and listing:
        raise CosaError("Choose --json or --list, not both.")
    short = {"min_count": min_count, "max_length": max_length}
    changes += tuple(f"{key}={x}" for key, x in short.items() if x)
    names = [recipe] if recipe else ["fine-tune", "cosa"]
    recipes = {name: read_request(name, changes).without_cell() for name in names}
    ways = [Counting(name, x.min_count, x.max_length) for name, x in recipes.items()]
    try:
        loaded = load(data, cache=cache, **layout)
    except CosaError as error:
        if as_json:
            click.echo(json.dumps(_verdict([Problem("annotations", "", str(error), True)])))
        raise
    if listing:
        for example in loaded.data:
            click.echo("".join(f"{columns(example.name, x)}\n" for x in example.captions), nl=False)
    store = imported_store(features, encoder, cache, skip_bad=True)
    inspection = screen(loaded, store, match, cache, skip_bad)
    if store is None:
        inspection.folders()
    report = {
        "files": [click.format_filename(file) for file in loaded.files],
        "photo_folders": [click.format_filename(folder) for folder in loaded.folders],
        "columns": [taken._asdict() for taken in loaded.columns],
        **describe(loaded.data, ways),
    }
    if as_json:
        click.echo(json.dumps(report | _verdict(inspection.problems)))
    else:
        click.echo(_as_text(report, loaded, inspection.problems), err=listing)
    inspection.stop_if_fatal()


def _verdict(problems: Sequence[Problem]) -> dict[str, Any]:
    return {
        "counts": Counter(problem.kind for problem in problems),
        "problems": [problem._asdict() for problem in problems],
        "ok": not any(problem.fatal for problem in problems),
    }


def _as_text(report: dict[str, Any], loaded: "Loaded", problems: Sequence[Problem]) -> str:
    from tabulate import tabulate

    from cosa_keras.text.vocabulary import MANY_UNKNOWN

    lengths, recipes = report["lengths"], report["recipes"]
    headers = ("Split", "Photos", "Captions", *(f"Covered by {x['recipe']}" for x in recipes))
    rows = [
        (name, split["photos"], split["captions"], *(x["coverage"][name] for x in recipes))
        for name, split in report["splits"].items()
    ]
    folders = ", ".join(report["photo_folders"]) or "none, they are inside"
    lines = [
        f"Read {report['captions']} captions of {report['photos']} photos from "
        f"{', '.join(report['files'])}. Photo folder: {folders}",
        *map(printable, loaded.columns),
        "",
        tabulate(rows, headers, floatfmt=".1%"),
        f"\nCaptions have {lengths['min']} to {lengths['max']} words, with a median of "
        f"{lengths['median']}. The training split has {report['vocabulary']['distinct']} "
        "different words.",
    ]
    for x in recipes:
        covered = x["coverage"]["train"]
        few = covered is not None and 1 - covered > MANY_UNKNOWN
        lines.append(
            f"In `{x['recipe']}`, min_count={x['min_count']} keeps {x['words']} of them, and "
            f"max_length={x['max_length']} cuts {x['cut']} captions."
            + " With so few captions, it needs --set min_count=1."
            * few
        )
    lines.append("Covered is the share of a split's words that are kept. --from adds its model's.")
    for (kind, fatal), count in Counter((x.kind, x.fatal) for x in problems).items():
        lines.append(f"\n{kind.replace('_', ' ').capitalize()}: {count}{', fatal' * fatal}")
        shown = [x for x in problems if (x.kind, x.fatal) == (kind, fatal)][:_SHOWN_OF_A_KIND]
        lines += [f"  {printable(problem)}" for problem in shown]
        if count > len(shown):
            lines.append(f"  and {count - len(shown)} more, which --json lists")
    return printable("\n".join(lines if problems else [*lines, "No problems were found."]), "\n")

"""`python -m study`. Each command imports its own libraries, so that `run --jax` needs few."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cosa_keras.cli.options import PATH
from cosa_keras.errors import CosaError
from cosa_keras.outputs import Output, check_outputs
from study.engines import Command, Engine
from study.pack import Pack, write_pack
from study.records import WRITER, Results
from study.rows import DEV, ROWS, SETUP, SPLITS, TAKEN_APART, fits_a_pack
from study.running import Runner

_data = click.argument("data", type=click.Path(exists=True, path_type=Path))
_results = click.option("--results", type=PATH, default="results/study", help="The kept files.")
_runs = click.option("--runs", type=PATH, default="runs/study", help="The rows' run folders.")
_changes = click.option("--set", "changes", multiple=True, help="A key=value for every recipe.")


@contextmanager
def _mistakes() -> Iterator[None]:
    try:
        yield
    except CosaError as error:
        raise click.UsageError(str(error)) from None


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Measure the papers' claims. DATA is Flickr8k's folder."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("study").setLevel(logging.INFO)


@main.command()
@_data
@_results
@_runs
@click.option("--row", "rows", type=click.Choice(list(ROWS)), multiple=True, help="Only these.")
@_changes
@click.option("--jax", is_flag=True, help="Use Keras on JAX. DATA is then a pack.")
@_mistakes()
def run(
    data: Path,
    results: Path,
    runs: Path,
    rows: tuple[str, ...],
    changes: tuple[str, ...],
    jax: bool,
) -> None:
    """Train and caption every row that has no results. It resumes."""
    engine: Engine = Command(data)
    if jax:
        engine, encoder = _on_jax(packed := Pack(data)), packed.encoder
        changes = (f"encoder={encoder.name}", f"grid={encoder.grid}", *changes)
    wanted = rows or [name for name, row in ROWS.items() if fits_a_pack(row) or not jax]
    Runner(engine, runs, Results(results), changes).finish(wanted)


def _on_jax(packed: Pack) -> Engine:
    os.environ["KERAS_BACKEND"] = "jax"
    from study.jax_engine import OnJax

    return OnJax(packed)


@main.command()
@_data
@click.argument("out", type=PATH)
@_changes
@_mistakes()
def pack(data: Path, out: Path, changes: tuple[str, ...]) -> None:
    """Write the features and captions that `run --jax` needs to the folder OUT."""
    from cosa_keras import load_data
    from cosa_keras.training.recipes.loading import load_recipe

    write_pack(out, load_data(data), load_recipe("cosa", [*SETUP, *changes]))


@main.command()
@_data
@_results
@_runs
@_changes
@_mistakes()
def parts(data: Path, results: Path, runs: Path, changes: tuple[str, ...]) -> None:
    """Measure what each part of CoSA-Net does on dev. It trains any model that is missing."""
    from cosa_keras import load_data
    from study.parts import parts_of

    runner = Runner(Command(data), runs, kept := Results(results), changes)
    for row in TAKEN_APART:
        kept.keep_parts(row, parts_of(runner.trained(row), load_data(data).split("dev")))


@main.command()
@_data
@_results
@click.option("--meteor/--no-meteor", default=True, help="METEOR needs Java.")
@_mistakes()
def report(data: Path, results: Path, meteor: bool) -> None:
    """Write the tables and the plot beside the results."""
    from cosa_keras import load_data
    from study.findings import Findings
    from study.plot import save_plot
    from study.tables import page

    kept = Results(results)
    if not any(map(kept.has, ROWS)):
        raise CosaError(f"{results} has no finished row.")
    tables, plot = (Output(results / name, WRITER) for name in ("README.md", "gains.png"))
    check_outputs([tables, plot])
    dataset = load_data(data)
    both = Findings(kept, dataset, SPLITS, meteor)
    tables.write_text(page(both, Findings(kept, dataset, DEV), kept))
    save_plot(both, plot)
    click.echo(f"Wrote README.md and gains.png in {results}")


@main.command()
@_data
@click.option("--out", type=PATH, default="results/albums.json", help="The figures.")
@click.option("--runs", type=PATH, default="runs/albums", help="The albums and their runs.")
@click.option("--split", type=click.Choice(["val", "test"]), default="test", help="New photos.")
@click.option("--from", "start", default="bundled", help="The model to tune.")
@_changes
@_mistakes()
def albums(
    data: Path, out: Path, runs: Path, split: str, start: str, changes: tuple[str, ...]
) -> None:
    """Fine-tune on three kinds of small album, and score new photos of each kind."""
    from cosa_keras.hardware import processor
    from study.albums.collection import KINDS
    from study.albums.trial import Trial

    (kept := Output(out, WRITER)).check()
    trial = Trial(data, runs, split, start, [f"--set={change}" for change in changes])
    found = {kind: trial.of(kind) for kind in KINDS}
    kept.write_json({"processor": processor(), "split": split, "albums": found})


@main.command()
@_data
@click.argument("objects", type=PATH)
@click.argument("results", nargs=-1, required=True, type=PATH)
@_mistakes()
def kinds(data: Path, objects: Path, results: tuple[Path, ...]) -> None:
    """Score RESULTS by kind of photo. Here DATA is of COCO; OBJECTS is CHAIR's file of words."""
    from cosa_keras import load_data
    from study.kinds import by_kind

    click.echo(by_kind(results, load_data(data), objects))


@main.command()
@_data
@click.argument("objects", type=PATH)
@click.argument("labels", type=PATH)
@_mistakes()
def people(data: Path, objects: Path, labels: Path) -> None:
    """Count the faults of DATA's own captions. OBJECTS and LABELS are as for `cosa score`."""
    from cosa_keras import load_data
    from study.people import faults_of_people

    click.echo(faults_of_people(load_data(data), objects, labels))


if __name__ == "__main__":
    main()

"""`cosa demo`."""

import shlex
import sys
from pathlib import Path

import click

from cosa_keras.backend import start_tensorflow
from cosa_keras.cli import options
from cosa_keras.cli.caption import caption
from cosa_keras.cli.evaluate import evaluate
from cosa_keras.cli.export import export
from cosa_keras.cli.train import train
from cosa_keras.serving.folder import check_folder
from cosa_keras.terminal import printable


@click.command()
@click.option(
    "--out", type=options.PATH, default="runs/demo", show_default=True, help="The run folder."
)
@click.pass_context
def demo(context: click.Context, out: Path) -> None:
    """Draw scenes of shapes, then train, evaluate, caption and export. Nothing is downloaded."""
    from cosa_keras.annotations.scenes import write_scenes

    data, cache = out / "data", out / "features"
    start_tensorflow()
    from cosa_keras.training.plan import make_plan
    from cosa_keras.training.recipes.reading import read_request
    from cosa_keras.training.runs.folder import RunFolder

    make_plan(read_request("demo"), None, RunFolder(out))  # It refuses what is not its own.
    check_folder(out / "export")
    _announce(f"Drawing scenes in {data}")
    write_scenes(data)
    photos = sorted((data / "images").glob("test-*"))[:5]
    _announce("Extracting features and training")
    context.invoke(train, recipe="demo", data=data, out=out, settings=(), cache=cache)
    _announce("Scoring scenes that the model never saw")
    context.invoke(evaluate, models=[out], data=data, cache=cache)
    _announce("Captioning five of them")
    context.invoke(caption, photos=photos, models=[out])
    _announce("Exporting a SavedModel")
    context.invoke(export, models=[out], folder=out / "export")

    run, photo = (printable(shlex.quote(str(path))) for path in (out, photos[0]))
    click.echo(
        f"\nThe model, its logs, its captions and the export are in {run}. Try next:\n"
        f"  cosa caption {photo} --model {run}\n"
        f"  cosa explain {photo} --model {run} --out {run}/attention.html\n"
        f"  tensorboard --logdir {run}\n"
        "  cosa train base --data YOUR_FOLDER --out runs/mine\n"
        "The bundled model needs no training, and captions real photos:\n"
        "  cosa caption YOUR_PHOTO.jpg\n"
        "  cosa export bundled savedmodels/captioner"
    )
    activate = Path(sys.prefix, "bin", "activate")
    if activate.exists():
        click.echo(f"If `cosa` is not found, first run: source {shlex.quote(str(activate))}")


def _announce(step: str) -> None:
    click.secho(f"\n{printable(step)}", bold=True, err=True)

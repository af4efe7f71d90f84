"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoder_folder = click.option(
    "--encoder", metavar="FOLDER", help="A local copy of the weights of the model's encoder."
)
cache = click.option(
    "--cache",
    type=PATH,
    help="Where features are kept. By default $COSA_CACHE, or ~/.cache/cosa-keras.",
)
skip_bad = click.option("--skip-bad", is_flag=True, help="Go on without unreadable photos.")
data = click.option(
    "--data", type=PATH, required=True, help="An annotation file, or a folder that holds one."
)


def data_layout(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `load_data`."""
    for name, text in (
        ("--val-images", "The photo folder of --val-data."),
        ("--val-data", "A second annotation file, which is the validation split."),
        ("--images", "The photo folder, if it isn't beside the annotations."),
    ):
        command = click.option(name, type=PATH, help=text)(command)
    return command


def decoding(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `Captioner`."""
    for name, kind, text in (
        ("--length-penalty", click.FloatRange(0), "Above 0 favours longer captions."),
        ("--max-length", click.IntRange(1), "The most tokens in a caption, with its end."),
        ("--beam", click.IntRange(1), "Beam size; 1 is greedy."),
    ):
        command = click.option(name, type=kind, help=f"{text} By default, the model's.")(command)
    return command

"""Options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from cosa_keras.outputs import Output

PATH = click.Path(path_type=Path)
READING = ("encoding", "delimiter", "image_column", "caption_columns", "split_column", "sheet")
LAYOUT = ("images", "val_data", "val_images", *READING)
DECODING = ("beam", "max_length", "length_penalty", "repeat_penalty")
STORED = ("features", "match", "cache", "skip_bad")
ENCODERS = (
    "siglip-base, siglip-pooled, siglip2-base, siglip2-pooled, dinov2-small, resnet50, resnet18, "
    "vgg19, detr, patches, hf://OWNER/NAME, a folder of weights, MODULE.attribute, or "
    "imported:NAME."
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
models = click.option(
    "--model",
    "models",
    type=PATH,
    multiple=True,
    help="A model.keras or its run folder; by default `bundled`. Repeat it for an ensemble.",
)
encoder_folder = click.option(
    "--encoder", metavar="FOLDER", help="A local copy of the weights of the model's encoder."
)
float32 = click.option(
    "--float32", is_flag=True, help="Run the encoder exactly, on TensorFlow, and not in int8."
)
imports = click.option(
    "--import",
    "imports",
    multiple=True,
    metavar="MODULE",
    help="Import your own module, or .py file, for its cell or encoder. It may be repeated.",
)
cache = click.option(
    "--cache",
    type=PATH,
    help="Where features are kept. By default $COSA_CACHE, or ~/.cache/cosa-keras.",
)
skip_bad = click.option(
    "--skip-bad", is_flag=True, help="Go on without unreadable photos or features."
)
data = click.option(
    "--data", type=PATH, required=True, help="An annotation file, or a folder that holds one."
)


def reading(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `load_data` that say how to read annotations."""
    for option in (
        click.option("--sheet", help="The sheet of a workbook that holds the captions."),
        click.option("--split-column", help="The column that says train, val or test; or `none`."),
        click.option(
            "--caption-column",
            "caption_columns",
            multiple=True,
            help="A column of captions, by name or number. It may be repeated.",
        ),
        click.option("--image-column", help="The column that names the photo."),
        click.option("--delimiter", callback=_delimiter, help="Between a table's cells."),
        click.option("--encoding", default="utf-8", help="Of the annotations, if it isn't UTF-8."),
    ):
        command = option(command)
    return command


def _delimiter(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    return "\t" if text in ("tab", "\\t") else text


def data_layout(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `load_data`."""
    command = reading(command)
    for name, text in (
        ("--val-images", "The photo folder of --val-data."),
        ("--val-data", "A second annotation file, which is the validation split."),
        ("--images", "The photo folder, if it isn't beside the annotations."),
    ):
        command = click.option(name, type=PATH, help=text)(command)
    return command


def imported(command: Callable[..., Any]) -> Callable[..., Any]:
    """`features` and `match`."""
    text = "Whether features go by the photo's name or id, if both fit."
    command = click.option("--match", type=click.Choice(["name", "id"]), help=text)(command)
    text = "A file or folder of region features, in place of photos. It may be repeated."
    return click.option("--features", type=PATH, multiple=True, help=text)(command)


def split_to_caption(command: Callable[..., Any]) -> Callable[..., Any]:
    """How a model, a data set and its features are found."""
    for option in (skip_bad, cache, imported, data_layout, float32, encoder_folder, imports):
        command = option(command)
    return command


def split(default: str) -> Callable[..., Any]:
    text = "train, val (or dev), test or all."
    return click.option("--split", default=default, show_default=True, help=text)


def output(flag: str, text: str) -> Callable[..., Any]:
    """A flag that names a file to write. Its value is an `Output` of that command and flag."""

    def guarded(context: click.Context, _: click.Parameter, path: Path | None) -> Output | None:
        return None if path is None else Output(path, f"cosa {context.command.name} {flag}")

    return click.option(flag, type=PATH, callback=guarded, help=text)


def taken(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names}


def decoding(command: Callable[..., Any]) -> Callable[..., Any]:
    """The keyword arguments of `Captioner`."""
    for name, kind, text in (
        ("--repeat-penalty", click.FloatRange(0), "What saying a word again costs, in nats."),
        ("--length-penalty", click.FloatRange(0), "Above 0 favours longer captions."),
        ("--max-length", click.IntRange(1), "The most tokens in a caption, with its end."),
        ("--beam", click.IntRange(1), "Beam size; 1 is greedy."),
    ):
        command = click.option(name, type=kind, help=f"{text} By default, the model's.")(command)
    return command

"""`cosa explain`."""

import logging
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner
from cosa_keras.terminal import printable

log = logging.getLogger(__name__)


@click.command()
@click.argument("photo", type=options.PATH)
@options.models
@click.option("--out", type=options.PATH, required=True, help="A .png, or an .html page.")
@click.option("--caption", help="A sentence of yours to explain, in place of the model's own.")
@click.option("--font", type=options.PATH, help="A TrueType file, for other scripts in a PNG.")
@options.decoding
@options.imports
@options.encoder_folder
@options.float32
@options.imported
@options.cache
def explain(
    photo: Path,
    models: tuple[Path, ...],
    out: Path,
    caption: str | None,
    font: Path | None,
    imports: tuple[str, ...],
    encoder: str | None,
    features: tuple[Path, ...],
    match: str | None,
    cache: Path | None,
    **more: Any,
) -> None:
    """Draw where the model looks for each word of PHOTO's caption, and print the caption.

    Each word's probability and runners-up are drawn too, and listed on stderr.
    """
    from tabulate import tabulate

    from cosa_keras.reports.explanation import destination, save_explanation
    from cosa_keras.reports.odds import odds_of

    destination(out, photo)
    stored = {"features": features, "match": match, "cache": cache}
    captioner = load_captioner(models, imports, encoder, stored, **more)
    from cosa_keras.annotations.dataset import Dataset, Example
    from cosa_keras.features.extraction import extract

    if captioner.encoder.identity.is_imported:
        data = Dataset((Example(photo.stem, photo.name, photo, (), "test"),))
        imported = extract(data, captioner.encoder, cache=cache)
        (explanation,) = captioner.explain_features(imported, caption)
    else:
        explanation = captioner.explain(photo, caption)
    save_explanation(explanation, out, font=font)
    rows = [(x.word, x.shown, ", ".join(map(" ".join, x.runners_up))) for x in odds_of(explanation)]
    log.info("%s", tabulate(rows, ("Word", "Probability", "Runners-up"), disable_numparse=True))
    log.info("Wrote the maps to %s", out)
    click.echo(printable(explanation.caption))

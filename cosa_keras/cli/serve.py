"""`cosa serve`."""

import logging
from pathlib import Path
from typing import Any

import click

from cosa_keras.cli import options
from cosa_keras.cli.models import load_captioner

log = logging.getLogger(__name__)


@click.command()
@options.models
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8501,
    help="8501 by default; 0 finds a free one.",
)
@click.option("--host", default="127.0.0.1", help="The address to listen on; loopback by default.")
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A name by which clients reach it, beside localhost. It may be repeated.",
)
@options.decoding
@options.imports
@options.encoder_folder
@options.float32
def serve(
    models: tuple[Path, ...],
    port: int,
    host: str,
    names: tuple[str, ...],
    imports: tuple[str, ...],
    encoder: str | None,
    **more: Any,
) -> None:
    """Serve captions by TF Serving's REST protocol, and on a page. It prints its address."""
    from cosa_keras.inference.stages import Stages
    from cosa_keras.serving.server.listening import Server, listen

    with listen(host, port) as listener:  # First, since a model may take a minute to prepare.
        captioner = load_captioner(models, imports, encoder, **more)
        server = Server(Stages(captioner), listener, (host, *names))
        if not server.is_local:
            log.warning("There is no password: whoever can reach %s can use the server.", host)
        log.info("Open this address for the page, or give it to --server. Ctrl-C stops.")
        click.echo(server.url)
        server.serve_until_stopped()

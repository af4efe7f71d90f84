"""The `cosa` command group, and how mistakes are reported."""

import logging
from typing import Any

import click

from cosa_keras.cli.comparing import compare
from cosa_keras.cli.demo import demo
from cosa_keras.cli.scoring import evaluate, score
from cosa_keras.cli.training import extract, train
from cosa_keras.cli.using import caption, export
from cosa_keras.errors import CosaError
from cosa_keras.version import __version__


class _Mistake(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CosaError as error:
            raise _Mistake(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:  # A full disk, or a folder that can't be written.
            where = f"{error.filename}: " if error.filename else ""
            raise _Mistake(f"{where}{error.strerror or error}.") from None


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@click.group(
    cls=_Group,
    commands=[demo, extract, train, evaluate, score, compare, caption, export],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Train, score and export your own image captioner. Start with `cosa demo`."""
    log = logging.getLogger("cosa_keras")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)

"""The `cosa` command group, and how mistakes are reported."""

import errno
import logging
import os
import signal
import threading
import traceback
from typing import Any

import click

from cosa_keras.cli.caption import caption
from cosa_keras.cli.check import check
from cosa_keras.cli.compare import compare
from cosa_keras.cli.demo import demo
from cosa_keras.cli.evaluate import evaluate
from cosa_keras.cli.explain import explain
from cosa_keras.cli.export import export
from cosa_keras.cli.extract import extract
from cosa_keras.cli.score import score
from cosa_keras.cli.serve import serve
from cosa_keras.cli.train import train
from cosa_keras.errors import CosaError
from cosa_keras.terminal import printable
from cosa_keras.version import __version__

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MAKE_ROOM = " Make room, and run the same command again."
_NO_MEMORY = "Out of memory. Close other programs, or use smaller input, batches or beams."


class _Mistake(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return printable(self.message, keep="\n")


class _Terminated(BaseException):
    """SIGTERM, raised as Ctrl-C is, so that finished work is stored on the way out."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, _terminate)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, _Terminated) as stop:
            resumes = ctx.invoked_subcommand in ("demo", "extract", "train")
            click.echo("\nStopped." + " The same command resumes." * resumes, err=True)
            ctx.exit(128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT))
        except CosaError as error:
            raise _Mistake(str(error)) from None
        except click.UsageError as error:  # It may quote a name that the shell filled in.
            raise click.UsageError(printable(error.format_message(), "\n"), error.ctx) from None
        except BrokenPipeError:
            raise
        except OSError as error:  # A full disk, or a folder that can't be written.
            where = f"{error.filename}: " if error.filename else ""
            advice = _MAKE_ROOM if error.errno in _FULL else ""
            raise _Mistake(f"{where}{error.strerror or error}.{advice}") from None
        except Exception as error:  # TensorFlow and HDF5 tell of these only in words.
            if isinstance(error, MemoryError) or "OOM when allocating" in str(error):
                traceback.clear_frames(error.__traceback__)  # Printing needs memory too.
                raise _Mistake(_NO_MEMORY) from None
            for cause in map(os.strerror, _FULL):
                if cause in str(error):
                    raise _Mistake(f"{cause}.{_MAKE_ROOM}") from None
            raise


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage(), keep="\n"), err=True)


@click.group(
    cls=_Group,
    commands=[
        demo,
        check,
        extract,
        train,
        evaluate,
        score,
        compare,
        caption,
        explain,
        export,
        serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Train, score and export your own image captioner. Try `cosa caption PHOTO`."""
    log = logging.getLogger("cosa_keras")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)

"""Writing files so that nothing is lost, and nothing is half written.

A file is written only where the path is free, or holds what the same command wrote and nobody has
changed. To tell, each output has a receipt in a hidden folder beside it: its writer and its hash.
"""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from cosa_keras.errors import CosaError

RECEIPTS = ".cosa"
_SCRATCH = re.compile(r"\.partial-[0-9a-f]{32}(\.\w+)?")
_LOCK = ".lock"
_swept: set[Path] = set()


@dataclass(frozen=True)
class Output:
    """A file that a command writes. A link stands for the file that it leads to.

    Attributes:
        path: Where the user wants it.
        writer: The command, as in `cosa evaluate`. Only that command may write it again.
        note: A line that stands for what the file is made from, if anyone is to ask later.
    """

    path: Path
    writer: str
    note: str = ""

    @property
    def has_receipt(self) -> bool:
        return self._receipt.is_file()

    @property
    def journal(self) -> Path:
        """A hidden file in which the writer may keep its work until the output is whole."""
        return self._receipt.with_suffix(".journal")

    def kept_note(self) -> str | None:
        """The note of the file that is there, if it is as this writer last wrote it."""
        writer, note, hashes = self._receipted()
        ours = writer == self.writer and self._target.is_file()
        return note if ours and [file_hash(self._target)] == hashes[-1:] else None

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse a path that holds anything else, or one of the command's `inputs`."""
        self._check(inputs, None)

    def _check(self, inputs: Iterable[Path], known_hash: str | None) -> None:
        target = self._target
        if not next(folder for folder in target.parents if os.path.lexists(folder)).is_dir():
            raise CosaError(f"{self.path} can't be written: a part of that path is not a folder.")
        if not (os.path.exists(self.path) or os.path.lexists(target)):
            return
        writer, _, hashes = self._receipted()
        if not target.is_file():
            cause = "is not a file"
        elif any(os.path.exists(file) and target.samefile(file) for file in inputs):
            cause = "is an input of this command"
        elif writer != self.writer:
            cause = f"exists, and is not known to be a result of `{self.writer}`"
        elif (known_hash or file_hash(target)) not in hashes:
            cause = f"has been changed since `{self.writer}` wrote it"
        else:
            return
        raise CosaError(f"{self.path} {cause}. Choose another path, or move it away.")

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a hidden path to write, which takes the output's place if that loses nothing."""
        target = self._target
        with replacing(target) as partial:
            yield partial
            old, new = file_hash(target) if target.is_file() else None, file_hash(partial)
            if old != new:
                self._check((), old)
            # Both hashes, so that a kill before the rename leaves the old file known.
            self._sign([old, new] if old else [new])

    def write_text(self, text: str) -> None:
        with self.writing() as partial:
            partial.write_text(text, encoding="utf-8")

    def write_json(self, value: Any) -> None:
        self.write_text(json_text(value))

    def adopt(self) -> None:
        """Give a receipt to a file that the caller knows to be the command's own."""
        self._sign([file_hash(self._target)])

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))

    @property
    def _receipt(self) -> Path:
        # Not the output's own name, which a search for photos or models would find.
        name = hashlib.sha256(os.fsencode(self._target.name)).hexdigest()[:32]
        return self._target.parent / RECEIPTS / name

    def _receipted(self) -> tuple[str, str, list[str]]:
        lines = self._receipt.read_text(errors="replace").splitlines() if self.has_receipt else []
        return "".join(lines[:1]), "".join(lines[1:2]), lines[2:]

    def _sign(self, hashes: list[str]) -> None:
        with replacing(self._receipt) as partial:
            partial.write_text("\n".join([self.writer, self.note, *hashes, ""]))


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path] = ()) -> None:
    """Check all that a command will write, before it does any work."""
    seen, inputs = set(), list(inputs)
    for output in outputs:
        output.check(inputs)
        if (target := os.path.realpath(output.path)) in seen:
            raise CosaError(f"{output.path} is named for two outputs. Give each its own.")
        seen.add(target)


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write, which becomes `path` by an atomic rename on success.

    Alone, it is for names that are ours, as in a cache. A user's path is an `Output`.
    """
    try:
        with scratch(path.parent) as folder:
            yield (partial := folder / f"partial{path.suffix}")
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:  # A failed write names no file, or the hidden one.
        raise OSError(
            error.errno, os.strerror(error.errno) if error.errno else str(error), str(path)
        ) from error


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent` for unfinished work. A process's first one there also sweeps."""
    parent.mkdir(parents=True, exist_ok=True)
    if parent.absolute() not in _swept:
        sweep(parent)
    while True:  # Until its lock is held, another process may sweep a new folder away.
        with ExitStack() as stack:
            folder = parent / f".partial-{uuid.uuid4().hex}"
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            folder.mkdir()
            try:
                stack.enter_context(filelock.FileLock(folder / _LOCK))
            except FileNotFoundError:
                if folder.exists():
                    raise
            if (folder / _LOCK).exists():
                yield folder
                return


def sweep(parent: Path) -> None:
    """Remove what killed processes left in a folder. It lists the whole folder."""
    _swept.add(parent.absolute())
    for leftover in parent.glob(".partial-*"):
        with suppress(OSError):  # Also a time-out: its process is alive.
            _remove_if_dead(leftover)


def _remove_if_dead(leftover: Path) -> None:
    named = _SCRATCH.fullmatch(leftover.name)
    if named and leftover.is_file():
        leftover.unlink()
    elif named or (leftover / "model" / "variables").is_dir():
        with filelock.FileLock(leftover / _LOCK, blocking=False):
            shutil.rmtree(leftover)


def file_hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()

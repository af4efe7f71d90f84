"""Programs that are converted once, and kept under a hash of all that decides them.

Another process converts, so that this one needs no TensorFlow and gets the memory back. Only a
whole file is renamed into the cache, and a lock makes a second process wait for the first.
"""

import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from cosa_keras.files import cache_root
from cosa_keras.litert.program import Program
from cosa_keras.outputs import replacing, scratch
from cosa_keras.progress import stopwatch

KEPT = 20
PROGRAM, REFUSAL = "program.tflite", "refusal.txt"
USERS_MISTAKE = 2

_PACKAGE = Path(__file__).parent.parent

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Preparation:
    """One thing to convert.

    Attributes:
        name: `encoder` or `model`.
        content: What is converted, or what stands for it.
        code: The package's folders whose source goes into the graph. An upgrade or an edit of
            them is another program.
        job: `MODULE:function`, from a folder of the `inputs` to the program's bytes.
        inputs: Gives those files by name. It is called only if there is work to do.
    """

    name: str
    content: Iterable[bytes]
    code: tuple[str, ...]
    job: str
    inputs: Callable[[], Mapping[str, bytes]]

    def file(self) -> Path | None:
        """None if there can be no such program, so that TensorFlow must run the original."""
        program = cache_root(None) / "litert" / f"{self.name}-{self._key()}.tflite"
        refusal = program.with_suffix(".refused")
        try:
            if not (program.exists() or refusal.exists()):
                program.parent.mkdir(parents=True, exist_ok=True)
                self._make(program, refusal)
        except OSError as error:
            log.warning("The %s runs on TensorFlow: %s", self.name, _unwritable(error))
        if refusal.exists():
            log.info("The %s runs on TensorFlow: %s.", self.name, refusal.read_text())
        if not program.exists():
            return None
        with suppress(OSError):  # A cache may be read-only.
            os.utime(program)
        return program

    def opened(self, file: Path | None, threads: int, lanes: int = 1) -> Program | None:
        """What `file` gave, ready to run. A copy of the cache may be cut short, and is mended."""
        if file is not None:
            try:
                return Program(file, threads, lanes)
            except ValueError:
                file.unlink(missing_ok=True)
                file = self.file()
        return None if file is None else Program(file, threads, lanes)

    def _key(self) -> str:
        folders = (_PACKAGE / folder for folder in ("litert", *self.code))
        source = (file.read_bytes() for folder in folders for file in sorted(folder.glob("*.py")))
        each = [hashlib.sha256(part).digest() for part in (*self.content, *source)]
        return hashlib.sha256(b"".join(each)).hexdigest()[:32]

    def _make(self, program: Path, refusal: Path) -> None:
        inputs = self.inputs()
        log.info("Preparing the %s for fast captioning. Later commands reuse it.", self.name)
        with (
            stopwatch(f"Preparing the {self.name}"),
            filelock.FileLock(program.with_name(f".{self.name}.lock")),
            scratch(program.parent) as folder,
        ):
            if program.exists() or refusal.exists():
                return
            for name, content in inputs.items():
                (folder / name).write_bytes(content)
            done = _apart(self.job, folder)
            if done.returncode == 0:
                made, place = (
                    (REFUSAL, refusal) if (folder / REFUSAL).exists() else (PROGRAM, program)
                )
                with replacing(place) as partial:
                    (folder / made).replace(partial)
                _forget_oldest(program.parent)
            elif done.returncode != USERS_MISTAKE:  # That is told when the original is loaded.
                said = done.stderr.strip().splitlines()[-1:] if done.returncode > 0 else []
                cause = "".join(said) or f"it was stopped by signal {-done.returncode}"
                log.warning("The %s runs on TensorFlow, as preparing failed: %s", self.name, cause)


def _apart(job: str, folder: Path) -> "subprocess.CompletedProcess[str]":
    settings = {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "CUDA_VISIBLE_DEVICES": "-1",
        "TMPDIR": str(folder.absolute()),  # So that what a kill leaves is cleared with the folder.
    }
    return subprocess.run(
        [sys.executable, "-P", "-m", "cosa_keras.litert.worker", job, folder],
        env={**os.environ, **settings},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )


def _forget_oldest(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is doing the same.
        for old in sorted(folder.glob("*.tflite"), key=os.path.getmtime)[:-KEPT]:
            old.unlink()


def _unwritable(error: OSError) -> str:
    return (
        f"{error.filename or 'the cache'}: {error.strerror}. "
        "To prepare it for LiteRT, set COSA_CACHE to a folder that can be written."
    )

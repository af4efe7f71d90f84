"""Reading text and writing files so that errors are clear and nothing is half written."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cosa_keras.errors import CosaError

PathLike = str | os.PathLike[str]


def read_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a byte-order mark; every line ends in a line feed."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CosaError(f"{path}, line {line}: the file is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise CosaError(f"{path}: {error.strerror}.") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise CosaError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write, which becomes `path` by an atomic rename on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")

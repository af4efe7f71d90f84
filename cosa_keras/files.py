"""Reading text and JSON, with errors that name the file and the line."""

import json
import os
import re
from pathlib import Path
from typing import Any

from cosa_keras import limits
from cosa_keras.errors import CosaError

PathLike = str | os.PathLike[str]

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def shipped(name: str) -> Path:
    """A folder of the checkout, which a wheel holds inside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def cache_root(cache: PathLike | None) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    default = os.environ.get("COSA_CACHE") or Path(home) / "cosa-keras"
    return Path(default if cache is None else cache)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read a file, with or without a byte-order mark; every line ends in a line feed.

    Give an `encoding` where the user has --encoding to choose one. Otherwise it must be UTF-8.
    """
    name = encoding or "utf-8"
    try:
        if path.stat().st_size > limits.TEXT_FILE_BYTES:
            raise CosaError(f"{path} is over the limit of {limits.TEXT_FILE_BYTES >> 30} GiB.")
        text = path.read_text(name).removeprefix("\ufeff")
    except OSError as error:
        raise CosaError(f"{path}: {error.strerror}.") from None
    except LookupError:
        raise CosaError(f"There is no text encoding '{name}'. Check --encoding.") from None
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = before.count(b"\n") + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    advice = ", or name its --encoding, such as cp1252 or utf-16" if encoding else ""
    raise CosaError(
        f"{path}, line {line}: the file is not {name.upper()} text. Save it as UTF-8{advice}."
    )


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        value = json.loads(text)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
        return value
    except json.JSONDecodeError as error:
        line, cause = first_line + error.lineno - 1, error.msg
    except UnicodeEncodeError as error:
        half = f"\\u{ord(error.object[error.start]):x}"
        line = first_line + text.count("\n", 0, max(text.lower().find(half), 0))
        cause = f"{half} is half of a character"
    except (ValueError, RecursionError):
        line, cause = first_line, "it is nested too deeply, or a number is too long"
    raise CosaError(f"{path}, line {line}: not valid JSON ({cause}).")

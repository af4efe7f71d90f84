"""The captions of an unfinished job, a line for each photo, so that no kind of stop loses them."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cosa_keras.inference.results import Caption
from cosa_keras.outputs import file_hash
from cosa_keras.presets import BUNDLED_NAME, model_file
from cosa_keras.version import __version__

Entry = dict[str, Any]


def entry_of(result: Caption) -> Entry:
    """What JSON says of a result, beside its photo."""
    keys = ("error",) if result.error else ("caption", "log_prob", "finished", "confidence")
    return {key: getattr(result, key) for key in keys}


def settings_key(models: Sequence[Path], flags: Mapping[str, object]) -> str:
    """Stands for all that decides a photo's caption, but the photo."""
    files = map(model_file, models or [Path(BUNDLED_NAME)])
    weights = [file_hash(file) for file in files if file.is_file()]
    return repr([__version__, weights, sorted(flags.items())])


class Journal:
    """A line holds only for these `settings`, and until its photo is changed."""

    def __init__(self, path: Path, settings: str) -> None:
        self._path, self._settings = path, settings
        self._earlier: dict[str, list[Entry]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as lines:  # Fails now, if it can't be written.
            lines.seek(0)
            for line in lines:
                with suppress(ValueError, TypeError):  # A kill may have cut it.
                    self._earlier.update(json.loads(line))

    def recall(self, photo: Path) -> list[Entry]:
        return self._earlier.get(self._key(photo), []) if self._earlier else []

    def add(self, photo: Path, entries: list[Entry]) -> None:
        with self._path.open("a") as lines:
            lines.write(f"\n{json.dumps({self._key(photo): entries})}")

    def close(self, needed: bool) -> None:
        with suppress(OSError):
            if not (needed and self._path.stat().st_size):
                self._path.unlink()
                self._path.parent.rmdir()

    def _key(self, photo: Path) -> str:
        state = None
        with suppress(OSError):
            state = (found := photo.stat()).st_size, found.st_mtime_ns
        facts = ascii([self._settings, os.path.abspath(photo), state])
        return hashlib.sha256(facts.encode()).hexdigest()[:32]

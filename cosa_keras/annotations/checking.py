"""Everything about a data set's photos that can be known before any time is spent on them."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cosa_keras.annotations.dataset import Dataset, Example
from cosa_keras.annotations.loading import Loaded
from cosa_keras.annotations.locating import namesakes
from cosa_keras.annotations.problems import Kind, Problem, summarised
from cosa_keras.errors import CosaError
from cosa_keras.photos.files import is_debris, is_photo_name, walk
from cosa_keras.photos.reading import (
    PhotoError,
    feature_key,
    read_bytes,
    verify_photo,
)
from cosa_keras.progress import progress_bar

_PHOTOS_AT_ONCE = 256
_THREADS = min(4, os.cpu_count() or 1)  # Each may hold a photo at the limit.

log = logging.getLogger(__name__)


class Inspection:
    """The `problems` of a data set, the part of it that is `usable`, and its features' `keys`."""

    def __init__(self, loaded: Loaded, skip_bad: bool = False) -> None:
        self.loaded, self.skip_bad = loaded, skip_bad
        self.problems = list(loaded.problems)
        self.keys: Mapping[Path, str] = {}
        self._unusable: set[Path] = set()
        if loaded.data.captions:
            self.problems += [
                Problem("no_caption", example.where, f"photo '{example.name}' has no caption")
                for example in loaded.data
                if not example.captions
            ]
        self.problems += [
            Problem("empty_caption", example.where, f"the caption {caption[:60]!r} has no words")
            for example in loaded.data
            for caption in example.captions
            if not any(map(str.isalnum, caption))
        ]
        captioned = [example for example in loaded.data if example.captions]
        if len(captioned) > 1 and len(set(loaded.data.captions)) == 1:
            message = (
                f"all {len(captioned)} photos have the caption {captioned[0].captions[0][:60]!r}"
            )
            self.problems.append(Problem("same_caption", captioned[0].where, message))

    @property
    def usable(self) -> Dataset:
        return Dataset(tuple(e for e in self.loaded.data if e.path not in self._unusable))

    def photos(self, known: Container[str] = ()) -> None:
        """Read every photo, and decode those whose content is not `known` to be good."""
        keys = {}
        alike = namesakes(x.path for x in self.loaded.data if not os.path.isfile(x.path))
        for example, found in _examined(self.loaded.data, known):
            if isinstance(found, str):
                keys[example.path] = found
            elif os.path.isfile(example.path):
                cause = str(found).removeprefix(f"{example.path}: ")
                self._refuse(example, "broken_photo", f"photo '{example.name}': {cause}")
            elif len(names := alike.get(example.path, [])) > 1:
                message = f"'{example.name}' could be {' or '.join(names)}: give its whole name"
                self._refuse(example, "missing_photo", message)
            else:
                folder = str(example.path).removesuffix(example.name) or "./"
                self._refuse(example, "missing_photo", f"photo '{example.name}' is not in {folder}")
        self._note_keys(keys)

    def features(self, keys: Mapping[Path, str], store: object) -> None:
        """In place of photos, the `keys` of those that have imported features."""
        for example in self.loaded.data:
            if example.path not in keys:
                message = f"{store} has no features for '{example.name}' (id {example.id})"
                self._refuse(example, "missing_features", message)
        self._note_keys(keys)

    def folders(self) -> None:
        """Count what lies among the photos and is not in the annotations."""
        named = {os.path.abspath(example.path) for example in self.loaded.data}
        for folder in self.loaded.folders:
            # The folder may be a home folder, so only its parts that the annotations use count.
            names = (Path(example.name) for example in self.loaded.data)
            tops = {x.parts[0] for x in names if len(x.parts) > 1 and not x.is_absolute()}
            files = [x for x in sorted(folder.iterdir()) if x.is_file()]
            for top in sorted({*tops, "__MACOSX"} - {".."}):
                files += walk(folder / top)
            for file in files:
                if is_debris(file.relative_to(folder)):
                    self.problems.append(Problem("debris", str(file), "a system file, not read"))
                elif is_photo_name(file.name) and os.path.abspath(file) not in named:
                    message = "a photo with no caption, or in no split"
                    self.problems.append(Problem("unused_photo", str(file), message))

    def amount(self) -> None:
        if not self.usable.split("train").captions:
            message = "the data has no usable training photos with captions"
            self.problems.append(Problem("too_little", "", message, fatal=True))

    def report(self) -> None:
        """Log how the data was read and what is wrong with it, or raise what is fatal."""
        for taken in self.loaded.columns:
            log.info("%s", taken)
        for line in summarised(x for x in self.problems if not x.fatal and x.kind != "unlisted"):
            log.warning("%s", line)
        self.stop_if_fatal()

    def stop_if_fatal(self) -> None:
        if not (fatal := [problem for problem in self.problems if problem.fatal]):
            return
        kinds, lines = {problem.kind for problem in fatal}, summarised(fatal)
        if {"missing_photo", "too_little"} <= kinds:
            lines.append("If the photos are in another folder, name it with --images.")
        elif "too_little" not in kinds:
            lines.append("Add or mend them, or pass --skip-bad.")
        raise CosaError("\n".join(lines))

    def _refuse(self, example: Example, kind: Kind, message: str) -> None:
        self._unusable.add(example.path)
        needed = example.split != "test" and bool(example.captions) and not self.skip_bad
        self.problems.append(Problem(kind, example.where, message, fatal=needed))

    def _note_keys(self, keys: Mapping[Path, str]) -> None:
        """Equal keys are one photo twice."""
        self.keys = keys
        firsts: dict[str, dict[str, Example]] = defaultdict(dict)
        for example in self.loaded.data:
            if example.path not in keys:
                continue
            seen = firsts[keys[example.path]]
            if seen:
                other = next((x for x in seen.values() if x.split != example.split), None)
                first = other or seen[example.split]
                message = (
                    f"'{example.name}' in {example.split} is the same photo as "
                    f"'{first.name}' in {first.split} ({first.where})"
                )
                kind: Kind = "leak" if other else "duplicate_photo"
                self.problems.append(Problem(kind, example.where, message))
            seen.setdefault(example.split, example)


def _examined(data: Dataset, known: Container[str]) -> Iterator[tuple[Example, str | PhotoError]]:
    def examine(example: Example) -> str | PhotoError:
        try:
            content = read_bytes(example.path)
            if (key := feature_key(content)) not in known:
                verify_photo(content, example.path)
        except PhotoError as error:
            return PhotoError(str(error))  # Its traceback holds the file's bytes.
        return key

    bar = progress_bar("Checking photos", len(data), "photo")
    with bar, ThreadPoolExecutor(_THREADS) as threads:
        for start in range(0, len(data), _PHOTOS_AT_ONCE):
            some = data.examples[start : start + _PHOTOS_AT_ONCE]
            yield from zip(some, threads.map(examine, some), strict=True)
            bar.update(len(some))

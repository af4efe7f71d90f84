"""Photos with their captions, whatever file they came from."""

import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cosa_keras.errors import CosaError

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def split_named(name: str) -> str:
    """The split that one of its usual names stands for."""
    try:
        return SPLIT_NAMES[name.strip().lower()]
    except KeyError:
        raise CosaError(
            f"There is no split '{name[:60]}'. Use train, val (or dev) or test."
        ) from None


def seeded_split(name: str, seed: int) -> str:
    """Place a photo by its name alone, 80 / 10 / 10, so that adding photos moves none."""
    name = unicodedata.normalize("NFC", name)
    digest = hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest()
    return {0: "val", 1: "test"}.get(int.from_bytes(digest[:8]) % 10, "train")


@dataclass(frozen=True)
class Example:
    """A photo: its `id` in result files, its `name` under the photo folder, and its `path`."""

    id: int | str
    name: str
    path: Path
    captions: tuple[str, ...]
    split: str
    where: str = field(default="", compare=False, repr=False)  # In its annotation file.


@dataclass(frozen=True)
class Dataset:
    """A sequence of examples."""

    examples: tuple[Example, ...]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def split(self, *names: str) -> "Dataset":
        """The examples of `train`, `val` (also called `dev`) or `test`."""
        wanted = {split_named(name) for name in names}
        return Dataset(tuple(example for example in self if example.split in wanted))

    @property
    def captions(self) -> list[str]:
        return [caption for example in self for caption in example.captions]

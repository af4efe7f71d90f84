"""What a run learns from: photos with captions, captions alone, or both."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.loading import Loaded, load
from cosa_keras.annotations.sentences import Group, read_sentences
from cosa_keras.errors import CosaError
from cosa_keras.files import PathLike

_OF_PHOTOS = ("images", "val_data", "val_images", "seed")


def read_inputs(
    data: PathLike | Dataset | None,
    text: Sequence[Path],
    cache: PathLike | None,
    layout: dict[str, Any],
) -> tuple[Loaded, list[Group]]:
    """The `layout` is that of a `data` file, or with no data the texts'. They share an encoding."""
    if data is None:
        if not text:
            raise CosaError("Give photos with captions as --data, or captions alone as --text.")
        if stray := [name for name in _OF_PHOTOS if layout.get(name)]:
            raise CosaError(f"--{stray[0].replace('_', '-')} needs --data.")
        loaded = Loaded(Dataset(()), [], [], [])
        options = {name: x for name, x in layout.items() if name not in _OF_PHOTOS}
    elif isinstance(data, Dataset):
        if layout:
            names = ", ".join(layout)
            raise CosaError(f"{names} say how to read a file, and `data` is read already.")
        loaded, options = Loaded(data, [], [], []), {}
    else:
        loaded = load(data, cache=cache, **layout)
        options = {"encoding": layout.get("encoding", "utf-8")}
    return loaded, read_sentences(text, loaded.data, cache, **options)

"""A system's scores on COCO's photos, by what their references mostly speak of."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.object_files import read_object_words
from cosa_keras.annotations.result_files import read_results
from cosa_keras.errors import CosaError
from cosa_keras.metrics.faults import inventions, with_findings
from cosa_keras.metrics.ngrams import Tokens
from cosa_keras.metrics.objects import ObjectWords
from cosa_keras.metrics.scores import Scored

_PEOPLE, _NONE = "People", "None of COCO's objects"
# Each kind begins at this one of COCO's 80 objects, in their order.
_FIRSTS = {
    "person": _PEOPLE,
    "bicycle": "Vehicles and streets",
    "bird": "Animals",
    "backpack": _PEOPLE,
    "frisbee": "Sports",
    "bottle": "Food and tableware",
    "chair": "Rooms and household things",
}


def by_kind(files: Sequence[Path], data: Dataset, object_file: Path) -> str:
    """A Markdown table of these result files' photos together."""
    said = {photo: caption for file in files for photo, caption in read_results(file).items()}
    photos = [x for x in data if str(x.id) in said]
    if len(photos) != len(said):
        raise CosaError("The results caption photos that the data does not have.")
    scored = Scored([said[str(x.id)] for x in photos], [x.captions for x in photos])
    objects = read_object_words(object_file)
    kind, of_object = _NONE, {}
    for name in objects.names:
        of_object[name] = kind = _FIRSTS.get(name, kind)
    groups: dict[str, list[tuple[float, float]]] = {}
    each = with_findings(scored.each(), [inventions(scored, objects, None)])
    for theirs, photo in zip(scored.theirs, each, strict=True):
        figures = photo["CIDEr-D"], 100 * bool(photo["invented"])
        groups.setdefault(_kind(theirs, objects, of_object), []).append(figures)
    rows = [
        [name, len(x), *(f"{mean:.0f}" for mean in np.mean(x, axis=0))]
        for name, x in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]
    headers = ["Kind", "Photos", "CIDEr-D", "Invent, by references alone, %"]
    return tabulate(rows, headers, "github", disable_numparse=True)


def _kind(references: Sequence[Tokens], objects: ObjectWords, kinds: Mapping[str, str]) -> str:
    """That which most references name. People count only where no other has two."""
    named = (dict.fromkeys(kinds[name] for _, name in objects.named_in(x)) for x in references)
    counts = Counter(kind for own in named for kind in own)
    likely = [kind for kind, count in counts.most_common() if count >= 2]
    return min(likely, key=lambda kind: kind == _PEOPLE, default=_NONE)

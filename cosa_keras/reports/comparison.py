"""A page of systems' captions side by side, under each photo."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.metrics.scores import NAMES, Scored
from cosa_keras.outputs import Output
from cosa_keras.progress import progress_bar
from cosa_keras.reports.maps import thumbnail
from cosa_keras.reports.pages import write_page

MOST_PHOTOS = 500
MOST_CHARACTERS, MOST_REFERENCES = 400, 5
_THUMBNAIL_SIDE = 320

log = logging.getLogger(__name__)


class Compared(NamedTuple):
    """A photo with each system's caption. `path` is None if its file is not known."""

    name: str
    path: Path | None
    captions: Sequence[str]
    references: Sequence[str]


def write_comparison(
    out: Output, photos: Sequence[Compared], systems: Sequence[Scored], found: Mapping[str, Any]
) -> None:
    """`found` is what `metrics.comparison.compare` says of the `systems`.

    The photos on which their CIDEr-D is furthest apart come first, and last those on which they
    all say the same.
    """
    ciders = list(zip(*([x["CIDEr-D"] for x in own.each()] for own in systems), strict=True))
    tokens = list(zip(*(own.ours for own in systems), strict=True))
    same = [all(x == said[0] for x in said) for said in tokens]
    order = sorted(range(len(photos)), key=lambda n: (same[n], min(ciders[n]) - max(ciders[n])))
    shown, missing = order[:MOST_PHOTOS], []

    def cards() -> Iterator[dict[str, Any]]:
        with progress_bar("Writing the page", len(shown), "photo") as bar:
            for n in shown:
                name, path, captions, references = photos[n]
                if (picture := thumbnail(path, _THUMBNAIL_SIDE) if path else None) is None:
                    missing.append(name)
                shared = set.intersection(*map(set, tokens[n]))
                marked = (_marked(_cut(caption), shared) for caption in captions)
                yield {
                    "name": _cut(name),
                    "picture": picture,
                    "captions": list(zip(marked, ciders[n], strict=True)),
                    "best": max(ciders[n]) if min(ciders[n]) < max(ciders[n]) else None,
                    "references": list(map(_cut, references[:MOST_REFERENCES])),
                }
                bar.update()

    write_page(
        out,
        "comparison.html",
        found=found,
        metrics=NAMES,
        cards=cards(),
        shown=len(shown),
        total=len(photos),
        same=sum(same),
    )
    if missing:
        log.warning(
            "The page lacks %d of its photos, such as %s. If they are elsewhere, give --images.",
            *(len(missing), missing[0]),
        )


def _cut(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"


def _marked(caption: str, shared: set[str]) -> list[tuple[str, bool]]:
    """Each word, and whether another system's caption lacks it."""
    return [(word, not shared.issuperset(ptb_tokens(word))) for word in caption.split()]

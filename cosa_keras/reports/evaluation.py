"""A page of a split's scores, and of each photo with its caption."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosa_keras.annotations.dataset import Example
from cosa_keras.metrics.faults import Finding, with_findings
from cosa_keras.metrics.scores import NAMES, Scored
from cosa_keras.metrics.significance import Resampling
from cosa_keras.outputs import Output
from cosa_keras.progress import progress_bar
from cosa_keras.reports.maps import thumbnail
from cosa_keras.reports.pages import write_page

MOST_PHOTOS = 2000
_THUMBNAIL_SIDE = 200


def write_report(
    out: Output,
    title: str,
    captioned: Sequence[tuple[Example, str]],
    scored: Scored,
    scores: Mapping[str, float],
    findings: Sequence[Finding],
) -> None:
    """`scores` may hold more than `scored` gives; those get no interval."""
    resampling = Resampling()
    intervals = resampling.interval(resampling.bootstrap(scored.statistics)).tolist()
    each = with_findings(scored.each(), findings)
    rows = sorted(zip(each, captioned, strict=True), key=lambda row: row[0]["CIDEr-D"])
    if len(rows) > MOST_PHOTOS:
        rows = rows[: MOST_PHOTOS // 2] + rows[-MOST_PHOTOS // 2 :]

    def photos() -> Iterator[dict[str, Any]]:
        with progress_bar("Writing the report", len(rows), "photo") as bar:
            for own, (example, caption) in rows:
                picture = thumbnail(example.path, _THUMBNAIL_SIDE)
                yield {"example": example, "caption": caption, "scores": own, "picture": picture}
                bar.update()

    write_page(
        out,
        "evaluation.html",
        title=title,
        scores=scores,
        findings=findings,
        intervals=dict(zip(NAMES, intervals, strict=True)),
        resampling=resampling,
        signature=scored.signature,
        photos=photos(),
        shown=len(rows),
        total=len(captioned),
    )

"""What no score of n-grams shows: repeated words and invented objects."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from cosa_keras.errors import CosaError
from cosa_keras.metrics.ngrams import Tokens
from cosa_keras.metrics.objects import ObjectWords
from cosa_keras.metrics.ptb import ptb_tokens
from cosa_keras.metrics.repeats import repeated, repeating
from cosa_keras.metrics.scores import Scored

Labels = Sequence[Collection[str] | None]  # Each photo's objects; None if they are not known.


class Finding(NamedTuple):
    """A figure to show beside the scores.

    Attributes:
        name, value, remark: Its line for people.
        figures: Its entries for programs.
        each: Its entries for each photo.
    """

    name: str
    value: float
    remark: str
    figures: dict[str, Any]
    each: list[dict[str, Any]]


def with_findings(rows: list[dict[str, Any]], findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """Each photo's row with what was found of it."""
    for finding in findings:
        rows = [row | more for row, more in zip(rows, finding.each, strict=True)]
    return rows


def repeat_share(captions: Sequence[str]) -> float:
    """The percentage of captions that hold a word twice, articles and the like aside."""
    if isinstance(captions, str) or not captions:
        raise CosaError("`captions` must be a list of one or more captions.")
    return repeating(map(ptb_tokens, captions))


def invented_share(
    captions: Sequence[str],
    references: Sequence[Sequence[str]],
    objects: ObjectWords,
    labels: Labels | None = None,
) -> float:
    """CHAIRs: the percentage of captions that name an object which their photo lacks.

    A photo has the objects that its references name, and its `labels`. If labels are given, only
    the photos that have them are judged.
    """
    theirs = [list(map(ptb_tokens, photo)) for photo in references]
    return _share(_invented(list(map(ptb_tokens, captions)), theirs, objects, labels))


def repeats(scored: Scored) -> Finding:
    ours, theirs = repeating(scored.ours), repeating(chain.from_iterable(scored.theirs))
    return Finding(
        *("repeats", ours, f"% of captions that repeat a word; of references, {theirs:.1f}"),
        figures={"repeats": ours, "repeats_in_references": theirs},
        each=[{"repeated": repeated(caption)} for caption in scored.ours],
    )


def inventions(scored: Scored, objects: ObjectWords, labels: Labels | None) -> Finding:
    each = _invented(scored.ours, scored.theirs, objects, labels)
    share, judged = _share(each), len(each) - each.count(None)
    photos = f"all {judged}" if judged == len(each) else f"{judged} of the {len(each)}"
    judges = "references alone" if labels is None else "references and labels"
    return Finding(
        *("CHAIRs", share, f"% that invent an object, by {judges}, on {photos} photos"),
        figures={"CHAIRs": share, "CHAIRs_images": judged, "CHAIRs_labels": labels is not None},
        each=[{"invented": words} for words in each],
    )


def _invented(
    captions: Sequence[Tokens],
    references: Sequence[Sequence[Tokens]],
    objects: ObjectWords,
    labels: Labels | None,
) -> list[list[str] | None]:
    known: Labels = [()] * len(captions) if labels is None else labels
    if not len(captions) == len(references) == len(known):
        raise CosaError("`captions`, `references` and any `labels` need one entry for each photo.")
    return [
        None if own is None else objects.invented(ours, theirs, own)
        for ours, theirs, own in zip(captions, references, known, strict=True)
    ]


def _share(each: Sequence[list[str] | None]) -> float:
    if not (judged := [bool(words) for words in each if words is not None]):
        raise CosaError("There is no photo to judge: none that is scored has labels.")
    return 100 * sum(judged) / len(judged)

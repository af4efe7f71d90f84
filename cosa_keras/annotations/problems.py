"""What is wrong with a data set, each with its place."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal[
    "annotations",
    "bad_row",
    "mended_row",
    "unread",
    "marks",
    "flagged",
    "same_caption",
    "empty_caption",
    "no_caption",
    "not_a_photo",
    "unlisted",
    "missing_photo",
    "broken_photo",
    "missing_features",
    "duplicate_photo",
    "leak",
    "unused_photo",
    "debris",
    "too_little",
]


class Problem(NamedTuple):
    """`where` is a file, and a line or entry if there is one. A `fatal` problem stops training."""

    kind: Kind
    where: str
    message: str
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


def summarised(problems: Iterable[Problem]) -> list[str]:
    """A line for each kind: its first problem, and how many more there are."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    return [
        f"{first} ({len(rest)} more: see `cosa check`)." if rest else f"{first}."
        for first, *rest in kinds.values()
    ]

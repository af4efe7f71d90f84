"""A data set in figures."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cosa_keras.annotations.dataset import SPLITS, Dataset
from cosa_keras.text.tokenizer import default_words


class Counting(NamedTuple):
    """How the `recipe` of that name turns captions into words."""

    recipe: str
    min_count: int
    max_length: int


def describe(data: Dataset, ways: Sequence[Counting]) -> dict[str, Any]:
    """Counts for each split, caption lengths, and what the training vocabulary covers.

    `recipes` has each way of counting, and the rest goes by the first.
    """
    words: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
    lengths = []
    for split in SPLITS:
        for caption in map(default_words, data.split(split).captions):
            words[split].update(caption)
            lengths.append(len(caption))
    spread = np.percentile(lengths or [0], [0, 50, 95, 100], method="lower").tolist()
    recipes = [_counted(way, words, lengths) for way in ways]
    first = recipes[0]
    return {
        "photos": len(data),
        "captions": len(lengths),
        "splits": {
            split: {
                "photos": len(data.split(split)),
                "captions": len(data.split(split).captions),
                "coverage": first["coverage"][split],
            }
            for split in SPLITS
        },
        "lengths": {
            **dict(zip(("min", "median", "p95", "max"), spread, strict=True)),
            **{key: first[key] for key in ("max_length", "cut")},
        },
        "vocabulary": {
            "distinct": len(words["train"]),
            **{key: first[key] for key in ("words", "min_count")},
        },
        "recipes": recipes,
    }


def _counted(way: Counting, words: dict[str, Counter[str]], lengths: list[int]) -> dict[str, Any]:
    known = {word for word, count in words["train"].items() if count >= way.min_count}
    return way._asdict() | {
        "words": len(known),
        "cut": sum(length >= way.max_length for length in lengths),
        "coverage": {
            split: sum(counts[word] for word in known) / counts.total() if counts else None
            for split, counts in words.items()
        },
    }

"""A data set in figures."""

from collections import Counter
from typing import Any

import numpy as np

from cosa_keras.data.dataset import SPLITS, Dataset
from cosa_keras.text.tokenizer import default_words


def describe(data: Dataset, min_count: int, max_length: int) -> dict[str, Any]:
    """Counts for each split, caption lengths, and what the training vocabulary covers."""
    words: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
    lengths = []
    for split in SPLITS:
        for caption in map(default_words, data.split(split).captions):
            words[split].update(caption)
            lengths.append(len(caption))
    known = {word for word, count in words["train"].items() if count >= min_count}
    spread = np.percentile(lengths or [0], [0, 50, 95, 100], method="lower").tolist()
    return {
        "photos": len(data),
        "captions": len(lengths),
        "splits": {
            split: {
                "photos": len(data.split(split)),
                "captions": len(data.split(split).captions),
                "coverage": sum(counts[w] for w in known) / counts.total() if counts else None,
            }
            for split, counts in words.items()
        },
        "lengths": {
            **dict(zip(("min", "median", "p95", "max"), spread, strict=True)),
            "max_length": max_length,
            "cut": sum(length >= max_length for length in lengths),
        },
        "vocabulary": {
            "words": len(known),
            "distinct": len(words["train"]),
            "min_count": min_count,
        },
    }

"""How much of its starting model a fine-tuned one keeps."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from cosa_keras.text.vocabulary import Vocabulary

_LEAST, _MOST = 0.02, 0.6


def share_to_keep(groups: Sequence[Sequence[str]], known: Vocabulary) -> float:
    """The share of word pairs that one photo alone has, and whose words the model knows.

    That is Good and Turing's estimate of how often a new photo's caption will need a pair which
    these captions lack, and which the starting model may have. `groups` are each photo's captions.
    """
    sentences = known.tokenizer.each([caption for group in groups for caption in group])
    photos: Counter[tuple[str, str]] = Counter()
    for group in groups:
        own = islice(sentences, len(group))
        photos.update({pair for words in own for pair in pairwise(["", *words, ""])})
    words = {"", *known.words}
    lone = sum(count == 1 and words.issuperset(pair) for pair, count in photos.items())
    return min(max(lone / max(photos.total(), 1), _LEAST), _MOST)


def epochs_to_average(share: float, epochs: int) -> float:
    """A moving average that begins at the starting model has that `share` of it after `epochs`."""
    return round(max(epochs, 1) / -math.log(share), 2)

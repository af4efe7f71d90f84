"""Words that a caption says twice."""

from collections import Counter
from collections.abc import Iterable

from cosa_keras.metrics.ngrams import Tokens
from cosa_keras.text.small_words import SMALL_WORDS


def repeated(caption: Tokens) -> list[str]:
    """The words that it holds more than once, but for small words, brackets and signs."""
    if len(set(words := [x for x in caption if x not in SMALL_WORDS])) == len(words):
        return []
    return [word for word, times in Counter(words).items() if times > 1 and word[0].isalnum()]


def repeating(captions: Iterable[Tokens]) -> float:
    """The percentage of them that repeat a word."""
    repeats = [bool(repeated(caption)) for caption in captions]
    return 100 * sum(repeats) / len(repeats)

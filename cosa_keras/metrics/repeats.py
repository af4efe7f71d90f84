"""Words that a caption says twice."""

from collections import Counter
from collections.abc import Iterable

from cosa_keras.metrics.ngrams import Tokens
from cosa_keras.text.endings import BAD_ENDINGS

_PRONOUNS = (
    "he her hers him his i it its me my our she their them they we what which who whose you your"
)
_POINTERS = "another each next no not other out so some there these this those very"
_AUXILIARIES = "am are be been being can did do does had has have is was were will 's 're n't"
# English words that hold a sentence together, and that any writer uses twice.
SMALL_WORDS = BAD_ENDINGS.union(f"{_PRONOUNS} {_POINTERS} {_AUXILIARIES}".split())


def repeated(caption: Tokens) -> list[str]:
    """The words that it holds more than once, but for small words, brackets and signs."""
    if len(set(words := [x for x in caption if x not in SMALL_WORDS])) == len(words):
        return []
    return [word for word, times in Counter(words).items() if times > 1 and word[0].isalnum()]


def repeating(captions: Iterable[Tokens]) -> float:
    """The percentage of them that repeat a word."""
    repeats = [bool(repeated(caption)) for caption in captions]
    return 100 * sum(repeats) / len(repeats)

"""The words that hold a sentence together, and say little of a photo."""

from collections.abc import Sequence

_COMMONEST, _ENGLISH_AMONG_THEM = 15, 5

_ARTICLES = "a an the"
_CONJUNCTIONS = "and as because but if nor or than that when where whereas while whilst"
_PREPOSITIONS = (
    "about above across against along amid among around at atop behind below beneath beside "
    "between by down during for from in into near of off on onto over through to toward towards "
    "under underneath up upon with within without"
)
# English words on which a caption should not end.
BAD_ENDINGS = frozenset(f"{_ARTICLES} {_CONJUNCTIONS} {_PREPOSITIONS}".split())
_PRONOUNS = (
    "he her hers him his i it its me my our she their them they we what which who whose you your"
)
_POINTERS = "another each next no not other out so some there these this those very"
_AUXILIARIES = "am are be been being can did do does had has have is was were will 's 're n't"
# English words that any writer uses twice.
SMALL_WORDS = BAD_ENDINGS.union(f"{_PRONOUNS} {_POINTERS} {_AUXILIARIES}".split())


def small_among(words: Sequence[str]) -> list[str]:
    """Of a vocabulary, commonest first. Unless it is English, its commonest stand for them."""
    commonest = list(words[:_COMMONEST])
    is_english = len(SMALL_WORDS.intersection(commonest)) >= _ENGLISH_AMONG_THEM
    return [word for word in words if word in SMALL_WORDS] if is_english else commonest

"""English words on which a caption should not end."""

_ARTICLES = "a an the"
_CONJUNCTIONS = "and as because but if nor or than that when where whereas while whilst"
_PREPOSITIONS = (
    "about above across against along amid among around at atop behind below beneath beside "
    "between by down during for from in into near of off on onto over through to toward towards "
    "under underneath up upon with within without"
)
BAD_ENDINGS = frozenset(f"{_ARTICLES} {_CONJUNCTIONS} {_PREPOSITIONS}".split())

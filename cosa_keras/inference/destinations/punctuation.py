"""A caption as a sentence: with a capital, and the full stop of its script."""

import regex

# The stop of each script that has its own. Thai ends a sentence with none.
_STOPS = {
    regex.compile(letters): stop
    for letters, stop in (
        (r"[\p{Han}\p{Hiragana}\p{Katakana}]", "\u3002"),
        (r"[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}]", "\u0964"),
        (r"\p{Armenian}", "\u0589"),
        (r"\p{Ethiopic}", "\u1362"),
        (r"\p{Myanmar}", "\u104b"),
        (r"\p{Khmer}", "\u17d4"),
        (r"\p{Tibetan}", "\u0f0d"),
        (r"\p{Thai}", ""),
    )
}
_URDU, _URDU_STOP = regex.compile("[\u0679\u0688\u0691\u06ba\u06c1\u06d2]"), "\u06d4"
_FIRST_LETTER = regex.compile(r"^([\p{P}\s]*)(\p{Ll})")
_DETACHED = regex.compile(r" (?='s\b)")  # Some data sets have it as a word of its own.
_ENDED = regex.compile(r"[\p{Sentence_Terminal}\u0f0d\u17d4\u2026][\p{Pe}\p{Pf}\"']*$")


def as_sentence(caption: str, finished: bool = True) -> str:
    """One that was cut off ends in an ellipsis, since a stop would pass it off as whole."""
    # Title case, not upper: Georgian has capitals, but starts no sentence with one.
    text: str = _FIRST_LETTER.sub(lambda found: found[1] + found[2].title(), caption)
    text = _DETACHED.sub("", text)
    if not text or _ENDED.search(text):
        return text
    return text + (_stop(text) if finished else "\u2026")


def _stop(text: str) -> str:
    """That of the script which most of the letters are in."""
    if _URDU.search(text):
        return _URDU_STOP
    letters = "".join(filter(str.isalpha, text))
    stops = (x for script, x in _STOPS.items() if 2 * len(script.findall(letters)) > len(letters))
    return next(stops, ".")

"""Penn Treebank tokens, as the official scorer makes them: lower case, no punctuation."""

import re
import string
import unicodedata

import regex

from cosa_keras.text.scripts import UNSPACED_WORD, lowered

_SPELLINGS = str.maketrans(
    {
        "(": " -lrb- ",
        ")": " -rrb- ",
        "[": " -lsb- ",
        "]": " -rsb- ",
        "{": " -lcb- ",
        "}": " -rcb- ",
        "\u2019": "'",
        "\u2018": "`",
        "\u201c": '"',
        "\u201d": '"',
        "\u2013": " ",
        "\u2014": " ",
        "\u2026": " ",
    }
)
_TWO_WORDS = frozenset(("cannot", "gonna", "wanna", "gotta", "lemme", "gimme"))
_SPLIT_WORDS = re.compile(rf"\b(?=(?:{'|'.join(sorted(_TWO_WORDS))})\b)(...)")
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|st|mt|ft|jr|sr|ave|blvd|rd|etc|vs|inc|co|corp|ltd|bros|prof|sgt|capt|dept"
)
_PLAIN = re.compile(r"[A-Za-z, ]*+\.?\s*")
_KEEPS_ITS_STOP = frozenset([*_ABBREVIATIONS.split("|"), *string.ascii_lowercase])
_TOKEN = regex.compile(
    rf"""
      -[lr][rsc]b-
    | (?:[a-z]\.){{2,}} | [a-z](?:\.[a-z])+\b           # u.s.
    | (?:{_ABBREVIATIONS})\.(?![a-z]) | [a-z]\.(?=\s)   # st. and initials
    | \w+?(?=n't\b) | n't\b                             # ca n't
    | '(?:s|m|d|re|ve|ll|em|[2-9]0s)\b | 'n'(?!\w) | 'n\b
    | [dlo]'\w{{2,}}(?:-\w+)*                           # o'clock
    | \d*(?:[.,:]\d+)+(?:-\w+)*                         # 3.5, 1,000, 10:30
    | [a-z]\w*(?:[.!?][a-z]\w*)+                        # example.com
    | \w+(?:[-/]\w+)*                                   # t-shirt, and/or
    | [\#@][a-z]\w*
    | [!?]{{2,}}
    | [\p{{Sm}}\p{{Sc}}%&\#@*/\\^°]
    """,
    regex.VERBOSE,
)
_JOINED_CAPITALS = re.compile(r"(?<=[A-Z])&(?=[A-Z])")  # AT&T
_UNSPACED_WORD = regex.compile(UNSPACED_WORD)
_JOINER = "_and_"


def ptb_tokens(caption: str) -> list[str]:
    if _PLAIN.fullmatch(caption):  # Most captions, which need only be split.
        words = caption.lower().replace(",", " ").replace(".", "").split()
        if _TWO_WORDS.isdisjoint(words) and _KEEPS_ITS_STOP.isdisjoint(words[-1:]):
            return words
    text = _JOINED_CAPITALS.sub(
        _JOINER, unicodedata.normalize("NFC", caption).replace("&amp;", "&")
    )
    if not text.isascii():
        text = _UNSPACED_WORD.sub(r" \g<0> ", text)
    text = _SPLIT_WORDS.sub(r"\1 ", lowered(text).translate(_SPELLINGS))
    return [token.replace(_JOINER, "&") for token in _TOKEN.findall(text)]

"""Splitting captions into words, with tensorflow-text."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from cosa_keras.text.scripts import TWICE_DOTTED_I, UNSPACED, UNSPACED_WORD, lowered

_LETTERS = rf"(?:[^\P{{L}}{UNSPACED}]|[^\P{{N}}{UNSPACED}]|\p{{M}})+"
# Words keep their inner punctuation (t-shirt, man's, 3.5); a detached 's is a word too.
_WORD = "|".join(
    (
        UNSPACED_WORD,
        r"'s\b",
        r"\p{Nd}+(?:[.,:]\p{Nd}+)+",
        f"{_LETTERS}(?:[-'/\u200c\u200d]{_LETTERS})*",
    )
)
_CAPTIONS_AT_ONCE = 4096


@dataclass(frozen=True)
class Tokenizer:
    """The words of a caption are the matches of `pattern`; everything else is dropped.

    A model stores these settings, so a later change of the defaults leaves it as it was.
    With `plain_i`, the lower case of Turkish İ is i. Unicode's is i and a second dot.
    """

    pattern: str = _WORD
    lowercase: bool = True
    plain_i: bool = True

    def __call__(self, captions: Sequence[str]) -> list[list[str]]:
        return list(self.each(captions))

    def each(self, captions: Sequence[str]) -> Iterator[list[str]]:
        """Each caption's words in turn. All of COCO's at once would take gigabytes."""
        for start in range(0, len(captions), _CAPTIONS_AT_ONCE):
            yield from self._split(captions[start : start + _CAPTIONS_AT_ONCE])

    def words(self, caption: str) -> list[str]:
        """One caption's words, without loading TensorFlow."""
        text = unicodedata.normalize("NFC", caption).replace("\u2019", "'")
        if self.lowercase:
            text = lowered(text) if self.plain_i else text.lower()
        return [match[0] for match in _compiled(self.pattern).finditer(text)]

    def _split(self, captions: Sequence[str]) -> list[list[str]]:
        # Imported here, so that a model and its vocabulary load without TensorFlow.
        import tensorflow as tf
        import tensorflow_text

        # Not `case_fold_utf8`, which respells words: Straße would become strasse.
        text = tensorflow_text.normalize_utf8([c.encode(errors="replace") for c in captions], "NFC")
        text = tf.strings.regex_replace(text, "\u2019", "'")
        if self.lowercase:
            text = tf.strings.lower(text, encoding="utf-8")
            if self.plain_i:
                text = tf.strings.regex_replace(text, TWICE_DOTTED_I, "i")
        words = tensorflow_text.regex_split(text, rf"{self.pattern}|[\s\S]", self.pattern)
        return [[word.decode() for word in caption] for caption in words.to_list()]


def default_words(caption: str) -> list[str]:
    """The words that `Tokenizer()` finds, without loading TensorFlow."""
    return Tokenizer().words(caption)


@cache
def _compiled(pattern: str) -> Any:
    import regex  # Here, since a model on JAX needs Keras alone.

    return regex.compile(pattern)

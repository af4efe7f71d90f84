"""Objects that a caption names and its photo lacks: CHAIR (Rohrbach et al. 2018)."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from cosa_keras.errors import CosaError
from cosa_keras.metrics.ngrams import Tokens
from cosa_keras.metrics.ptb import ptb_tokens

_ANIMALS = "animal bear bird cat cow cub dog elephant giraffe horse sheep zebra"
# CHAIR's exceptions. A word before one of these says what kind it is, and names nobody.
_KINDS = {"baby": _ANIMALS, "adult": _ANIMALS, "passenger": "jet train"}
_NO_OBJECTS = ("home plate", "train track")
_PARTS = {"seat": "toilet"}  # Wherever a caption has a toilet, a seat is that toilet's.
_PLURAL_ENDINGS = (
    *(("", "s"), ("(?<=[osxz])|(?<=[cs]h)", "es"), ("(?<=[^s]s)", "ses")),
    *(("(?<=[^aeiou])y", "ies"), ("fe?", "ves"), ("man", "men"), ("person", "people")),
    *(("child", "children"), ("mouse", "mice"), ("goose", "geese"), (r"\box", "oxen")),
    *(("foot", "feet"), ("tooth", "teeth")),
)


class ObjectWords:
    """The objects that are looked for, each with its words.

    A word may be several, as "hot dog" is, and stands for its plural too.

    Args:
        words: For each object's name, its other words.
    """

    def __init__(self, words: Mapping[str, Iterable[str]]) -> None:
        self.names = tuple(words)
        listed: dict[str, str] = {}
        for name, others in words.items():
            for word in filter(None, map(spelling, (name, *others))):
                if listed.setdefault(word, name) != name:
                    raise CosaError(
                        f"'{word}' is a word of both '{listed[word]}' and '{name}'. "
                        "Keep it for one of them."
                    )
        exceptions = dict.fromkeys(_NO_OBJECTS, "") | {
            f"{kind} {noun}": listed.get(noun, "")
            for kind, nouns in _KINDS.items()
            for noun in nouns.split()
        }
        singular = exceptions | listed
        # Plurals are made of the list and never undone in captions, where "skies" are no skis.
        self._objects = {x: name for word, name in singular.items() for x in _plurals(word)}
        self._objects |= singular
        self._openings = {
            word[: space.start()] for word in self._objects for space in re.finditer(" ", word)
        }

    def object_of(self, word: str) -> str | None:
        return self._objects.get(spelling(word)) or None

    def named_in(self, caption: Tokens) -> list[tuple[str, str]]:
        """Each (word, object), in order. The longest word counts: a teddy bear is no bear."""
        tokens = [token.replace("-", " ") for token in caption]
        parts = {
            word
            for part, whole in _PARTS.items()
            if whole in tokens or f"{whole}s" in tokens
            for word in (part, f"{part}s")
        }
        found = ((word, self._objects[word]) for word in self._words_in(tokens))
        return [(word, name) for word, name in found if name and word not in parts]

    def invented(
        self, caption: Tokens, references: Iterable[Tokens], labels: Collection[str] = ()
    ) -> list[str]:
        """The caption's words for objects that neither the references nor the `labels` name."""
        if not (named := self.named_in(caption)):
            return []
        there = {name for _, name in chain.from_iterable(map(self.named_in, references))}
        there.update(filter(None, map(self.object_of, labels)))
        return list(dict.fromkeys(word for word, name in named if name not in there))

    def _words_in(self, tokens: Tokens) -> Iterator[str]:
        start = 0
        while start < len(tokens):
            longest, end = None, start + 1
            for stop in range(end, len(tokens) + 1):
                if (words := " ".join(tokens[start:stop])) in self._objects:
                    longest, end = words, stop
                if words not in self._openings:
                    break
            if longest:
                yield longest
            start = end


def spelling(word: str) -> str:
    """One for `Hot-dog`, `hot_dog` and `hot dog`."""
    return " ".join(ptb_tokens(word.replace("_", " "))).replace("-", " ")


def _plurals(word: str) -> set[str]:
    """Every form that English might give it. Those that it doesn't are in no caption."""
    return {re.sub(f"(?:{old})$", new, word, count=1) for old, new in _PLURAL_ENDINGS}

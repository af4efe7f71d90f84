"""From what a user asks of a caption, in text, to the `Rules` of a search. It needs no Keras."""

import difflib
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self, TypedDict

from cosa_keras import limits
from cosa_keras.arguments import check_count
from cosa_keras.decoding.options import Decoding
from cosa_keras.decoding.rules import NO_RULES, Phrase, Rules, rules_for
from cosa_keras.errors import CosaError, first_few
from cosa_keras.text.vocabulary import PAD, Vocabulary

MAX_INCLUDED = 5  # Each doubles the number of beams.
MAX_EXCLUDED_WORDS = 200
MAX_PHRASE_WORDS = 8
_BEAM_FOR_LENGTH = 20

Words = tuple[str, ...]

log = logging.getLogger(__name__)


class Wishes(TypedDict, total=False):
    """The keywords that steer a caption. `docs/steering.md` explains them."""

    prefix: str
    include: str | Iterable[str]
    exclude: str | Iterable[str]
    min_length: int


@dataclass(frozen=True, eq=False)
class Steering:
    """Wishes in one model's ids, which some caption meets."""

    prefix: Phrase = ()
    include: tuple[Phrase, ...] = ()
    rules: Rules = NO_RULES

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        max_length: int,
        /,
        prefix: str = "",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        min_length: int = 1,
    ) -> Self:
        check_count("min_length", min_length)
        start = _words(vocabulary, "prefix", prefix) if prefix != "" else ()
        wanted = _phrases(vocabulary, "include", include)
        unwanted = _phrases(vocabulary, "exclude", exclude)
        if len(wanted) > MAX_INCLUDED:
            raise CosaError(
                f"`include` takes at most {MAX_INCLUDED} words or phrases. Received: {len(wanted)}."
            )
        if (count := sum(map(len, unwanted))) > MAX_EXCLUDED_WORDS:
            raise CosaError(
                f"`exclude` takes at most {MAX_EXCLUDED_WORDS} words in all. Received: {count}."
            )
        if not (start or wanted or unwanted or min_length > 1):
            return cls()
        _check_room(len(start), max_length)

        ids = vocabulary.ids()
        for name, phrases in (("prefix", [start]), ("include", wanted)):
            if lacking := _lacking(vocabulary, phrases):
                raise CosaError(f"`{name}` has words that the model lacks: {lacking}.")
            _check_agreement(name, phrases, unwanted)
        if lacking := _lacking(vocabulary, unwanted):
            log.warning("`exclude` has words that the model lacks, and never says: %s.", lacking)
        unwanted = [x for x in unwanted if ids.keys() >= set(x)]
        # With a word to spare, any caption under way can go on.
        if ids.keys() <= set(chain(*unwanted)):
            raise CosaError(
                "`exclude` names every word of the model, alone or in a phrase. Leave one out."
            )

        first, *rest = (tuple(ids[word] for word in x) for x in (start, *wanted, *unwanted))
        included, excluded = tuple(rest[: len(wanted)]), rest[len(wanted) :]
        rules, fewest = rules_for(first, included, excluded, min_length)
        _check_room(fewest, max_length)
        return cls(first, included, rules)

    def widened(self, decoding: Decoding) -> Decoding:
        """A narrow beam holds only the starts of short captions, and would pad them with junk."""
        if self.rules.min_length == 1:
            return decoding
        return replace(decoding, beam=max(decoding.beam, _BEAM_FOR_LENGTH // self.rules.bank_count))

    def chosen(self, ids: Sequence[int]) -> list[int]:
        """The places of a caption's tokens, but for the prefix and each included phrase, once."""
        forced = set(range(len(self.prefix)))
        for phrase in self.include:
            first = _place_of(phrase, ids)
            forced.update(() if first is None else range(first, first + len(phrase)))
        return [place for place, x in enumerate(ids) if x != PAD and place not in forced]

    def confidence(self, ids: Sequence[int], log_probs: Sequence[float]) -> float:
        """The geometric mean of the probabilities of the tokens that the model chose."""
        own = [log_probs[place] for place in self.chosen(ids)]
        return math.exp(min(0.0, sum(own) / len(own))) if own else 0.0


UNSTEERED = Steering()


def _words(vocabulary: Vocabulary, name: str, text: str) -> Words:
    if not isinstance(text, str):
        raise CosaError(f"`{name}` must be text. Received: {text!r}.")
    if len(text) > limits.CAPTION_CHARACTERS:
        raise CosaError(f"`{name}` is over {limits.CAPTION_CHARACTERS:,} characters.")
    if not (words := vocabulary.tokenizer.words(text)):
        raise CosaError(f"`{name}` must hold a word, and punctuation is none. Received: {text!r}.")
    return tuple(words)


def _phrases(vocabulary: Vocabulary, name: str, texts: str | Iterable[str]) -> list[Words]:
    phrases = []
    for text in [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts:
        phrases.append(words := _words(vocabulary, name, text))
        if len(words) > 1 and any(x in text and x not in "".join(words) for x in ",;|\n\uff0c、"):
            raise CosaError(
                f"`{name}` would read {text!r} as one phrase. Give each word by itself: "
                f"repeat --{name}, or in Python pass a list."
            )
        if len(words) > MAX_PHRASE_WORDS:
            raise CosaError(
                f"A phrase of `{name}` has at most {MAX_PHRASE_WORDS} words. "
                f"Received: {len(words)}, in {text!r}."
            )
    return list(dict.fromkeys(phrases))


def _lacking(vocabulary: Vocabulary, phrases: list[Words]) -> str:
    """The first few of their words that the model lacks, each with the nearest that it has."""

    def described(word: str) -> str:
        near = difflib.get_close_matches(word, vocabulary.words)
        return f"{word!r} (it has {', '.join(map(repr, near))})" if near else repr(word)

    words = [x for x in dict.fromkeys(chain(*phrases)) if x not in vocabulary.ids()]
    return first_few([*map(described, words[:5]), *words[5:]])


def _check_agreement(name: str, phrases: list[Words], unwanted: list[Words]) -> None:
    for phrase in phrases:
        for banned in unwanted:
            if _place_of(banned, phrase) is not None:
                raise CosaError(
                    f"`{name}` asks for {' '.join(phrase)!r}, and `exclude` forbids "
                    f"{' '.join(banned)!r}. Drop one of them."
                )


def _check_room(words: int, max_length: int) -> None:
    if words >= max_length:
        raise CosaError(
            f"Such a caption has {words} words or more, and its end, so it needs a `max_length` "
            f"of {words + 1} or more. Received: max_length={max_length}."
        )


def _place_of(part: tuple[object, ...], whole: Sequence[object]) -> int | None:
    return next((n for n in range(len(whole)) if tuple(whole[n : n + len(part)]) == part), None)

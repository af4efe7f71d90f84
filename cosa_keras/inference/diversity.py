"""Captions of one photo that really differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosa_keras.arguments import check_count
from cosa_keras.decoding.options import LEAST_LOG_PROB
from cosa_keras.decoding.rules import Rules
from cosa_keras.decoding.steering import Steering
from cosa_keras.inference.methods import Searching
from cosa_keras.inference.runtime import Runtime
from cosa_keras.litert.program import Arrays
from cosa_keras.text.vocabulary import FIRST_WORD, Vocabulary

MAX_DIVERSE = 20
_PRICES = (1, 2, 4, 8, 16, 64)  # Nats for a word, for each earlier caption that has it.
_FEWEST_NEW = 2
_COMMON_SHARE = 0.25  # At the whole price, captions would differ by dropping their articles.


@dataclass(frozen=True)
class Diversifying:
    """The best caption, and then a search for each further one, in which used words cost.

    The price rises until a caption comes that differs enough from each of the earlier ones.
    If none does, the photo has fewer than `count`.
    """

    search: Searching
    count: int
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        check_count("count", self.count, most=MAX_DIVERSE)

    @property
    def steering(self) -> Steering:
        return self.search.steering

    @property
    def rows(self) -> int:
        return self.search.rows

    def __call__(
        self, runtime: Runtime, names: Sequence[str], features: np.ndarray, mask: np.ndarray
    ) -> Arrays:
        decoding, rules = self.search.decoding, self.steering.rules
        found = runtime.search(features, mask, decoding, beam := decoding.beam, rules)
        best = {name: x[::beam] for name, x in found.items()}
        kept = {k: np.repeat(x[:, None], self.count, axis=1) for k, x in best.items()}
        kept["log_prob"][:, 1:] = -np.inf
        said = [[self._own_words(ids)] for ids in best["words"]]
        rules, misses = self._roomier(rules), np.zeros(len(names), int)
        while photos := [
            n for n, x in enumerate(said) if len(x) < self.count and misses[n] < len(_PRICES)
        ]:
            costs = np.array([_PRICES[misses[n]] * self._uses(said[n]) for n in photos], "float32")
            found = runtime.search(features[photos], mask[photos], decoding, beam, rules, costs)
            for number, photo in enumerate(photos):
                rows = number * beam + np.arange(beam)
                whole = found["finished"][rows] | ~best["finished"][photo]
                misses[photo] += 1
                for row in rows[whole & (found["log_prob"][rows] > LEAST_LOG_PROB)]:
                    words = self._own_words(found["words"][row])
                    if all(_differs(words, earlier) for earlier in said[photo]):
                        for name, x in kept.items():
                            x[photo, len(said[photo])] = found[name][row]
                        said[photo].append(words)
                        misses[photo] = 0
                        break
        return {name: x.reshape(-1, *x.shape[2:]) for name, x in kept.items()}

    def _roomier(self, rules: Rules) -> Rules:
        """Prices favour short captions, and one with no room for new words is of no use."""
        forced = sum(map(len, (self.steering.prefix, *self.steering.include)))
        least = min(forced + _FEWEST_NEW, self.search.decoding.max_length - 1)
        return rules._replace(min_length=max(rules.min_length, least))

    def _own_words(self, ids: np.ndarray) -> Counter[int]:
        own = ids[self.steering.chosen(ids.tolist())]
        return Counter(own[own >= FIRST_WORD].tolist())

    def _uses(self, captions: list[Counter[int]]) -> np.ndarray:
        uses = np.zeros(len(self.vocabulary))
        for words in captions:
            uses[list(words)] += 1
        uses[list(self.vocabulary.small_ids)] *= _COMMON_SHARE
        return uses


def _differs(words: Counter[int], earlier: Counter[int]) -> bool:
    """A third of its words or more are new, and at least two. Their order counts for nothing."""
    return (words - earlier).total() >= max(_FEWEST_NEW, words.total() / 3)

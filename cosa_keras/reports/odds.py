"""Each word's probability and runners-up, as people read them."""

from itertools import zip_longest
from typing import NamedTuple

from cosa_keras.inference.results import Explanation


class Odds(NamedTuple):
    """`shown` is the `probability` as a percentage, or says that the model lacks the word."""

    word: str
    known: bool
    probability: float
    shown: str
    runners_up: list[tuple[str, str]]


def odds_of(explanation: Explanation) -> list[Odds]:
    rows = []
    columns = explanation.words, explanation.probabilities, explanation.runners_up
    for word, chance, others in zip_longest(*columns):
        known = word not in explanation.unknown
        shown = "" if chance is None else _percent(chance) if known else "unknown word"
        runners_up = [(other or "(end)", _percent(x)) for other, x in (others or {}).items()]
        rows.append(Odds(word, known, chance or 0.0, shown, runners_up))
    return rows


def _percent(chance: float) -> str:
    return "<0.1%" if chance < 0.001 else f"{chance:.{0 if 0.1 <= chance < 0.99 else 1}%}"

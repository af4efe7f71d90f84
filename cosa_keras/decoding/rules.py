"""What a caption may say, as a finite automaton in tables (Anderson et al. 2017).

Tables are data, so one graph follows any rules. Making them needs no Keras.
"""

from collections.abc import Collection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cosa_keras.text.vocabulary import END, FIRST_WORD, PAD

Phrase = tuple[int, ...]

BEGUN, ENDED, BROKEN = range(3)  # The states that all rules have.
NO_BANK = -1
_OTHER = -1


class Rules(NamedTuple):
    """Every field is in int32, as an array or a tensor.

    Attributes:
        named: The ids that the rules tell apart, [named]. It starts with ids 0 to 3.
        moves: The state after each named id, and last after any other, [states, named + 1].
        banks: Each state's bank, [states]. Search keeps a beam for each bank, so a caption
            competes only with those that owe as much. `BROKEN` has `NO_BANK`.
        min_length: The fewest words before the end token.
        given: How many words are the prefix.
        bank_count: How many banks there are. It decides shapes.
    """

    named: Any
    moves: Any
    banks: Any
    min_length: Any
    given: Any
    bank_count: Any


class _State(NamedTuple):
    """The rest of the prefix, the phrases yet to say, and the last words if they begin a phrase."""

    prefix: Phrase
    owed: frozenset[Phrase]
    tail: Phrase


def rules_for(
    prefix: Phrase = (),
    include: Collection[Phrase] = (),
    exclude: Collection[Phrase] = (),
    min_length: int = 1,
) -> tuple[Rules, int]:
    """The rules, and the fewest words that meet them.

    Neither `prefix` nor a phrase of `include` may hold one of `exclude`.
    """
    words, banned = sorted({*chain(prefix, *include, *exclude)}), set(exclude)
    beginnings = {x[:n] for x in (*include, *exclude) for n in range(1, len(x))}

    def after(state: _State, word: int) -> _State | None:
        said = (*state.tail, word)
        endings = [said[n:] for n in range(len(said))]
        if state.prefix[:1] not in ((), (word,)) or banned.intersection(endings):
            return None
        tail = next((x for x in endings if x in beginnings), ())
        return _State(state.prefix[1:], state.owed.difference(endings), tail)

    start = _State(prefix, frozenset(include), ())
    numbers = {start: BEGUN, None: BROKEN}
    states: list[_State | None] = [start, None, None]
    moves = []
    for state in states:  # It grows, until every state that can be reached has its row.
        moves.append(row := [BROKEN] * (FIRST_WORD + len(words) + 1))
        if state is None:
            continue
        row[END] = BROKEN if state.prefix or state.owed else ENDED
        for column, word in enumerate([*words, _OTHER], FIRST_WORD):
            if (reached := after(state, word)) not in numbers:
                numbers[reached] = len(states)
                states.append(reached)
            row[column] = numbers[reached]
    moves[ENDED][PAD] = ENDED

    table = np.array(moves, "int32")
    needs = _words_needed(table)
    # A prefix leaves one caption under way, so any bank will do for it.
    debts = [
        (x.owed, need) if x and not x.prefix else (frozenset(), 0)
        for x, need in zip(states, needs.tolist(), strict=True)
    ]
    bank_of = {debt: number for number, debt in enumerate(dict.fromkeys(debts))}
    banks = np.array([bank_of[debt] for debt in debts], "int32")
    banks[BROKEN] = NO_BANK
    named = np.array([*range(FIRST_WORD), *words], "int32")
    rules = Rules(named, table, banks, min_length, len(prefix), len(bank_of))
    return rules, max(min_length, int(needs[BEGUN]))


def _words_needed(moves: np.ndarray) -> np.ndarray:
    """From each state, until a caption may end."""
    needs = np.where(moves[:, END] == ENDED, 0, len(moves))
    while ((fewer := np.minimum(needs, 1 + needs[moves].min(axis=1))) < needs).any():
        needs = fewer
    return needs


NO_RULES, _ = rules_for()  # One word or more, and then the end.

"""The settings of a search. They need no Keras."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cosa_keras.arguments import check_count, check_number

MAX_BEAM = 1024
MAX_LENGTH = 512
MAX_LENGTH_PENALTY = 5
MAX_REPEAT_PENALTY = 1000
LEAST_LOG_PROB = -1e20  # A row of a search's result that is below it holds no caption.


@dataclass(frozen=True)
class Decoding:
    """How captions are searched for.

    Attributes:
        beam: Captions kept at each step; 1 is greedy search.
        max_length: The most tokens in a caption, counting its end token.
        length_penalty: Finished captions rank by log-probability over tokens to this power.
            Above 0 it favours longer ones.
        repeat_penalty: The nats that a word costs each further time that a caption says it,
            articles and the like aside. It ranks captions, and is no part of their `log_prob`.
    """

    beam: int = 3
    max_length: int = 24
    length_penalty: float = 0.0
    repeat_penalty: float = 2.0

    def __post_init__(self) -> None:
        check_number("length_penalty", self.length_penalty, below=MAX_LENGTH_PENALTY)
        check_number("repeat_penalty", self.repeat_penalty, below=MAX_REPEAT_PENALTY)
        check_count("beam", self.beam, most=MAX_BEAM)
        check_count("max_length", self.max_length, most=MAX_LENGTH)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """A model that was stored without a repeat penalty searches without one."""
        return cls(**{"repeat_penalty": 0.0, **config})

"""Errors that name the argument, what was expected and what came."""

from numbers import Integral, Real

from cosa_keras.errors import CosaError


def check_count(name: str, value: int, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise _wrong(name, f"a whole number of at least {least}", value)
    if most is not None and value > most:
        raise _wrong(name, f"at most {most}", value)
    return int(value)


def check_number(name: str, value: float, below: float = float("inf")) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value < below:
        limit = "" if below == float("inf") else f" and below {below}"
        raise _wrong(name, f"a number of at least 0{limit}", value)
    return float(value)


def check_flag(name: str, value: bool) -> bool:
    if value not in (True, False):
        raise _wrong(name, "True or False", value)
    return bool(value)


def _wrong(name: str, expected: str, value: object) -> CosaError:
    return CosaError(f"`{name}` must be {expected}. Received: {name}={value!r}.")

"""What we tell users when their input cannot be used."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user can put right. The message names the place and the cure."""


class BadKey(ValueError):
    """Raised by a validator to blame one key below the table that it is checking."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def suggest(word: object, choices: Iterable[str]) -> str:
    """The cure for an unknown word: the nearest known one, or else all of them."""
    known = list(choices)
    if near := get_close_matches(str(word), known, n=1):
        return f"did you mean '{near[0]}'?"
    return f"choose from {', '.join(known[:30])}"


def if_percent(value: float) -> str:
    """The cure for a probability that looks like a percentage, if this one does."""
    return f"; for {value:g}% write {value / 100:g}" if 1 < value <= 100 else ""


def in_words(names: list[str]) -> str:
    """Such as `a, b and c`."""
    return ", ".join(names[:-1]) + " and " * (len(names) > 1) + names[-1]

"""What we tell users when their input cannot be used."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user can put right. The message names the place and the cure.

    Parameters
    ----------
    message
        What is wrong, where, and what to do.

    Examples
    --------
    >>> try:
    ...     abm.load("condorcet-jury", {"world.prior": 70})
    ... except abm.InputError as error:
    ...     print(error)
    condorcet-jury: world.prior: must be from 0 to 1, not 70; for 70% write 0.7
    """


class Remark(UserWarning):
    """Something that the user should know and that stops nothing, such as an idle option."""


def remark(message: str) -> None:
    """A warning in Python, and a note on standard error for a command."""
    warnings.warn(message, Remark, stacklevel=3)


class BadKey(ValueError):
    """Raised by a check to blame one key of the table that it is checking.

    Parameters
    ----------
    key
        The key at fault, within that table.
    message
        What is wrong with it, and the cure. The user sees it after the file and the whole key.

    Examples
    --------
    >>> class Pairs(abm.Interaction):
    ...     kind = "pairs"
    ...     def check(self, scenario):
    ...         if scenario.size % 2:
    ...             raise abm.BadKey("", "needs an even number of members")
    >>> abm.load("experts-and-novices", {"pairs": {}})
    Traceback (most recent call last):
    abm.config.errors.InputError: experts-and-novices: pairs: needs an even number of members
    """

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Put what a check finds wrong below this dotted key."""
    try:
        yield
    except BadKey as error:
        raise BadKey(f"{place}.{error.key}" if error.key else place, str(error)) from None
    except ValueError as error:
        raise BadKey(place, str(error)) from None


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
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def counted(count: int, noun: str) -> str:
    """Such as `1 member` or `1,000 members`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def some(names: list[str]) -> str:
    """A few names for a message."""
    shown = ", ".join(map(repr, shortened([str(name) for name in names[:8]], 60)))
    return shown + (f" and {len(names) - 8:,} more" if names[8:] else "")


def shortened(names: Sequence[str], most: int) -> list[str]:
    """Names of at most about so many characters. Those that differ still do."""
    half = (most - 1) // 2
    short = {x: x if len(x) <= most else f"{x[:half]}…{x[-half:]}" for x in names}
    alike: dict[str, list[str]] = {}
    for name, text in short.items():
        alike.setdefault(text, []).append(name)
    for text, group in alike.items():
        if len(group) == 1:
            continue
        agree = [len(set(letters)) == 1 for letters in zip(*group, strict=False)]
        start = max([*agree, False].index(False) - half, 0)
        middles = [f"…{name[start : start + 2 * half]}…" for name in group]
        if len(set(middles) - set(short.values())) < len(group):
            middles = [f"{text} ({number})" for number in range(1, len(group) + 1)]
        short |= dict(zip(group, middles, strict=True))
    return [short[name] for name in names]

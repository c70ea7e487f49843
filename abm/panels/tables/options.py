"""What the user says about a table, and what a fitted panel remembers of that."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from shlex import quote
from typing import Self, TypeAlias

from abm.config.errors import InputError, suggest
from abm.io.tables import as_label, as_text

ROLES = ("case", "member", "vote", "truth", "confidence", "count")
REPEATS = ("first", "last", "mean")
MEMBERS_IN = ("columns", "rows")

Named: TypeAlias = Mapping[str, str | int]
"""The header or the place of some roles' columns. An empty one says that there is none."""
Several: TypeAlias = object
"""One value, or a list of them."""


@dataclass(frozen=True)
class Options:
    """The options of `fit` and `decide` that concern the table, in one form."""

    columns: Mapping[str, str] = field(default_factory=dict)
    positive: tuple[str, ...] = ()
    abstain: tuple[str, ...] = ()
    repeats: str | None = None
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    members_in: str | None = None
    ignore: tuple[str, ...] = ()
    as_member: Collection[str] = ()
    sheet: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        columns: Named | None = None,
        positive: Several = None,
        abstain: Several = None,
        repeats: str | None = None,
        where: Mapping[str, Several] | None = None,
        members_in: str | None = None,
        ignore: Several = None,
        as_member: Several = None,
        sheet: Several = None,
    ) -> Self:
        """From what a user gave."""
        for name, given in (("columns", columns), ("where", where)):
            if not isinstance(given, Mapping | None):
                raise InputError(f"{name}: must be a dictionary, not {given!r:.60}")
        for role in columns or {}:
            if role not in ROLES:
                raise InputError(f"--columns: '{role}' is not a role; {suggest(role, ROLES)}")
        yes, neither = (tuple(dict.fromkeys(map(as_label, _texts(x)))) for x in (positive, abstain))
        if both := set(yes) & set(neither):
            raise InputError(f"'{min(both)}' is given by --positive and by --abstain; drop one")
        return cls(
            {role: "" if x is None else as_text(x) for role, x in (columns or {}).items()},
            yes,
            neither,
            _one_of("--repeats", repeats, REPEATS),
            {as_text(header): _texts(values) for header, values in (where or {}).items()},
            _one_of("--members-in", members_in, MEMBERS_IN),
            *map(_texts, (ignore, as_member, sheet)),
        )


def _texts(given: Several) -> tuple[str, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(as_text, given))
    return () if given is None else (as_text(given),)


def _one_of(option: str, given: object, choices: tuple[str, ...]) -> str | None:
    word = None if given is None else as_text(given).lower()
    if word not in (None, *choices):
        raise InputError(f"{option}: cannot be '{given}'; {suggest(word, choices)}")
    return word


def option(name: str, *values: str) -> str:
    """As it must be typed in a shell, once for each value."""
    return " ".join(f"--{name} {quote(value)}" for value in values)

"""The values that one key of a scenario takes in a sweep or a search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from abm.config.errors import BadKey, InputError
from abm.config.kinds import as_kind
from abm.config.settings import Settings, as_key, explain
from abm.scenario.definition import Scenario

MOST_POINTS = 1_000_000
_ENDS = {"from": "start", "to": "end"}
"""`from` cannot name a field."""


class Span(Settings):
    """{ from = 0.1, to = 0.9, steps = 9 }, with both ends included."""

    start: float = Field(ge=-1e15, le=1e15)
    end: float = Field(ge=-1e15, le=1e15)
    steps: int | None = Field(default=None, ge=1, le=MOST_POINTS)
    step: float | None = Field(default=None, gt=0)
    scale: Annotated[Literal["linear", "log"], BeforeValidator(as_kind)] = "linear"

    @classmethod
    def unpack(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        given = {as_key(key): value for key, value in table.items()}
        for key in _ENDS:
            if key not in given:
                raise BadKey(key, "is missing; write { from = 0.1, to = 0.9, steps = 9 }")
            if not isinstance(given[key], int | float) or not abs(given[key]) <= 1e15:
                raise BadKey(key, f"must be a number, not {given[key]!r:.60}")
        return {_ENDS.get(key, key): value for key, value in given.items()}

    @model_validator(mode="after")
    def _can_be_spaced(self) -> Self:
        if self.scale == "log" and min(self.start, self.end) <= 0:
            raise BadKey("scale", "is 'log', so from and to must be above 0")
        if self.step and (self.steps or self.scale == "log"):
            raise BadKey("step", "clashes with steps and with a log scale; give steps alone")
        if self.steps == 1 and self.start != self.end:
            raise BadKey("steps", "counts the values, so it is at least 2; for a gap, write step")
        return self

    def at(self, shares: np.ndarray, whole: bool = False) -> list[Any]:
        """The values so far along, rounded so that 0.3 is not written 0.30000000000000004."""
        start, end = self.start, self.end
        if self.scale == "log":
            values = start * (end / start) ** shares
        else:
            values = np.round(start + (end - start) * shares, 14 - _digits(start, end))
        return [round(value) if whole else float(f"{value:.12g}") + 0 for value in values.tolist()]

    def listed(self, whole: bool) -> list[Any] | None:
        """Its values, or None for a continuous range."""
        width = abs(self.end - self.start)
        if self.steps:
            return list(dict.fromkeys(self.at(np.linspace(0, 1, self.steps), whole)))
        if not (step := self.step or (whole and self.scale == "linear")):
            return None
        if width / step >= MOST_POINTS:
            raise BadKey("to", f"gives more than the limit of {MOST_POINTS:,} values; give steps")
        shares = np.arange(int(width / step + 1e-9) + 1) * step / (width or 1)
        return list(dict.fromkeys(self.at(shares, whole)))


def _digits(*numbers: float) -> int:
    return int(np.log10(max(*map(abs, numbers), 1e-200)))


@dataclass(frozen=True)
class Axis:
    """One dimension of a sweep. It has several keys if they move together."""

    keys: tuple[str, ...]
    rows: list[dict[str, Any]]
    """What each position sets; empty for a continuous range."""
    span: Span | None = None
    whole: bool = False

    @classmethod
    def read(cls, scenario: Scenario, key: str, given: Any) -> Self:
        """From a list of values, a range or a single value."""
        if not is_span(given):
            values = given if isinstance(given, list) else [given]
            if not values:
                raise BadKey(key, "is an empty list; give it values, or remove it")
            return cls((key,), [{key: value} for value in values])
        try:
            span = Span.model_validate(given)
            whole = takes_whole_numbers(scenario, key)
            return cls((key,), [{key: value} for value in span.listed(whole) or ()], span, whole)
        except ValidationError as error:
            raise BadKey(key, explain(error)[0]) from None
        except BadKey as error:
            raise BadKey(key, f"{error.key}: {error}") from None

    @property
    def log(self) -> bool:
        """Whether it is spaced by ratios."""
        return self.span is not None and self.span.scale == "log"

    def at(self, shares: np.ndarray) -> list[dict[str, Any]]:
        """What to set for these shares from 0 to 1. Listed values are equally likely."""
        if self.rows or self.span is None:
            places = np.minimum(shares * len(self.rows), len(self.rows) - 1).astype(int)
            return [self.rows[place] for place in places]
        return [{self.keys[0]: value} for value in self.span.at(shares, self.whole)]


def is_span(given: Any) -> bool:
    """Whether this is meant as a range, even if badly written."""
    return isinstance(given, Mapping) and any(
        as_key(key) in _ENDS and not isinstance(value, Mapping) for key, value in given.items()
    )


def takes_whole_numbers(scenario: Scenario, key: str) -> bool:
    """Found by trying a fraction, which works for a plug-in's keys too."""
    try:
        scenario.with_changes({key: 1.5})
    except InputError as error:
        return "valid integer" in str(error)
    return False


def plain(value: Any) -> Any:
    """Python callers' ranges, arrays, tuples and settings as a scenario file would hold them."""
    if isinstance(value, Settings):
        value = value.to_dict()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, range) and len(value) > MOST_POINTS:
        raise InputError(f"{value} has more than the limit of {MOST_POINTS:,} values")
    return [plain(item) for item in value] if isinstance(value, list | tuple | range) else value

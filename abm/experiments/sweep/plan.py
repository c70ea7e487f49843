"""The [sweep] table: which points to run, and how."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from abm.config.errors import BadKey, InputError, suggest
from abm.config.kinds import as_kind
from abm.config.settings import Settings, as_key, explain, fields_of
from abm.experiments.axes import MOST_POINTS, Axis, is_span, plain
from abm.experiments.sweep import sensitivity
from abm.scenario.definition import Scenario
from abm.scenario.plugins import classes_named
from abm.views.grid import COLUMNS

MOST_KEYS = 50
Point = dict[str, Any]
"""The dotted keys to set."""
Design = Literal["grid", "together", "latin-hypercube", "sobol", "sensitivity"]


def _as_names(given: Any) -> list[str]:
    """Our own columns are read in any letter case. A user's measure keeps its spelling."""
    names = given if isinstance(given, list) else [given]
    return [as_key(name) if as_key(name) in COLUMNS else name for name in names]


def _as_lists(given: Any) -> Any:
    return [given] if isinstance(given, list) and given and isinstance(given[0], str) else given


class Options(Settings):
    """The keys of [sweep] that are not axes."""

    design: Annotated[Design, BeforeValidator(as_kind)] = "grid"
    samples: int | None = Field(default=None, ge=1, le=MOST_POINTS)
    together: Annotated[list[list[str]], BeforeValidator(_as_lists)] = Field(default_factory=list)
    points: list[Point] = Field(default_factory=list, max_length=MOST_POINTS)
    exact: bool = False
    precision: float | None = Field(default=None, gt=0)
    plot: Annotated[list[str], BeforeValidator(_as_names)] = Field(default=["loss"], min_length=1)

    @property
    def scattered(self) -> bool:
        """Whether points are sampled from the axes, and form no grid."""
        return self.design not in ("grid", "together")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.exact and self.precision:
            raise BadKey("precision", "clashes with exact, which has no error; remove one")
        if self.scattered and not self.samples:
            raise BadKey("samples", f"is missing; say how many the {self.design} design draws")
        if self.samples and not self.scattered:
            raise BadKey("samples", 'needs design = "latin-hypercube", "sobol" or "sensitivity"')
        if self.design in ("sobol", "sensitivity") and (count := self.samples or 0) & (count - 1):
            cure = f"try {2 ** count.bit_length()}"
            raise BadKey("samples", f"must be a power of 2 to keep a Sobol sample even; {cure}")
        return self


def read_options(table: dict[str, Any], source: str) -> Options:
    """Validate the keys of [sweep] that are not axes."""
    try:
        return Options.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{source}: sweep.{explain(error)[0]}") from None


class Plan:
    """A scenario's [sweep] table with some entries replaced; None removes one."""

    def __init__(self, scenario: Scenario, changes: Mapping[str, Any]) -> None:
        try:
            self.table = _merged(plain(scenario.sweep or {}), plain(changes), scenario.source)
            settings = {key: x for key, x in self.table.items() if key in fields_of(Options)}
            self.options = read_options(settings, scenario.source)
            bare = scenario.model_copy(update={"sweep": None})
            self.axes = self._join(
                [Axis.read(bare, key, x) for key, x in self.table.items() if key not in settings]
            )
            self.keys = [key for axis in self.axes for key in axis.keys]
            self._check()
            # Only a run can tell what a user's own classes record.
            if not classes_named(bare.to_dict(), self.table):
                self._check_plot()
        except BadKey as error:
            place = f"sweep.{error.key}" if error.key else "sweep"
            raise InputError(f"{scenario.source}: {place}: {error}") from None

    @property
    def size(self) -> int:
        """The number of points."""
        if not self.options.samples:
            return prod(len(axis.rows) for axis in self.axes)
        rounds = len(self.axes) + 2 if self.options.design == "sensitivity" else 1
        return self.options.samples * rounds

    def points(self, seed: int | None) -> Iterator[Point]:
        """Always in the same order; in a grid, the last axis changes fastest."""
        if self.options.scattered:
            shares = self._sample(seed)
            for first in range(0, len(shares), 1024):
                part = zip(self.axes, shares[first : first + 1024].T, strict=True)
                yield from map(_united, zip(*(axis.at(x) for axis, x in part), strict=True))
        else:
            yield from map(_united, product(*(axis.rows for axis in self.axes)))

    def _sample(self, seed: int | None) -> Any:
        from scipy.stats import qmc

        dimensions, samples = len(self.axes), self.options.samples
        if self.options.design == "sensitivity":
            return sensitivity.crossed(qmc.Sobol(2 * dimensions, rng=seed).random(samples))
        sampler = qmc.Sobol if self.options.design == "sobol" else qmc.LatinHypercube
        return sampler(dimensions, rng=seed).random(samples)

    def _join(self, axes: list[Axis]) -> list[Axis]:
        """Make one axis of each set that moves together, and one of the listed points."""
        groups = self.options.together
        if self.options.design == "together":
            groups = [[axis.keys[0] for axis in axes]]
        for group in groups:
            if not group:
                continue
            alone = {as_key(axis.keys[0]): axis for axis in axes if len(axis.keys) == 1}
            for key in group:
                if as_key(key) not in alone:
                    cure = suggest(key, alone)
                    raise BadKey("together", f"'{key}' is not an axis, or is tied twice; {cure}")
            tied = [alone[as_key(key)] for key in group]
            if len({len(axis.rows) for axis in tied}) > 1 or not tied[0].rows:
                found = ", ".join(f"{axis.keys[0]} has {len(axis.rows)}" for axis in tied)
                raise BadKey("together", f"axes must list equally many values, but {found}")
            rows = list(map(_united, zip(*(axis.rows for axis in tied), strict=True)))
            joined = replace(tied[0], keys=tuple(axis.keys[0] for axis in tied), rows=rows)
            axes = [joined if x is tied[0] else x for x in axes if x is tied[0] or x not in tied]
        if any(rows := self.options.points):
            axes.append(Axis(tuple(dict.fromkeys(key for row in rows for key in row)), rows))
        return axes

    def _check_plot(self) -> None:
        for column in self.options.plot:
            if column not in COLUMNS:
                raise BadKey("plot", f"'{column}' cannot be plotted; {suggest(column, COLUMNS)}")

    def _check(self) -> None:
        if not 1 <= len(self.keys) <= MOST_KEYS:
            example = 'add a line such as "world.prior" = [0.1, 0.5], or --vary world.prior=0.1,0.5'
            cure = f"the limit is {MOST_KEYS}" if self.keys else example
            raise BadKey("", f"has {len(self.keys) or 'no'} axes; {cure}")
        spelt = [as_key(key) for key in self.keys]
        sweepable = [x for x in Scenario.top_keys() if x not in ("sweep", "format")]
        for place, (key, name) in enumerate(zip(self.keys, spelt, strict=True)):
            if (head := name.partition(".")[0]) not in sweepable:
                cure = suggest(head, [*sweepable, *fields_of(Options)])
                raise BadKey(key, f"is not a setting of [sweep] or a key of the scenario; {cure}")
            if any(f"{other}.".startswith(f"{name}.") for other in spelt[:place]):
                raise BadKey(key, "would undo an earlier axis; remove one, or put this one first")
            if name == "loss":
                raise BadKey(key, "is a column of the results; sweep keys like loss.false_negative")
            if name == "trials" and (self.options.exact or self.options.precision):
                raise BadKey(key, "has no effect with exact or precision; remove one")
        for axis in self.axes:
            if not (axis.rows or self.options.scattered):
                raise BadKey(axis.keys[0], "needs steps, as in { from = 0.1, to = 0.9, steps = 9 }")
        if self.options.design == "sensitivity" and len(self.axes) < 2:
            raise BadKey("design", "'sensitivity' shares variance among axes, so give at least two")
        if self.size > MOST_POINTS:
            cure = 'use fewer values, or design = "sobol"'
            raise BadKey("", f"has {self.size:,} points, over the limit of {MOST_POINTS:,}; {cure}")


def _united(rows: tuple[Point, ...]) -> Point:
    return {key: value for row in rows for key, value in row.items()}


def _merged(table: dict[str, Any], changes: dict[str, Any], source: str) -> dict[str, Any]:
    """A changed axis keeps its place. A removed one also leaves `together` and `points`."""
    table = _flat(table)
    removed = {as_key(key) for key, value in changes.items() if value is None}
    for key, value in _flat(changes).items():
        table[next((old for old in table if as_key(old) == as_key(key)), key)] = value
    options = read_options({x: table[x] for x in ("together", "points") if table.get(x)}, source)
    if options.together:
        groups = [[x for x in group if as_key(x) not in removed] for group in options.together]
        table["together"] = groups
    if options.points:
        rows = map(_flat, options.points)
        table["points"] = [{x: row[x] for x in row if as_key(x) not in removed} for row in rows]
    return {key: value for key, value in table.items() if value is not None}


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted dotted key as tables within tables; this joins them up again."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = as_key(key) if not prefix and as_key(key) in fields_of(Options) else prefix + key
        chooses = isinstance(value, dict) and any(
            isinstance(value.get(family), str) for family in ("distribution", "graph")
        )
        nested = isinstance(value, dict) and not (is_span(value) or chooses)
        for inner, item in (_flat(value, f"{name}.") if nested else {name: value}).items():
            if inner in flat:
                raise BadKey(inner, "is given twice; remove one")
            flat[inner] = item
    return flat


def cell(value: Any) -> Any:
    """A swept value as one cell of a table."""
    simple = value is None or isinstance(value, str | int | float)
    return value if simple else json.dumps(value, ensure_ascii=False, default=str)

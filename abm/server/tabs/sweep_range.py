"""The values that one setting takes in the page's sweep."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from abm.config.errors import InputError
from abm.config.settings import as_key
from abm.experiments.sweep.plan import Plan
from abm.scenario.definition import Scenario
from abm.server.controls import Control
from abm.server.sliders import tidy

POINTS = 25
_MOST_OWN_POINTS = 60
_RARE = 0.02
_RATIOS = ("false_negative", "false_positive", "threshold", "overconfidence", "inflation")
"""Halving one of these matters as much as doubling it."""


@dataclass(frozen=True)
class SweepRange:
    """Ascending values, and whether they are spaced by ratios."""

    values: list[float]
    log: bool = False

    @property
    def low(self) -> float:
        return self.values[0]

    @property
    def high(self) -> float:
        return self.values[-1]


def spaced(control: Control, low: float, high: float, log: bool) -> SweepRange:
    """Round numbers from one end to the other."""
    whole = control.kind == "whole"
    if log:
        inner = [float(f"{x:.2g}") for x in np.geomspace(low, high, POINTS)[1:-1]]
    else:
        unit = control.step if whole else 1
        locator = MaxNLocator(POINTS, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
        inner = [tidy(x * unit) for x in locator.tick_values(low / unit, high / unit)]
        if control.key.endswith(".count") and all(x % 2 == 0 for x in inner):
            inner = [x + 1 for x in inner]  # odd groups, whose votes cannot tie
    values = {low, high, *(x for x in inner if low < x < high)}
    return SweepRange(sorted({round(x) for x in values} if whole else values), log)


def usual_range(control: Control, allows: Callable[[float], bool]) -> SweepRange:
    """As much of a wide range as is valid."""
    assert control.low is not None and control.high is not None
    now = control.value
    by_ratios = control.key.endswith(_RATIOS) or (control.key == "world.prior" and now < _RARE)
    if log := by_ratios and control.low >= 0 and bool(now):
        first, last = math.floor(math.log10(now / 20)), math.ceil(math.log10(now * 20))
        stops = [tidy(x * 10.0**power) for power in range(first, last) for x in range(1, 11)]
    else:
        steps = round((control.high - control.low) / control.step)
        stops = [tidy(control.low + x * control.step) for x in range(steps + 1)]
    if now is None:
        now = next(filter(allows, stops[:: 1 + len(stops) // POINTS]), stops[0])
    low = _furthest([now, *(x for x in stops[::-1] if x < now)], allows)
    high = _furthest([now, *(x for x in stops if x > now)], allows)
    if low == high:  # the sweep will then say why the others are refused
        low, high = stops[0], stops[-1]
    return spaced(control, low, high, log)


def _furthest(stops: list[float], allows: Callable[[float], bool]) -> float:
    """The valid values of a key lie together, so bisection finds where they end."""
    if allows(stops[-1]):
        return stops[-1]
    return stops[bisect_left(stops, True, lo=1, key=lambda x: not allows(x)) - 1]


def own_ranges(scenario: Scenario) -> dict[str, SweepRange]:
    """Of the numbers that its [sweep] varies, by `as_key` of their keys."""
    try:
        axes = Plan(scenario, {}).axes
    except InputError:  # there is no [sweep], or one that `abm sweep` would refuse
        return {}
    found = {}
    for axis in axes:
        rows = axis.rows or axis.at(np.linspace(0, 1, POINTS))
        for key in axis.keys:
            values = sorted({row[key] for row in rows if isinstance(row.get(key), int | float)})
            places = np.linspace(0, len(values) - 1, min(len(values), _MOST_OWN_POINTS))
            if len(values) > 1:
                found[as_key(key)] = SweepRange([values[round(x)] for x in places], axis.log)
    return found

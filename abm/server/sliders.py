"""The span of each slider: what is of interest, out of all that its key allows."""

import math

from abm.scenario.definition import Scenario
from abm.server.controls import Control

_OPPOSITES = {
    "loss.false_negative": "true_positive",
    "loss.false_positive": "true_negative",
    "loss.true_positive": "false_negative",
    "loss.true_negative": "false_positive",
}


def tidy(value: float) -> float:
    """So that 0.3 is not 0.30000000000000004, nor 0 written -0."""
    return float(f"{value:.12g}") + 0


def step_for(low: float, high: float) -> float:
    """The power of ten that gives from 50 to 500 stops."""
    return tidy(10.0 ** math.floor(math.log10((high - low or 1) / 50)))


def set_span(control: Control, low: float, high: float) -> None:
    """A browser counts stops from the low end, so that must be a round number."""
    control.low = tidy(math.ceil(tidy(low / control.step)) * control.step)
    control.high = tidy(math.floor(tidy(high / control.step)) * control.step)


class Sliders:
    """Remembers how far each reaches, so that a drag does not move its ends."""

    def __init__(self) -> None:
        self._reach: dict[str, float] = {}

    def fit(self, control: Control, scenario: Scenario) -> None:
        """Narrow a control's `low` and `high`."""
        low, high = control.low, control.high
        if control.kind not in ("number", "whole") or low is None or high is None:
            control.low = control.high = None
            return
        least, most = _limits(control.key, scenario)
        low, high = max(low, least), max(low, min(high, most))
        # The best quorum may lie anywhere in the group.
        if high - low > 1 and not _counts_votes(control.key):
            reach = self._reach_of(control, scenario)
            low, high = max(low, -reach), min(high, reach)
        if control.kind == "number":
            control.step = step_for(low, high)
        set_span(control, low, high)

    def _reach_of(self, control: Control, scenario: Scenario) -> float:
        size, reach = abs(control.value or 0), self._reach.get(control.key, 0)
        if not reach or size > reach:
            least: float = 25 if control.kind == "whole" else 5
            if control.key == "loss.time":  # asking everyone then costs as much as a mistake
                least = max(scenario.loss.miss, scenario.loss.false_alarm) / scenario.size or 1
            reach = max(float(f"{least:.2g}"), float(f"{3 * size:.1g}"))
            self._reach[control.key] = reach
        return reach


def _counts_votes(key: str) -> bool:
    return key.startswith("rules.") and key.endswith(".votes")


def _limits(key: str, scenario: Scenario) -> tuple[float, float]:
    """Those that other keys set."""
    if _counts_votes(key) or key == "deliberation.network.groups":
        return 0, scenario.size
    if key == "deliberation.network.degree":
        return 0, scenario.size - 1
    if key in _OPPOSITES:  # a mistake costs no less than being right
        other = getattr(scenario.loss, _OPPOSITES[key])
        return (other, math.inf) if key.startswith("loss.false") else (-math.inf, other)
    for name, cohort in scenario.members.items():
        if key == f"members.{name}.count":
            return int(cohort.has(tuple) or cohort.size == scenario.size), math.inf
    return -math.inf, math.inf

"""Expected loss without sampling, from the same rules that the members use.

Given the state and what they share, members are independent. Where each has just two ballots, a
pool says how they fall (`votes`). Otherwise `ballots` lists all that each may cast, and `errors`
adds those up. `stopping` and `herding` follow members one by one, and `times` says when they speak.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from abm import validity
from abm.exact import votes
from abm.group import Group
from abm.interaction.deliberation import Consensus
from abm.interaction.stopping import Stopping
from abm.numerics.arrays import Floats
from abm.pools import Pool
from abm.rules import Rule
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.exact import errors, times

MOST_ERROR = 0.02
"""A figure that may be off by a larger share is withheld, and its rule is sampled."""
UNSETTLED = f"its calculation does not settle to within {MOST_ERROR:.0%}"
_NEGLIGIBLE = 1e-42


@dataclass(frozen=True)
class Exact:
    """A rule's chances of error in each state, its time, and their price."""

    miss_rate: float
    false_alarm_rate: float
    loss: float
    regret: float
    """The part of `loss` that is due to mistakes and to time."""
    error: float
    """An estimate of the error in `loss` if it is approximate, and 0 if not."""
    time: float | None = None
    delay: float = 0.0
    """The part of `regret` that is due to time."""
    cases: dict[str, "Exact"] = field(default_factory=dict)
    """The same in each kind of case."""


def solve(
    scenario: Scenario, rules: Iterable[Rule] | None = None, timed: bool = False
) -> dict[str, Exact]:
    """The exact figures of each rule that has them. The scenario must be `prepared`.

    Give some of its `rules` to solve only those. Times are left out unless priced or `timed`.
    """
    solvers = {case: _Solver(scenario, group) for case, group in scenario.group.by_case()}
    found = {}
    for rule in scenario.all_rules if rules is None else rules:
        if validity.exact_obstacle(scenario, rule):
            continue
        wanted = (timed or scenario.loss.time > 0) and not validity.time_obstacle(scenario, rule)
        parts = {case: solver.solve(rule, wanted) for case, solver in solvers.items()}
        whole = _priced(scenario, sum(case.share * each for case, each in parts.items()))
        if whole.error <= MOST_ERROR * whole.regret + _NEGLIGIBLE * sum(scenario.task.stakes):
            if "cases" in scenario.tables:
                whole = replace(whole, cases={x.name: _priced(scenario, parts[x]) for x in parts})
            found[rule.label] = whole
    return found


def _priced(scenario: Scenario, figures: Floats | int) -> Exact:
    (misses, alarms, time), (*doubts, time_error) = np.asarray(figures).tolist()
    task, price = scenario.task, scenario.loss.time
    delay = price * time if price else 0.0
    regret, error = task.regret(misses, alarms) + delay, task.regret(*doubts) + price * time_error
    known = None if np.isnan(time) else time
    return Exact(
        min(misses, 1.0), min(alarms, 1.0), task.floor + regret, regret, error, known, delay
    )


class _Solver:
    """For one kind of case. Its parts keep what the rules have in common."""

    def __init__(self, scenario: Scenario, group: Group) -> None:
        self._scenario, self._group, self._by_votes = scenario, group, votes.Solver(group)

    @cached_property
    def _by_lists(self) -> "errors.Solver":
        from abm.exact import errors

        return errors.Solver(self._group)

    @cached_property
    def _times(self) -> "times.Times":
        from abm.exact import times

        return times.Times(self._group)

    def solve(self, rule: Rule, timed: bool) -> Floats:
        """The chances of a miss and of a false alarm and the mean time, above the error in each."""
        if isinstance(rule, Stopping):
            from abm.exact import stopping

            return stopping.solve(self._by_lists.lists, self._times, rule)
        time = self._times.of(rule) if timed else (np.nan, 0.0)
        return np.column_stack([self._errors(rule), time])

    def _errors(self, rule: Rule) -> tuple[Floats, Floats]:
        scenario, group = self._scenario, self._group
        if isinstance(rule, Consensus):
            from abm.exact import herding

            return herding.solve(group)
        pool = rule.pool(0, group.size, group.task)
        if validity.all_have_two_ballots(scenario, rule):
            return self._by_votes.solve(rule, pool)
        if validity.sums_normal_evidence(scenario, rule):
            return _over_normal_evidence(group, pool), np.zeros(2)
        return self._by_lists.solve(rule, pool)


def normal_evidence(group: Group) -> tuple[float, float]:
    """Turing's model: the mean of `gaussian` members' Σ llr in a positive world, and its variance.

    Alone, each llr has variance d'² and a mean of half that. Shared noise adds to the first.
    """
    d_prime, rho = np.nan_to_num(group.d_prime), group.environment.correlation
    strength = float(np.square(d_prime).sum())
    return strength / 2, (1 - rho) * strength + rho * float(d_prime.sum()) ** 2


def _over_normal_evidence(group: Group, pool: Pool) -> np.ndarray:
    from scipy.special import ndtr

    mean, variance = normal_evidence(group)
    if variance:
        return ndtr(np.array([pool.threshold - mean, -pool.threshold - mean]) / np.sqrt(variance))
    alarms = pool.tie if abs(pool.threshold) <= pool.tolerance else float(pool.threshold < 0)
    return np.array([1 - alarms, alarms])

"""Expected loss without sampling, from the same rules that the members use.

Given the state and what they share, members are independent. Where each has just two ballots, a
pool says how they fall (`votes`). Otherwise `ballots` lists all that each may cast, and `errors`
adds those up.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from abm import validity
from abm.exact import votes
from abm.group import Group
from abm.pools import Pool
from abm.rules import Rule
from abm.scenario.definition import Scenario

MOST_ERROR = 0.02
"""A figure that may be off by a larger share is withheld, and its rule is sampled."""
UNSETTLED = f"its calculation does not settle to within {MOST_ERROR:.0%}"
_NEGLIGIBLE = 1e-42


@dataclass(frozen=True)
class Exact:
    """A rule's chances of error in each state, and their price."""

    miss_rate: float
    false_alarm_rate: float
    loss: float
    regret: float
    """The part of `loss` that is due to mistakes."""
    error: float
    """An estimate of the error in `loss` if it is approximate, and 0 if not."""


def solve(scenario: Scenario, rules: Iterable[Rule] | None = None) -> dict[str, Exact]:
    """The exact figures of each rule that has them. The scenario must be `prepared`.

    Give some of its `rules` to solve only those.
    """
    group, found = scenario.group, {}
    by_votes, by_lists = votes.Solver(group), None
    for rule in scenario.all_rules if rules is None else rules:
        if validity.exact_obstacle(scenario, rule):
            continue
        pool = rule.pool(0, group.size, group.task)
        if validity.all_have_two_ballots(scenario, rule):
            rates, errors = by_votes.solve(rule, pool)
        elif validity.sums_normal_evidence(scenario, rule):
            rates, errors = _over_normal_evidence(group, pool), np.zeros(2)
        else:
            from abm.exact.errors import Solver

            by_lists = by_lists or Solver(group)
            rates, errors = by_lists.solve(rule, pool)
        (misses, alarms), task = rates.tolist(), group.task
        regret = float(task.regret(misses, alarms))
        error = float(task.regret(*errors))
        if error <= MOST_ERROR * regret + _NEGLIGIBLE * sum(task.stakes):
            found[rule.label] = Exact(misses, alarms, task.floor + regret, regret, error)
    return found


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

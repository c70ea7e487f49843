"""Expected loss without sampling, from the same rules that the members use."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from abm import validity
from abm.group import Group
from abm.numerics.arrays import Floats
from abm.numerics.quadrature import NODES
from abm.opinion import NEARLY_ONE
from abm.pools import Pool, Strongest, Sum
from abm.rules import ballots_for_votes
from abm.scenario.definition import Scenario
from abm.task import Task

_PRECISION = 1e-10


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


def solve(scenario: Scenario) -> dict[str, Exact]:
    """The exact figures of each rule that has them. The scenario must be `prepared`."""
    group, found = scenario.group, {}
    solved: dict[object, tuple[np.ndarray, np.ndarray]] = {}
    graded = not all(validity.only_votes(cohort.sensor) for cohort in group.cohorts.values())
    for rule in scenario.all_rules:
        if validity.exact_obstacle(scenario, rule):
            continue
        pool = rule.pool(0, group.size, group.task)
        if graded and not rule.votes_only:
            found[rule.label] = _over_normal_evidence(group, pool)
            continue
        ballots = ballots_for_votes(rule, group.skill, group.task, group.size)
        key = _up_to_scale(ballots, pool.threshold) if type(pool) is Sum else rule.label
        if key not in solved:
            solved[key] = _over_votes(group, pool, ballots)
        (wrong, tied), doubts = solved[key]
        misses, alarms = np.minimum(wrong + tied * [1 - pool.tie, pool.tie], 1).tolist()
        found[rule.label] = _priced(group.task, misses, alarms, group.task.regret(*doubts))
    return found


def _priced(task: Task, misses: float, alarms: float, error: float) -> Exact:
    regret = float(task.regret(misses, alarms))
    return Exact(misses, alarms, task.floor + regret, regret, float(error))


def _up_to_scale(ballots: np.ndarray, threshold: float) -> bytes:
    """Several rules often come to the same sum, as log-odds and bayes do at even stakes."""
    terms = np.append(ballots, threshold)
    scale = max(np.abs(terms[np.isfinite(terms)]).max(initial=0), 0.01)
    return (np.round(terms / scale, 12) + 0.0).tobytes()


def _over_votes(group: Group, pool: Pool, ballots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chances of (a wrong verdict, a tie) in each state, and the error in each state."""
    roughness = 0.0
    # A chance of yes near 1 has lost the digits of a miss. Seen in a mirror, that is a false alarm.
    misses = np.asarray(group.skill.miss_rate)
    mirrored = type(pool) in (Sum, Strongest) and np.any(misses[misses > 0] < 1 - NEARLY_ONE)

    def outcome(wrong_votes: Floats) -> Floats:
        nonlocal roughness
        chances = wrong_votes.copy()
        chances[::2] = 1 - chances[::2]
        sides = pool.sides(ballots[0], ballots[1], chances)
        wrong = sides.above.copy()
        wrong[::2] = sides.below[::2]
        if mirrored:
            mirror = copy(pool)
            mirror.threshold = -pool.threshold
            seen = mirror.sides(-ballots[1], -ballots[0], wrong_votes[::2])
            wrong[::2], sides.at[::2], sides.error[::2] = seen.above, seen.at, seen.error
        roughness = max(roughness, np.max(sides.error / np.maximum(wrong, 1e-300)))
        # With the ties added, both figures are large enough to integrate to a relative precision.
        return np.transpose([wrong, wrong + sides.at])

    if group.environment.correlation:
        # Learn whether the integrand is approximate, and so not worth integrating finely.
        outcome(np.full((2 * NODES, group.size), 0.5))
    means, errors = group.average(outcome, 1e-4 if roughness else _PRECISION)
    (wrong, not_right), error = means.T, errors.max(axis=1)
    doubts = roughness * not_right + np.where(error > 10 * _PRECISION * not_right, error, 0)
    return np.array([wrong, not_right - wrong]), doubts


def _over_normal_evidence(group: Group, pool: Pool) -> Exact:
    """Turing's model: Σ llr is normal with variance Σ d'² and a mean of ± half that."""
    from scipy.special import ndtr

    spread = float(np.sqrt(np.sum(np.square(group.d_prime))))
    if spread:
        misses = float(ndtr(pool.threshold / spread - spread / 2))
        alarms = float(ndtr(-pool.threshold / spread - spread / 2))
    else:
        alarms = pool.tie if abs(pool.threshold) <= pool.tolerance else float(pool.threshold < 0)
        misses = 1 - alarms
    return _priced(group.task, misses, alarms, 0.0)

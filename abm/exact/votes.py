"""Error rates where each member has one ballot for a yes and one for a no."""

from copy import copy

import numpy as np

from abm.group import Group
from abm.numerics.arrays import Floats
from abm.numerics.quadrature import NODES
from abm.opinion import NEARLY_ONE
from abm.pools import Pool, Strongest, Sum
from abm.rules import Rule, ballots_for_votes

_PRECISION = 1e-10


class Solver:
    """Solves each distinct sum of one group once."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._solved: dict[object, tuple[np.ndarray, np.ndarray]] = {}

    def solve(self, rule: Rule, pool: Pool) -> tuple[Floats, Floats]:
        """The chances of a miss and of a false alarm, and the error in each."""
        group = self._group
        ballots = ballots_for_votes(rule, group.skill, group.task, group.size)
        key = _up_to_scale(ballots, pool.threshold) if type(pool) is Sum else rule.label
        if key not in self._solved:
            self._solved[key] = _over_votes(group, pool, ballots)
        (wrong, tied), doubts = self._solved[key]
        return np.minimum(wrong + tied * [1 - pool.tie, pool.tie], 1), doubts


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
    doubts = (roughness + group.roughness) * not_right + np.where(
        error > 10 * _PRECISION * not_right, error, 0
    )
    return np.array([wrong, not_right - wrong]), doubts

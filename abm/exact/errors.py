"""A rule's chance of error in one state, from lists of ballots refined until it settles."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from abm.config.kinds import is_built_in
from abm.exact.ballots import BallotLists
from abm.group import Group, Shared
from abm.numerics.arrays import Floats
from abm.numerics.convolution import Tail, above
from abm.numerics.maxima import strongest_is_positive
from abm.numerics.mixtures import Mixtures
from abm.numerics.quadrature import mean_over_normal
from abm.pools import Pool, Sum
from abm.rules import Rule

FINENESS = (0.7, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
TOLERANCE = 1e-3
"""For the error that we state, which is more than the real one."""
_LEAST_ERROR = 1e-4
_MOST_VALUES = 10**6
_SHARPEST_TURN = 1 / 32
"""In the shared noise. A chance that turns more sharply is not followed, so it is withheld."""


class Solver:
    """Solves each distinct sum or maximum of one group once."""

    def __init__(self, group: Group) -> None:
        self.lists = BallotLists(group)
        self._solved: dict[bytes, tuple[float, float]] = {}

    def solve(self, rule: Rule, pool: Pool) -> tuple[Floats, Floats]:
        """The chances of a miss and of a false alarm, and the error in each."""
        found = []
        for state in (1, -1):
            rate = _ErrorRate(self.lists, rule, pool, state)
            if (key := rate.fingerprint()) not in self._solved:
                self._solved[key] = rate.solve()
            found.append(self._solved[key])
        rates, errors = np.transpose(found)
        return rates, errors


@dataclass
class _ErrorRate:
    """Each method that takes `shared` is for members who are independent given that."""

    lists: BallotLists
    rule: Rule
    pool: Pool
    state: int

    def _ballots(self, shared: Shared, fineness: float, nudge: int = 0) -> Mixtures:
        """Signed so that a large one is wrong."""
        ballots = self.lists.of(self.rule, self.state, shared, fineness, nudge)
        self._values = ballots.values.size
        return ballots.mirrored() if self.state > 0 else ballots

    @property
    def _terms(self) -> tuple[float, float]:
        """The threshold for those, and the share of ties that are wrong."""
        pool = self.pool
        return -self.state * pool.threshold, 1 - pool.tie if self.state > 0 else pool.tie

    def fingerprint(self) -> bytes:
        """Equal where the errors are: both states may mirror each other, and rules be alike."""
        marks: list[float] = [isinstance(self.pool, Sum)]
        for _, shared in self.lists.group.shared():
            ballots = self._ballots(replace(shared, noise=0.37), FINENESS[1])
            finite = np.isfinite(ballots.values)
            scale = np.abs(ballots.values[finite]).max(initial=0) or 1
            values = np.where(finite, ballots.values / scale, 2 * np.sign(ballots.values))
            terms = (
                np.sqrt(ballots.chances) * np.cos(7 * values + 1)
                + np.sin(5 * values + 2) / values.size
            )
            marks += [*ballots.by_kind(terms), np.log(ballots.chances) @ values / values.size]
            marks += [self._terms[0] / scale, 0.5 if ballots.widths.all() else self._terms[1]]
        return (np.round(marks, 11) + 0.0).tobytes()

    def _tail(self, shared: Shared, fineness: float) -> Tail:
        found = self._pooled(self._ballots(shared, fineness), fineness)
        if is_built_in(type(self.rule)) or not self.lists.is_rough(self.rule, fineness):
            return found
        other = self._pooled(self._ballots(shared, fineness, -self.state), fineness)
        return replace(found, doubt=found.doubt + abs(ndtr(other.score) - ndtr(found.score)))

    def _pooled(self, ballots: Mixtures, fineness: float) -> Tail:
        threshold, tie = self._terms
        if np.isinf(threshold):
            return Tail(-threshold)
        if isinstance(self.pool, Sum):
            return above(ballots, threshold, tie, self.pool.tolerance, fineness)
        return strongest_is_positive(ballots, self.pool.tolerance, fineness)

    def solve(self) -> tuple[float, float]:
        """The chance, and an estimate of its error."""
        group, found = self.lists.group, np.zeros(2)
        for chance, shared in group.shared():
            over = self._over_noise if group.environment.correlation else self._settled
            found += chance * np.array(over(shared)[:2])
        return min(found[0], 1.0), min(found[1], 1.0)

    def _settled(self, shared: Shared) -> tuple[float, float, float]:
        """The chance, its error, and the fineness that it took."""
        before, change = None, np.inf
        for fineness in FINENESS:
            tail = self._tail(shared, fineness)
            chance = float(ndtr(tail.score))
            if tail.exact and not self.lists.is_rough(self.rule, fineness):
                return chance, 0.0, fineness
            if before is not None:
                # Two results may agree by luck, so the change before that counts a little too.
                last, change = change, abs(chance - before)
                luck = 0.0 if np.isinf(last) else last / 8
                if not isinstance(self.pool, Sum) or self.lists.has_bands(self.rule, fineness):
                    # A maximum or a band's edge falls anywhere between nodes, so the error
                    # shrinks erratically.
                    luck = min(last, chance)
                error = max(2 * change, luck, _LEAST_ERROR * chance) + tail.doubt
                beyond_reach = chance == 0 and fineness < 4
                if (
                    error <= TOLERANCE * chance and not beyond_reach
                ) or 3 * self._values > _MOST_VALUES:
                    break
            before = chance
        return chance, error, fineness

    def _may_turn(self, shared: Shared) -> bool:
        """Whether the shared noise pushes some ballots up and, by a negative weight, some down."""
        low, high = (self._ballots(replace(shared, noise=x), FINENESS[0]) for x in (-8, 8))
        before, after = (x.by_kind(x.chances * np.tanh(x.values)) for x in (low, high))
        both_ways = (after > before + 1e-9).any() and (after < before - 1e-9).any()
        return bool(both_ways) or not is_built_in(type(self.rule))

    def _over_noise(self, shared: Shared) -> tuple[float, float]:
        """The mean over the shared noise, as finely as its likeliest value in an error needs."""
        rho = self.lists.group.environment.correlation
        turns_within = np.sqrt((1 - rho) / rho) if self._may_turn(shared) else None
        if turns_within is not None and turns_within < _SHARPEST_TURN:
            return 1.0, 1.0

        def mean(fineness: float) -> tuple[float, float, float]:
            doubts = [0.0]

            def score(noise: float) -> float:
                tail = self._tail(replace(shared, noise=noise), fineness)
                doubts.append(tail.doubt * np.exp(-(noise**2) / 2))
                return tail.score

            chance, error, likeliest = mean_over_normal(score, TOLERANCE / 5, turns_within)
            return chance, error + max(doubts), likeliest

        chance, error, likeliest = mean(FINENESS[1])
        there, doubt, fineness = self._settled(replace(shared, noise=likeliest))
        if rho > 0.9:
            # One value of the noise then says little of the others, so compare whole means.
            coarser, (chance, error, _) = chance, mean(max(fineness, FINENESS[2]))
            return chance, error + max(2 * abs(chance - coarser), _LEAST_ERROR * chance)
        if fineness > FINENESS[1]:
            chance, error, _ = mean(min(fineness, FINENESS[4]))
        return chance, error + chance * max(_LEAST_ERROR, doubt / there if there else 0)

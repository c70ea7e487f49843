"""The whole group as arrays, for what can be worked out without sampling."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import count, islice, pairwise

import numpy as np

from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.numerics import tails
from abm.numerics.arrays import Floats, Values
from abm.numerics.quadrature import integrate
from abm.opinion import Skill
from abm.task import Task
from abm.world import Environment, given_noise

Outcome = Callable[[Floats], Floats]
"""From each member's chance of a wrong vote, (cases, members), to figures, (cases, figures).

The cases alternate between a positive and a negative world.
"""

_DRAWS = 1024
_MANY = 2000
_FURTHEST_NOISE = 12.0
_UNSEEN = 1e-30
"""More than the chance of any noise beyond that."""


class Group:
    """The cohorts in order of name, so that their order in a file changes nothing."""

    def __init__(self, cohorts: dict[str, Cohort], environment: Environment, task: Task) -> None:
        self.cohorts = {name: cohorts[name] for name in sorted(cohorts) if cohorts[name].size}
        self.environment = environment
        self.task = task
        self.size = sum(cohort.size for cohort in self.cohorts.values())

    def each(self, stats: Callable[[Cohort], tuple[Values, ...]]) -> np.ndarray:
        """Some figures for every member, (figures, members), averaged over any drawn traits."""
        columns = []
        for cohort in self.cohorts.values():
            if not cohort.has(Distribution):
                found = stats(cohort.stacked())
            else:
                samples = (stats(_typical(member)) for member in _distinct(cohort))
                found = tuple(np.transpose([[np.mean(x) for x in row] for row in samples]))
            columns.append(block := np.empty((len(found), cohort.size)))
            for row, stat in zip(block, found, strict=True):
                row[:] = stat
        return np.concatenate(columns, axis=1)

    @cached_property
    def skill(self) -> Skill:
        """Every member's skill. Its d_prime is NaN for those whose llr is not normal."""

        def stats(cohort: Cohort) -> tuple[Values, ...]:
            skill = cohort.skill(self.task, self.environment)
            d_prime = np.nan if skill.d_prime is None else skill.d_prime
            rates = skill.sensitivity, skill.specificity, skill.miss_rate, skill.false_alarm_rate
            return *rates, d_prime

        sensitivity, specificity, misses, alarms, d_prime = self.each(stats)
        return Skill(sensitivity, specificity, d_prime, (misses, alarms))

    @property
    def d_prime(self) -> Floats:
        """Every member's, or NaN."""
        return np.asarray(self.skill.d_prime)

    def average(self, outcome: Outcome, precision: float) -> tuple[Floats, Floats]:
        """The mean `outcome` in a positive and in a negative world, and the error of that mean.

        Given all that they share, members are independent again; this averages over it.
        """
        if self.environment.independent:
            return outcome(np.array(self.skill.errors)), np.zeros((2, 1))
        if not self.environment.correlation:
            return self._given_noise(outcome, np.zeros(1))[0], np.zeros((2, 1))

        def weighted(noises: Floats) -> Floats:
            density = np.exp(-(noises**2) / 2) / np.sqrt(2 * np.pi)
            return density[:, None, None] * self._given_noise(outcome, noises)

        mean, error = integrate(weighted, self._first_cuts(), rtol=precision, atol=_UNSEEN)
        return mean, error + (_UNSEEN if np.any(np.array(self.skill.errors)) else 0)

    def _first_cuts(self) -> list[float]:
        """When members all but move as one, look between the noises at which each turns."""
        from scipy.special import ndtri

        inner = np.zeros(1)
        if self.environment.correlation > 0.99:
            turns = np.unique(np.clip(ndtri(self._by_quality[0][1][:2]), -11, 11))
            if 1 < turns.size <= 200:
                inner = (turns[1:] + turns[:-1]) / 2
        return [-_FURTHEST_NOISE, *inner.tolist(), _FURTHEST_NOISE]

    def _given_noise(self, outcome: Outcome, helpful: Floats) -> Floats:
        """(noises, states, figures), for shared noise that pushes this far towards the truth."""
        rho, accuracy = self.environment.correlation, self.environment.shared_cue
        cues = [(1.0, 0)] if accuracy is None else [(accuracy, 0), (1 - accuracy, 1)]
        mean = np.zeros(1)
        for weight, (misses, alarms, follows, spreads) in self._by_quality:
            own = np.array([misses, alarms])
            if rho:
                own = given_noise(own, rho, -helpful[:, None, None])
                # The chance is not linear in a trait, so average it, and not the drawn traits.
                for number in np.unique(spreads[spreads >= 0]).astype(int):
                    each = given_noise(self._drawn_errors[number], rho, -helpful[:, None, None])
                    own[:, :, spreads == number] = each.mean(axis=2, keepdims=True)
            for chance, cue_errs in cues:
                errors = (follows * cue_errs + (1 - follows) * own).reshape(-1, self.size)
                mean = mean + weight * chance * outcome(errors).reshape(helpful.size, 2, -1)
        return mean

    @cached_property
    def _by_quality(self) -> list[tuple[float, Floats]]:
        """The chance of each shared quality, with every member's own figures at it."""
        shared = self.environment.shared_quality
        steps = [cohort.sensor.quality_steps() for cohort in self.cohorts.values() if shared]
        edges = np.unique(np.concatenate([[0, 1], *steps]))

        def at(quantile: float) -> Floats:
            def stats(cohort: Cohort) -> tuple[Values, ...]:
                sensor = cohort.sensor.at_quality(quantile) if shared else cohort.sensor
                skill = sensor.skill(self.task)
                return skill.miss_rate, skill.false_alarm_rate, cohort.follows_shared_cue

            return np.vstack([self.each(stats), self._spread_numbers()])

        return [(high - low, at((low + high) / 2)) for low, high in pairwise(edges)]

    def _spread_numbers(self) -> list[int]:
        """For each member, its place in `_drawn_errors`, or -1 if it draws no trait."""
        numbers: list[int] = []
        fresh = count()
        for cohort in self.cohorts.values():
            if not cohort.has(Distribution):
                numbers += [-1] * cohort.size
            elif cohort.has(tuple):
                numbers += islice(fresh, cohort.size)
            else:
                numbers += [next(fresh)] * cohort.size
        return numbers

    @cached_property
    def _drawn_errors(self) -> list[Floats]:
        """A sample of the chances of a miss and a false alarm, for each distinct drawn member."""
        drawn = [cohort for cohort in self.cohorts.values() if cohort.has(Distribution)]
        members = [each for cohort in drawn for each in _distinct(cohort)]
        found, kept = [], _DRAWS if len(members) <= 8 else 32
        for member in members:
            skill = _typical(member).sensor.skill(self.task)
            rates = [np.broadcast_to(x, _DRAWS) for x in (skill.miss_rate, skill.false_alarm_rate)]
            found.append(np.sort(rates).reshape(2, kept, -1).mean(axis=2))
        return found

    def best_quorum(self) -> int:
        """The number of yes votes to require for the least expected loss."""
        if self.environment.correlation and self.size > _MANY:
            # The best share of the votes has all but stopped changing with the size by now.
            share = (self._thinned(_MANY).best_quorum() - 0.5) / _MANY
            return int(np.clip(share * self.size + 1, 0, self.size + 1))

        def errors(wrong_votes: Floats) -> Floats:
            """For each quorum from 0 to one more than the members."""
            at_least = tails.count_distribution(wrong_votes)[:, ::-1].cumsum(axis=1)
            rates = np.zeros((len(wrong_votes), self.size + 2))
            rates[::2, 1:] = at_least[::2]
            rates[1::2, :-1] = at_least[1::2, ::-1]
            return rates

        regret = self.task.regret(*self.average(errors, 1e-4)[0])
        equals = np.flatnonzero(regret <= regret.min() * (1 + 1e-12))
        return int(equals[equals.size // 2])

    def _thinned(self, size: int) -> "Group":
        """An even sample of these members, good only for `average` under shared errors."""
        thin, order = copy(self), np.lexsort(self._by_quality[0][1][:3])
        kept = order[((np.arange(size) + 0.5) * self.size / size).astype(int)]
        thin.size, thin._by_quality = size, [(p, each[:, kept]) for p, each in self._by_quality]
        return thin


def _distinct(cohort: Cohort) -> list[Cohort]:
    return cohort.members() if cohort.has(tuple) else [cohort]


def _typical(member: Cohort) -> Cohort:
    """Evenly spaced quantiles of each drawn trait, paired off in a fixed shuffled order."""
    shuffler, shares = np.random.default_rng(0), (np.arange(_DRAWS) + 0.5) / _DRAWS
    return member.replacing(Distribution, lambda each: each.quantile(shuffler.permutation(shares)))

"""The whole group as arrays, for what can be worked out without sampling."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise

import numpy as np

from abm.cohort import Cohort
from abm.config.traits import Distribution
from abm.numerics import tails
from abm.numerics.arrays import Floats, Values
from abm.opinion import Skill
from abm.task import Task
from abm.world import Environment, given_noise

Outcome = Callable[[np.ndarray], np.ndarray]
"""From each member's chance of a yes, (cases, members), to figures, (cases, figures).

The cases alternate between a positive and a negative world.
"""

_DRAWS = 1024
_MANY = 2000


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
                distinct = cohort.members() if cohort.has(tuple) else [cohort]
                samples = (stats(_typical(member)) for member in distinct)
                found = tuple(np.transpose([[np.mean(x) for x in row] for row in samples]))
            columns.append([np.broadcast_to(stat, cohort.size) for stat in found])
        return np.concatenate(columns, axis=1, dtype=float)

    @cached_property
    def skill(self) -> Skill:
        """Every member's skill. Its d_prime is NaN for those whose llr is not normal."""

        def stats(cohort: Cohort) -> tuple[Values, ...]:
            skill = cohort.skill(self.task, self.environment)
            d_prime = np.nan if skill.d_prime is None else skill.d_prime
            return skill.sensitivity, skill.specificity, d_prime

        return Skill(*self.each(stats))

    @property
    def d_prime(self) -> Floats:
        """Every member's, or NaN."""
        return np.asarray(self.skill.d_prime)

    def average(self, outcome: Outcome, precision: float) -> tuple[Floats, Floats]:
        """The mean `outcome` in a positive and in a negative world, and the error of that mean.

        Given all that they share, members are independent again; this averages over it.
        """
        if self.environment.independent:
            return outcome(_says_yes(self.skill)), np.zeros((2, 1))
        if not self.environment.correlation:
            return self._given_noise(outcome, np.zeros(1))[0], np.zeros((2, 1))

        from scipy.integrate import cubature

        known: dict[float, np.ndarray] = {}

        def weighted(points: np.ndarray) -> np.ndarray:
            # SciPy asks for each point up to three times.
            noises = points[:, 0].tolist()
            if new := [noise for noise in noises if noise not in known]:
                known.update(zip(new, self._given_noise(outcome, np.array(new)), strict=True))
            density = np.exp(-(points**2) / 2) / np.sqrt(2 * np.pi)
            return density[:, None] * np.array([known[noise] for noise in noises])

        found = cubature(weighted, [-12], [12], rtol=precision, atol=1e-30, max_subdivisions=100)
        return found.estimate, found.error

    def _given_noise(self, outcome: Outcome, helpful: np.ndarray) -> np.ndarray:
        """(noises, states, figures), for shared noise that pushes this far towards the truth."""
        rho, accuracy = self.environment.correlation, self.environment.shared_cue
        noise = np.multiply.outer(helpful, [[1], [-1]])
        right, wrong = np.array([[1], [0]]), np.array([[0], [1]])
        cues = [(1.0, right)] if accuracy is None else [(accuracy, right), (1 - accuracy, wrong)]
        mean = np.zeros(1)
        for weight, (sensitivity, specificity, follows) in self._by_quality:
            own = _says_yes(Skill(sensitivity, specificity))
            own = given_noise(own, rho, noise) if rho else own
            for chance, cue in cues:
                chances = (follows * cue + (1 - follows) * own).reshape(-1, self.size)
                mean = mean + weight * chance * outcome(chances).reshape(helpful.size, 2, -1)
        return mean

    @cached_property
    def _by_quality(self) -> list[tuple[float, np.ndarray]]:
        shared = self.environment.shared_quality
        steps = [cohort.sensor.quality_steps() for cohort in self.cohorts.values() if shared]
        edges = np.unique(np.concatenate([[0, 1], *steps]))

        def at(quantile: float) -> np.ndarray:
            def stats(cohort: Cohort) -> tuple[Values, ...]:
                sensor = cohort.sensor.at_quality(quantile) if shared else cohort.sensor
                skill = sensor.skill(self.task)
                return skill.sensitivity, skill.specificity, cohort.follows_shared_cue

            return self.each(stats)

        return [(high - low, at((low + high) / 2)) for low, high in pairwise(edges)]

    def best_quorum(self) -> int:
        """The number of yes votes to require for the least expected loss."""
        if self.environment.correlation and self.size > _MANY:
            # The best share of the votes has all but stopped changing with the size by now.
            share = (self._thinned(_MANY).best_quorum() - 0.5) / _MANY
            return int(np.clip(share * self.size + 1, 0, self.size + 1))

        def errors(chances: np.ndarray) -> np.ndarray:
            counts, rates = (
                tails.count_distribution(chances),
                np.zeros((len(chances), self.size + 2)),
            )
            rates[::2, 1:] = counts[::2].cumsum(axis=1)
            rates[1::2, :-1] = counts[1::2, ::-1].cumsum(axis=1)[:, ::-1]
            return rates

        regret = self.task.regret(*self.average(errors, 1e-4)[0])
        equals = np.flatnonzero(regret <= regret.min() * (1 + 1e-12))
        return int(equals[equals.size // 2])

    def _thinned(self, size: int) -> "Group":
        """An even sample of these members, good only for `average` under shared errors."""
        thin, order = copy(self), np.lexsort(self._by_quality[0][1])
        kept = order[((np.arange(size) + 0.5) * self.size / size).astype(int)]
        thin.size, thin._by_quality = size, [(p, each[:, kept]) for p, each in self._by_quality]
        return thin


def _says_yes(skill: Skill) -> np.ndarray:
    return np.array([skill.sensitivity, 1 - skill.specificity])


def _typical(member: Cohort) -> Cohort:
    """Evenly spaced quantiles of each drawn trait, paired off in a fixed shuffled order."""
    shuffler, shares = np.random.default_rng(0), (np.arange(_DRAWS) + 0.5) / _DRAWS
    return member.replacing(Distribution, lambda each: each.quantile(shuffler.permutation(shares)))

"""The whole group as arrays, for what can be worked out without sampling."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, pairwise, product

import numpy as np

from abm.cohort import Case, Cohort
from abm.config.traits import Distribution
from abm.numerics import tails
from abm.numerics.arrays import Floats, Values
from abm.numerics.quadrature import BEYOND, FURTHEST, integrate
from abm.opinion import Skill
from abm.task import Task
from abm.world import Environment, given_noise

Outcome = Callable[[Floats], Floats]
"""From each member's chance of a wrong vote, (cases, members), to figures, (cases, figures).

The cases alternate between a positive and a negative world.
"""

_MANY = 2000
_STEP = 0.125
"""Between the normal scores at which one drawn trait is taken."""


@dataclass(frozen=True)
class Shared:
    """All that members have in common in one decision, besides the state."""

    cue: int = 0
    """+1 if the shared cue is right and -1 if it is wrong."""
    quality: float | None = None
    """The quantile of a shared quality."""
    noise: float = 0.0
    """How far the shared noise pushes towards the truth."""
    case: int = 0
    """The kind of case. Where that misleads, `cue` is about the state that is sensed."""


class Group:
    """The cohorts in order of name, so that their order in a file changes nothing.

    With a `case`, it meets only that kind, though its `skill` is still that over all kinds.
    """

    def __init__(
        self,
        cohorts: dict[str, Cohort],
        environment: Environment,
        task: Task,
        fineness: float = 1.0,
        case: int | None = None,
    ) -> None:
        self.fineness, self.case = fineness, case
        self.cohorts = {name: cohorts[name] for name in sorted(cohorts) if cohorts[name].size}
        self.environment = environment
        self.task = task
        self._known: dict[tuple[float | None, int], Floats] = {}
        self._drawn: dict[int, list[list[tuple[np.ndarray, np.ndarray]]]] = {}
        self.cases = next(iter(self.cohorts.values())).cases()
        self.size = sum(cohort.size for cohort in self.cohorts.values())

    def by_case(self) -> list[tuple[Case, "Group"]]:
        """Each kind of case that occurs, and the group as it meets that alone."""
        if len(self.cases) == 1:
            return [(self.cases[0], self)]
        common = self.cohorts, self.environment, self.task, self.fineness
        return [(x, Group(*common, number)) for number, x in enumerate(self.cases) if x.share]

    def each(self, stats: Callable[[Cohort], tuple[Values, ...]]) -> np.ndarray:
        """Some figures for every member, (figures, members), averaged over any drawn traits."""
        columns = []
        for cohort in self.cohorts.values():
            if not cohort.has(Distribution):
                found = stats(cohort.stacked())
            else:
                grids = map(self._on_a_grid, _distinct(cohort))
                means = [[np.sum(chances * x) for x in stats(member)] for member, chances in grids]
                found = tuple(np.transpose(means))
            columns.append(block := np.empty((len(found), cohort.size)))
            for row, stat in zip(block, found, strict=True):
                row[:] = stat
        return np.concatenate(columns, axis=1)

    def _on_a_grid(self, member: Cohort) -> tuple[Cohort, Floats]:
        """Its drawn traits as flat arrays, and the chance of each entry."""
        member = member.candid()
        drawn = len(member.drawn_traits)
        step = min(_STEP * drawn, 0.5) / self.fineness
        member, chances = member.on_a_grid(
            step or 1, min(FURTHEST, 4 + 10 * self.fineness / (drawn or 1))
        )
        return member.replacing(
            np.ndarray, lambda x: np.broadcast_to(x, chances.shape).ravel()
        ), chances.ravel()

    @cached_property
    def roughness(self) -> float:
        """A bound on the relative error in any group's error rate that averaging traits leaves."""
        if not any(cohort.has(Distribution) for cohort in self.cohorts.values()):
            return 0.0
        coarser = Group(self.cohorts, self.environment, self.task, 0.7, self.case)
        noises = np.array([-4.3, -1.6, 0.1, 2.2] if self.environment.correlation else [0.0])
        ours, theirs = (each._given_noise(lambda x: x, noises) for each in (self, coarser))
        scale = np.maximum(np.maximum(ours, np.array(self.skill.errors)), 1e-300)
        return float(2 * (np.abs(ours - theirs) / scale).max(axis=(0, 1)).sum() + 1e-8)

    def shared(self) -> list[tuple[float, Shared]]:
        """Each cue, quality and kind of case that members may share, with its chance."""
        accuracy = self.environment.shared_cue
        cues = [(1.0, 0)] if accuracy is None else [(accuracy, 1), (1 - accuracy, -1)]
        qualities: list[tuple[float, float | None]] = [(1.0, None)]
        if self.environment.shared_quality:
            steps = [cohort.sensor.quality_steps() for cohort in self.cohorts.values()]
            edges = np.unique(np.concatenate([[0, 1], *steps])).tolist()
            qualities = [(high - low, (low + high) / 2) for low, high in pairwise(edges)]
        cases = [(each.share, number) for number, each in enumerate(self.cases)]
        return [
            (x * y * z, Shared(cue, quality, case=case))
            for (x, cue), (y, quality), (z, case) in product(
                cues, qualities, cases if self.case is None else [(1.0, self.case)]
            )
            if x * y * z
        ]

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
        if self.environment.independent and len(self.cases) == 1:
            return outcome(np.array(self.skill.errors)), np.zeros((2, 1))
        if not self.environment.correlation:
            return self._given_noise(outcome, np.zeros(1))[0], np.zeros((2, 1))

        def weighted(noises: Floats) -> Floats:
            density = np.exp(-(noises**2) / 2) / np.sqrt(2 * np.pi)
            return density[:, None, None] * self._given_noise(outcome, noises)

        # Unlike members are added up in ways that depend on how many cases there are.
        alike = not np.ptp(self._own(), axis=1).any()
        at_once = 12 if alike and self.size <= _MANY else 1
        mean, error = integrate(weighted, self._first_cuts(), precision, BEYOND, at_once)
        return mean, error + (BEYOND if np.any(np.array(self.skill.errors)) else 0)

    def _first_cuts(self) -> list[float]:
        """When members all but move as one, look between the noises at which each turns."""
        from scipy.special import ndtri

        inner = np.array([-6.0, -3.0, 0.0, 3.0])
        if self.environment.correlation > 0.99:
            turns = np.unique(np.clip(ndtri(self._own()[:2]), -11, 11))
            if 1 < turns.size <= 200:
                inner = (turns[1:] + turns[:-1]) / 2
        return [-FURTHEST, *inner.tolist(), FURTHEST]

    def _given_noise(self, outcome: Outcome, helpful: Floats) -> Floats:
        """(noises, states, figures), for shared noise that pushes this far towards the truth."""
        rho, mean = self.environment.correlation, np.zeros(1)
        for chance, shared in self.shared():
            misses, alarms, follows, spreads = self._own(shared.quality, shared.case)
            cue_is_wrong = shared.cue * (-1 if self.cases[shared.case].misleading else 1) < 0
            own = np.array([misses, alarms])
            if rho:
                own = given_noise(own, rho, -helpful[:, None, None])
                # The chance is not linear in a trait, so average it, and not the drawn traits.
                for number in np.unique(spreads[spreads >= 0]).astype(int):
                    for state, (rates, chances) in enumerate(
                        self._drawn_errors(shared.case)[number]
                    ):
                        each = given_noise(rates, rho, -helpful[:, None]) @ chances
                        own[:, state, spreads == number] = each[:, None]
            errors = np.minimum(follows * cue_is_wrong + (1 - follows) * own, 1).reshape(
                -1, self.size
            )
            mean = mean + chance * outcome(errors).reshape(helpful.size, 2, -1)
        return mean

    def _own(self, quality: float | None = None, case: int | None = None) -> Floats:
        """Each member's own error rates, its chance of following the cue, and its spread."""
        key = quality, (self.case or 0) if case is None else case

        def stats(cohort: Cohort) -> tuple[Values, ...]:
            skill = self._sensing(cohort, *key)
            return (
                skill.miss_rate,
                skill.false_alarm_rate,
                cohort.in_case(key[1]).follows_shared_cue,
            )

        if key not in self._known:
            self._known[key] = np.vstack([self.each(stats), self._spread_numbers()])
        return self._known[key]

    def _sensing(self, cohort: Cohort, quality: float | None, case: int) -> Skill:
        """The skill of their own sensor."""
        sensor = cohort.in_case(case).sensor
        skill = (sensor if quality is None else sensor.at_quality(quality)).skill(self.task)
        return skill.misled() if self.cases[case].misleading else skill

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

    def _drawn_errors(self, case: int) -> list[list[tuple[np.ndarray, np.ndarray]]]:
        """For each distinct drawn member and state, its possible error rates and their chances."""
        if case in self._drawn:
            return self._drawn[case]
        drawn = [cohort for cohort in self.cohorts.values() if cohort.has(Distribution)]
        found = self._drawn[case] = []
        for member, chances in (self._on_a_grid(x) for cohort in drawn for x in _distinct(cohort)):
            skill = self._sensing(member, None, case)
            rates = (
                np.broadcast_to(x, chances.size) for x in (skill.miss_rate, skill.false_alarm_rate)
            )
            distinct = (np.unique(each, return_inverse=True) for each in rates)
            found.append([(values, np.bincount(place, chances)) for values, place in distinct])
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
        thin, order = copy(self), np.lexsort(self._own()[:3])
        kept = order[((np.arange(size) + 0.5) * self.size / size).astype(int)]
        keys = {(None, self.case or 0), *((x.quality, x.case) for _, x in self.shared())}
        thin.size, thin._known = size, {key: self._own(*key)[:, kept] for key in keys}
        return thin


def _distinct(cohort: Cohort) -> list[Cohort]:
    return cohort.members() if cohort.has(tuple) else [cohort]

"""When members' opinions arrive, and so how long a rule waits for the last that it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.integrate import cumulative_simpson

from abm.group import Group, Shared
from abm.interaction.stopping import follows_the_best
from abm.numerics.arrays import Floats
from abm.pools import tie_tolerance
from abm.rules import Rule, ballots_for_votes
from abm.sensors import Diffusion

_REACH = 8.0
_MOST_POINTS, _POINTS_IN_ALL = 2048, 100_000


@dataclass(frozen=True)
class Arrivals:
    """The timed members' chances of having spoken by each of some ascending times, from 0.

    The times of even number are the edges of cells, and the others are their middles.
    """

    times: Floats
    spoken: Floats
    """As (kinds of member, wrongly or rightly, times). At a deadline it is neither."""
    waiting: Floats
    """As (kinds of member, times)."""
    members: np.ndarray
    """How many there are of each kind."""

    def integral(self, at_middles: Floats, since: float = 0.0) -> Floats:
        """Over time, of values that have the cells as their last axis."""
        return at_middles @ np.diff(np.maximum(self.times[::2], since))


@dataclass(frozen=True)
class _Course:
    """A possible member: how likely it is, and its chances of having spoken by its own times."""

    kind: int
    chance: float
    times: Floats
    spoken: Floats


class Times:
    """The times of one group in one kind of case."""

    def __init__(self, group: Group) -> None:
        self.group = group
        cohorts = group.cohorts.values()
        self.timed = [each for each in cohorts if isinstance(each.sensor, Diffusion)]
        self.asked = group.size - sum(each.size for each in self.timed)
        self._arrivals, self._last = cache(self._arrivals_given), cache(self._wait_for_all)

    def of(self, rule: Rule) -> tuple[float, float]:
        """The mean time of a rule that does not stop early, and its error."""
        if not self.timed:
            return 1.0 if follows_the_best(rule) else float(self.asked), 0.0
        if follows_the_best(rule):
            return self._wait_for_the_best(rule)
        return self._last(not rule.votes_only)

    def _wait_for_all(self, confident: bool) -> tuple[float, float]:
        def last(each: Arrivals) -> Floats:
            done = np.prod((1 - each.waiting[:, 1::2]) ** each.members[:, None], axis=0)
            return self.asked + each.integral(1 - done, self.asked)

        return self._over_states(last, confident)

    def _wait_for_the_best(self, rule: Rule) -> tuple[float, float]:
        group = self.group
        strength = np.abs(ballots_for_votes(rule, group.skill, group.task, group.size)[0])
        best = strength >= strength.max() - tie_tolerance(group.size)
        sizes = [each.size for each in group.cohorts.values()]
        timed = np.repeat([isinstance(x.sensor, Diffusion) for x in group.cohorts.values()], sizes)

        def mean(each: Arrivals) -> Floats:
            times = np.ones(group.size)
            times[timed] = np.repeat(each.integral(each.waiting[:, 1::2]), each.members)
            return times[best].mean()

        return self._over_states(mean, False)

    def _over_states(
        self, time: Callable[[Arrivals], Floats], confident: bool
    ) -> tuple[float, float]:
        prior = self.group.task.prior
        mean, error = self.by_state(time, confident) @ [prior, 1 - prior]
        return float(mean), float(error)

    def by_state(
        self, figures: Callable[[Arrivals], Floats], confident: bool, most: int = _MOST_POINTS
    ) -> Floats:
        """The mean figures and their errors, with a last axis for the positive and negative state.

        The error falls with the square of the step, so two grids give a better value than either.
        """
        found = np.zeros(1)
        for chance, shared in self.group.shared():
            fine, coarse = (
                np.transpose(
                    [figures(self._arrivals(x, shared, confident, most, y)) for x in (1, -1)]
                )
                for y in (1, 2)
            )
            better = np.maximum(fine + (fine - coarse) / 3, 0)
            found = found + chance * np.array([better, np.abs(fine - coarse) + 1e-6 * fine])
        return found

    def _arrivals_given(
        self, state: int, shared: Shared, confident: bool, most: int, coarseness: int
    ) -> Arrivals:
        cells = sum(each.on_a_grid(0.5, 6)[1].size for each in self.timed)
        points = max(min(most, _POINTS_IN_ALL // cells), 128) // 4 * 4 // coarseness
        courses = list(self._courses(state, shared, confident, points, 0.5 * coarseness**0.5))
        firsts, lasts = ([each.times[end] for each in courses] for end in (0, -1))
        # Spaced by ratios from the earliest time, and with an edge wherever a deadline may be.
        soonest = min(2 * each.times[0] - each.times[points // 8] for each in courses)
        origin = max(min(min(firsts) * (1 - 1e-9), soonest), 0.0)
        edges = origin + np.geomspace(min(firsts) - origin, max(lasts) - origin, points)
        edges = np.unique([0, self.asked, *edges, *lasts])
        times = np.interp(np.arange(2 * edges.size - 1) / 2, np.arange(edges.size), edges)
        members = np.concatenate([[1] * x.size if x.has(tuple) else [x.size] for x in self.timed])
        spoken = np.zeros((members.size, 2, times.size))
        waiting = np.zeros((members.size, times.size))
        for each in courses:
            own = np.array([np.interp(times, each.times, side, left=0) for side in each.spoken])
            spoken[each.kind] += each.chance * own
            waiting[each.kind] += each.chance * (times < each.times[-1]) * (1 - own.sum(axis=0))
        return Arrivals(times, spoken, np.clip(waiting, 0, 1), members)

    def _courses(
        self, state: int, shared: Shared, confident: bool, points: int, step: float
    ) -> Iterator[_Course]:
        misled, first = self.group.cases[shared.case].misleading, 0
        met = -state if misled else state
        for cohort in self.timed:
            grid, weights = cohort.on_a_grid(step, 6, spare_axes=1)
            own = grid.in_case(shared.case)
            sensor = own.sensor if shared.quality is None else own.sensor.at_quality(shared.quality)
            assert isinstance(sensor, Diffusion)
            lag = sensor.non_decision_time + confident * sensor.confidence_delay
            for quality, chance in zip(*sensor.mixture(), strict=True):
                times, spoken = _gathering(sensor, met * quality, points)
                spoken = spoken[::-1] if state > 0 else spoken
                # One who follows the shared cue takes as long as it would have.
                says = np.equal([-1, 1], shared.cue * met * state)
                follows, either = own.follows_shared_cue, spoken[0] + spoken[1]
                spoken = [
                    (1 - follows) * x + follows * y * either
                    for x, y in zip(spoken, says, strict=True)
                ]
                times, *spoken = np.broadcast_arrays(times + lag, *spoken, weights)[:3]
                for cell in np.ndindex(weights.shape[:-1]):
                    sides = np.array([each[cell] for each in spoken])
                    yield _Course(first + cell[0], chance * weights[cell][0], times[cell], sides)
            first += len(weights)


def _gathering(sensor: Diffusion, multiple: float, points: int) -> tuple[Floats, list[Floats]]:
    """Times up to the last possible, and the chances of having reached each bound by then."""
    upper, unit = sensor.process(multiple), sensor.units[1]
    shares = np.linspace(0, 1, points + 1)
    if not upper.bounded:
        return unit * (1 - 1e-9 * (1 - shares)), [np.zeros(points + 1)] * 2
    sides = upper, upper.mirrored()
    (first, last), (other, _) = (each.times(_REACH) for each in sides)
    first = np.minimum(np.minimum(first, other), last * (1 - 1e-9))
    time = first * (last / first) ** shares
    densities = (np.log(last / first) / points * time * x.time_density(time) for x in sides)
    return time * unit, [cumulative_simpson(each, initial=0) for each in densities]

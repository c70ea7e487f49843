"""Diffusion members who decide at their own pace, each decision pushing the neighbours.

Paths are drawn in pieces whose crossings of a bound are sampled exactly, so there is no step bias.
"""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from abm.cohort import Cohort
from abm.interaction.networks import Graphs
from abm.interaction.reporting import misjudgement
from abm.interaction.signals import signal
from abm.interaction.talk import DeliberationPool
from abm.numerics.arrays import Array, Signs, Values
from abm.numerics.draws import normal_pair
from abm.numerics.kernels import compiled, fresh_key, uniform
from abm.sensors.wiener import inverse_gaussian, log_likelihood
from abm.world import World

# Evidence is measured in units of each member's noise, so that σ = 1 throughout.
_TRAITS = np.dtype(
    [
        (name, float)
        for name in (
            "velocity",  # ±μ, with this decision's hidden quality
            "drift",
            "bound",
            "deadline",
            "push",  # the evidence that one unit of llr is worth
            "misjudgement",
            "inflation",
            "levels",
        )
    ]
)
_PATH = np.dtype([(name, float) for name in ("since", "position", "until", "next_position")])
_DRAWS = np.dtype([("key", np.uint64), ("drawn", np.int64), ("spare", float)])
"""Stands for a generator, at a fraction of the cost of a call to NumPy's."""


class Cascade(DeliberationPool):
    """A decision adds its llr to each undecided neighbour's evidence, and may set off more."""

    times: np.ndarray
    """When each member decided, as (replicates, members)."""
    waves: np.ndarray
    """The order of those decisions, counting from 1. A cascade is several waves at one time."""

    def __init__(
        self, world: World, graphs: Graphs, members: Sequence[Cohort], rng: np.random.Generator
    ) -> None:
        super().__init__(world.size, graphs)
        self._rng = rng
        sensors: list[Any] = [member.sensor for member in members]
        self._traits = np.empty((world.size, len(members)), _TRAITS)
        self._mixtures = np.zeros((len(members), 2, max(len(each.qualities) for each in sensors)))
        for i, (member, sensor) in enumerate(zip(members, sensors, strict=True)):
            qualities, chances = sensor.mixture()
            self._mixtures[i, 1] = -np.inf
            self._mixtures[i, :, : qualities.size] = qualities, np.log(chances)
            traits, drift = self._traits[:, i], sensor.drift / sensor.noise
            traits["velocity"] = sensor.signed_drift(world, rng) / sensor.noise
            traits["drift"] = drift
            traits["bound"] = np.inf if sensor.bound is None else sensor.bound / sensor.noise
            traits["deadline"] = np.inf if sensor.deadline is None else sensor.deadline
            traits["push"] = 1 / np.maximum(2 * drift * (qualities @ chances), 1e-12)
            traits["misjudgement"] = misjudgement(member, rng, world.size)
            traits["inflation"] = member.inflation
            traits["levels"] = member.signal_levels or 0

    def add(self, ballots: Array) -> None:
        """Opinions formed alone play no part: here the evidence is gathered in company."""

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        """Nor do bare votes."""

    def deliberate(self) -> None:
        graphs = self.graphs
        self.views = np.zeros(self._traits.shape, np.int8)
        self.times = np.empty(self._traits.shape)
        self.waves = np.empty(self._traits.shape, np.int32)
        self.cascades = np.zeros(graphs.members + 1)
        largest = np.zeros(self.size)
        for piece in self.pieces(1000 * graphs.members + 10 * graphs.starts[graphs.members]):
            _run(
                np.array([(fresh_key(self._rng), 0, np.nan)], _DRAWS),
                (self._traits, self._mixtures, np.zeros(graphs.members, _PATH)),
                (graphs.starts, graphs.neighbours, graphs.reuse),
                (self.views, self.times, self.waves, self.cascades, largest),
                *piece,
            )
        self.stats = {"mean_time": self.times.max(axis=1), "mean_largest_cascade": largest}


@compiled
def _run(draws: Any, members: Any, links: Any, results: Any, begin: int, end: int) -> None:
    """Play out each of these replicate groups in order of events."""
    rng, (all_traits, mixtures, paths) = draws[0], members
    starts, neighbours, reuse = links
    all_views, times, waves, cascades, largest = results
    due, deciding = np.empty(paths.size, np.int64), np.empty(paths.size, np.int64)
    for replicate in range(begin, end):
        traits, views = all_traits[replicate], all_views[replicate]
        first = replicate // reuse * traits.size
        for i in range(traits.size):
            _plan(rng, traits[i], paths[i], 0.0, 0.0)
        events = [(paths[i].until, i) for i in range(traits.size)]
        heapq.heapify(events)
        wave, undecided = 0, traits.size
        while undecided:
            now, size = events[0][0], 0
            # Most events only end a piece of one path, which then goes on.
            path, own = paths[events[0][1]], traits[events[0][1]]
            going = abs(path.next_position) < own.bound and now < own.deadline
            if going and path.until == now and views[events[0][1]] == 0:
                _plan(rng, own, path, now, path.next_position)
                heapq.heapreplace(events, (path.until, events[0][1]))
                continue
            waiting = 0
            while events and events[0][0] == now:
                i = heapq.heappop(events)[1]
                if views[i] == 0 and paths[i].until == now:
                    paths[i].since, paths[i].position = now, paths[i].next_position
                    due[waiting], waiting, paths[i].until = i, waiting + 1, -1.0
            sparked = False
            for k in range(waiting):
                sparked |= abs(paths[due[k]].position) >= traits[due[k]].bound
            # Each wave's decisions all land before the next wave looks at its evidence.
            while waiting:
                decided = 0
                for k in range(waiting):
                    i = due[k]
                    x = paths[i].position
                    if views[i] == 0 and (abs(x) >= traits[i].bound or now >= traits[i].deadline):
                        views[i], times[replicate, i] = 1 if x > 0 else -1, now
                        deciding[decided], decided = i, decided + 1
                    elif views[i] == 0:
                        _plan(rng, traits[i], paths[i], now, x)
                        heapq.heappush(events, (paths[i].until, i))
                size, wave = size + decided, wave + (decided > 0)
                waiting = 0
                for k in range(decided):
                    i = deciding[k]
                    waves[replicate, i] = wave
                    said = _announce(traits[i], mixtures, i, paths[i].position, now)
                    for link in range(starts[first + i], starts[first + i + 1]):
                        j = neighbours[link]
                        if views[j] == 0:
                            if paths[j].until >= 0:
                                _catch_up(rng, traits[j], paths[j], now)
                                due[waiting], waiting = j, waiting + 1
                            paths[j].position += said * traits[j].push
            if sparked:
                cascades[size] += 1
                largest[replicate] = max(largest[replicate], size)
            undecided -= size


@compiled(inline="always")
def _uniform(rng: Any) -> float:
    rng.drawn += 1
    return uniform(rng.key, rng.drawn)


@compiled(inline="always")
def _normal(rng: Any) -> float:
    value, rng.spare = rng.spare, np.nan
    if np.isnan(value):
        value, rng.spare = normal_pair(rng.key, rng.drawn + 1)
        rng.drawn += 2
    return value


@compiled(inline="always")
def _touch_chance(start: float, end: float, bound: float, duration: float) -> float:
    """The chance that a path between two points touched an upper bound."""
    room = 2 * max((bound - start) * (bound - end), 0.0)
    return np.exp(-room / duration) if room < 37 * duration else 0.0


@compiled
def _plan(rng: Any, traits: Any, path: Any, now: float, position: float) -> None:
    """Draw the next piece of a path, cut short where it first touches a bound."""
    # To touch both bounds it must go this far, which is eight standard deviations.
    both = 3 * traits.bound - abs(position)
    until = min(now + max(both**2 / 64, now * 1e-15), traits.deadline)
    duration = until - now
    end = position + traits.velocity * duration + np.sqrt(duration) * _normal(rng)
    path.since, path.position, path.until, path.next_position = now, position, until, end
    for side in (1.0, -1.0):
        chance = _touch_chance(side * position, side * end, traits.bound, duration)
        if chance and _uniform(rng) < chance:
            # For a Brownian bridge, time before the touch over time after is inverse Gaussian.
            ahead, behind = traits.bound - side * position, abs(traits.bound - side * end)
            odds = inverse_gaussian(_normal(rng) ** 2 / 2, _uniform(rng), ahead * behind / duration)
            touch = now + duration / (1 + duration / (odds * ahead**2))
            if touch <= path.until:
                path.until, path.next_position = touch, side * traits.bound


@compiled
def _catch_up(rng: Any, traits: Any, path: Any, now: float) -> None:
    """Drop the planned future, and find the position now, given that no bound was touched."""
    duration, start = now - path.since, path.position
    while duration > 0:
        path.position = start + traits.velocity * duration + np.sqrt(duration) * _normal(rng)
        above = _touch_chance(start, path.position, traits.bound, duration)
        below = _touch_chance(-start, -path.position, traits.bound, duration)
        if not above + below or _uniform(rng) >= above + below:
            break
    path.since, path.until = now, -1.0


@compiled(inline="always")
def _announce(traits: Any, mixtures: np.ndarray, member: int, position: float, now: float) -> float:
    """The llr (Marshall eq. 9) of stopping here and now, as the member reports it."""
    # Neighbours see a decision, not how far past the bound it was pushed.
    evidence = traits.drift * min(max(position, -traits.bound), traits.bound)
    budget = traits.drift**2 * now
    for_yes = for_no = 0.0
    for k in range(mixtures.shape[2]):
        quality, log_chance = mixtures[member, 0, k], mixtures[member, 1, k]
        yes = log_chance + log_likelihood(quality, evidence, budget)
        no = log_chance + log_likelihood(quality, -evidence, budget)
        for_yes, for_no = (np.logaddexp(for_yes, yes), np.logaddexp(for_no, no)) if k else (yes, no)
    return signal(traits.misjudgement * (for_yes - for_no), traits.inflation, int(traits.levels))

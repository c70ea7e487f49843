"""Diffusion members who decide at their own pace, each decision pushing the neighbours."""

import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from abm.cohort import Cohort
from abm.interaction.networks import Graphs
from abm.interaction.reporting import misjudgement
from abm.interaction.signals import signal
from abm.interaction.talk import DeliberationPool
from abm.numerics.arrays import Array, Signs, Values, is_always
from abm.numerics.kernels import compiled
from abm.sensors import Diffusion
from abm.sensors.diffusion.evidence import log_likelihood, terms
from abm.sensors.diffusion.pieces import PATH, TRAITS, bound_at, catch_up, draws_from, goes_on, plan
from abm.world import World, normals

# Evidence is in units of each member's noise. `push` is the evidence that a unit of llr is worth.
_OWN = ("drift", "drift_sd", "push", "misjudgement", "inflation", "levels")
_TRAITS = np.dtype([(name, float) for name in _OWN] + TRAITS)
_CERTAIN = 1e12


class CascadePool(DeliberationPool):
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
            traits = self._traits[:, i]
            for where, own, met in member.in_world(world):
                for name, values in _traits_of(own, met, rng).items():
                    traits[name] = (
                        values if where is None else np.where(where, values, traits[name])
                    )

    def add_from(self, seat: int, ballots: Array) -> None:
        """Opinions formed alone play no part: here the evidence is gathered in company."""

    def add_votes(self, vote: Signs, if_yes: Values, if_no: Values) -> None:
        """Nor do bare votes."""

    def deliberate(self) -> None:
        graphs = self.graphs.reversed()  # who hears each member
        self.views = np.zeros(self._traits.shape, np.int8)
        self.times = np.empty(self._traits.shape)
        self.waves = np.empty(self._traits.shape, np.int32)
        self.cascades = np.zeros(graphs.members + 1)
        largest = np.zeros(self.size)
        for piece in self.pieces(1000 * graphs.members + 10 * graphs.starts[graphs.members]):
            _run(
                draws_from(self._rng),
                (self._traits, self._mixtures, np.zeros(graphs.members, PATH)),
                (graphs.starts, graphs.neighbours, graphs.reuse),
                (self.views, self.times, self.waves, self.cascades, largest),
                *piece,
            )
        self.reached_at = last = self.times.max(axis=1)
        self.stats = {"mean_time": last, "mean_largest_cascade": largest}


def _traits_of(member: Cohort, world: World, rng: np.random.Generator) -> dict[str, Values]:
    """It starts from the prior and costs, and so may have decided before it sees anything."""
    sensor = member.sensor
    assert isinstance(sensor, Diffusion)
    drift, spread = sensor.drift / sensor.noise, sensor.drift_sd / sensor.noise
    velocity = drift * sensor.multiples(world, sensor.quantiles(world, rng))
    if not is_always(spread, 0):
        velocity = velocity + spread * normals(rng, world.size)
    bound = np.inf if sensor.bound is None else sensor.bound / sensor.noise
    push = 1 / np.maximum(2 * drift * np.dot(*sensor.mixture()), 1e-12)
    furthest = np.minimum(bound, _CERTAIN)
    return {
        "velocity": velocity,
        "start": np.clip(sensor.start / sensor.noise + push * world.task.bias, -furthest, furthest),
        "bound": bound,
        "collapse": sensor.collapse,
        "deadline": np.inf if sensor.deadline is None else sensor.deadline,
        "drift": drift,
        "drift_sd": spread,
        "push": push,
        "misjudgement": misjudgement(member, rng, world.size),
        "inflation": member.inflation,
        "levels": member.signal_levels or 0,
    }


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
            paths[i].until, paths[i].next_position = 0.0, traits[i].start
            if goes_on(traits[i], traits[i].start, 0.0):
                plan(rng, traits[i], paths[i], 0.0, traits[i].start)
        events = [(paths[i].until, i) for i in range(traits.size)]
        heapq.heapify(events)
        wave, undecided = 0, traits.size
        while undecided:
            now, size = events[0][0], 0
            # Most events only end a piece of one path, which then goes on.
            path, own = paths[events[0][1]], traits[events[0][1]]
            current = path.until == now and views[events[0][1]] == 0
            if current and goes_on(own, path.next_position, now):
                plan(rng, own, path, now, path.next_position)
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
                sparked |= abs(paths[due[k]].position) >= bound_at(traits[due[k]], now)
            # Each wave's decisions all land before the next wave looks at its evidence.
            while waiting:
                decided = 0
                for k in range(waiting):
                    i = due[k]
                    x = paths[i].position
                    if views[i] == 0 and not goes_on(traits[i], x, now):
                        views[i], times[replicate, i] = 1 if x > 0 else -1, now
                        deciding[decided], decided = i, decided + 1
                    elif views[i] == 0:
                        plan(rng, traits[i], paths[i], now, x)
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
                                catch_up(rng, traits[j], paths[j], now)
                                due[waiting], waiting = j, waiting + 1
                            paths[j].position += said * traits[j].push
            if sparked:
                cascades[size] += 1
                largest[replicate] = max(largest[replicate], size)
            undecided -= size


@compiled(inline="always")
def _announce(traits: Any, mixtures: np.ndarray, member: int, position: float, now: float) -> float:
    """The llr (Marshall eq. 9) of stopping here and now, as the member reports it."""
    # Neighbours see a decision, not how far past the bound it was pushed.
    bound, own = bound_at(traits, now), (traits.start, traits.drift, 1.0, traits.drift_sd**2)
    evidence, budget = terms(min(max(position, -bound), bound), now, own, 0)
    for_yes = for_no = 0.0
    for k in range(mixtures.shape[2]):
        quality, log_chance = mixtures[member, 0, k], mixtures[member, 1, k]
        yes = log_chance + log_likelihood(quality, evidence, budget)
        no = log_chance + log_likelihood(quality, -evidence, budget)
        for_yes, for_no = (np.logaddexp(for_yes, yes), np.logaddexp(for_no, no)) if k else (yes, no)
    return signal(traits.misjudgement * (for_yes - for_no), traits.inflation, int(traits.levels))

"""Diffusion decisions drawn by inversion, for a member whose traits are the same in every group.

Each quality has a table of the times at each bound and, under a deadline, one of the places there.
Beside each is a table of the llr. All are turned so that the drift is upwards, so a member who
starts off centre has them for each state.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import uint64

from abm.numerics.arrays import Floats, Signs
from abm.numerics.compiling import compiled
from abm.numerics.draws import (
    FUSED,
    PIECE,
    Exactly,
    cubic_at,
    exactly,
    locate,
    table_of,
    table_places,
)
from abm.numerics.kernels import fresh_key, uniform
from abm.numerics.quadrature import quantiles
from abm.sensors.diffusion.passage import Process

if TYPE_CHECKING:
    from abm.sensors.diffusion import Diffusion

_REACH = 9.0


@dataclass(frozen=True)
class _Ending:
    """The times at which a process reaches its upper bound, or its places at the deadline."""

    process: Process
    late: bool
    chance: float
    inverse: Exactly

    @classmethod
    def at_bound(cls, own: Process) -> "_Ending":
        ends = np.log(own.times(_REACH))
        chance, logs = quantiles(lambda x: np.exp(x) * own.time_density(np.exp(x)), *ends)
        return cls(own, False, chance, lambda shares, upper: np.exp(logs(shares, upper)))

    @classmethod
    def at_deadline(cls, own: Process) -> "_Ending":
        low, high = map(float, own.places(_REACH, -1))
        return cls(own, True, *quantiles(own.place_density, low, high))


class TabledPaths:
    """The tables of one sensor, which has a bound."""

    def __init__(self, sensor: "Diffusion") -> None:
        self._sensor, self._endings = sensor, list[_Ending]()
        states, steps = (1, -1) if sensor.start else (1,), sensor.quality_steps()
        self._steps = np.concatenate([steps, [1], 1 + steps]) if sensor.start else steps
        plain, chances = sensor.process(1.0).is_plain, []
        for state in states:
            for quality in sensor.mixture()[0].tolist():
                own = sensor.process(quality)
                own = replace(own, start=state * own.start)
                found = [ahead := _Ending.at_bound(own)]
                # A plain process takes as long to either bound, so one table serves both.
                behind = ahead.chance * float(np.exp(-2 * own.drift))
                if not plain:
                    found.append(_Ending.at_bound(own.mirrored()))
                    behind = found[-1].chance
                if sensor.deadline is not None:
                    found.append(_Ending.at_deadline(own))
                totals = np.cumsum([ahead.chance, behind, found[-1].chance * found[-1].late])
                chances.append(totals[:2] / totals[2])
                self._endings += found
        self._chances = np.ascontiguousarray(np.transpose(chances))
        self._layout = len(found), int(not plain), len(found) - 1
        """How many tables a quality has, and which are for the bound behind and the deadline."""
        self._values, self._llrs = np.concatenate([*map(self._tables, self._endings)], axis=1)
        self._llrs[np.isnan(self._values)] = np.nan

    def _tables(self, ending: _Ending) -> list[Floats]:
        values = np.concatenate([ending.inverse(table_places(), x) for x in (False, True)])
        return [table_of(values), table_of(self._llr(ending, values))]

    def _llr(self, ending: _Ending, values: Floats) -> Floats:
        own, (scale, unit) = ending.process, self._sensor.units
        place, time = (values, own.deadline) if ending.late else (own.bound(values), values)
        position = (place - own.start) * scale + self._sensor.start + np.zeros(values.size)
        return self._sensor.llr(position, time * unit)

    def draw(
        self, rng: np.random.Generator, state: Signs, quantile: Floats
    ) -> tuple[Signs, Floats, Floats, Floats]:
        """Each path's vote, llr, position and time, with the quality that its `quantile` gives."""
        sensor, key = self._sensor, fresh_key(rng)
        scale, unit = map(float, sensor.units)
        if sensor.start:
            quantile = np.minimum(quantile, 1 - 2**-52) + (state < 0)
        tables, units = (self._values, self._llrs), (scale, unit, sensor.deadline or np.inf)
        *found, missing = _draw(
            key, state, quantile, self._steps, self._chances, *self._layout, *tables, *units
        )
        vote, llr, place, time = found
        if missing:
            for i in np.flatnonzero(np.isnan(llr)):
                row = int(self._steps.searchsorted(quantile[i], "right"))
                ends = int(self._chances[:, row].searchsorted(uniform(key, 2 * i), "right"))
                ending = self._endings[self._layout[0] * row + (0, *self._layout[1:])[ends]]
                value = exactly(ending.inverse, np.array([uniform(key, 2 * i + 1)]))
                side = -state[i] if ends == 1 else state[i]
                llr[i] = side * self._llr(ending, value)[0]
                if ending.late:
                    place[i] = side * value[0] * scale
                    vote[i] = 1 if place[i] > 0 else -1
                else:
                    time[i] = value[0] * unit
        if sensor.collapse:
            bounds = time * -sensor.collapse
            _keep_within(place, np.exp(bounds, out=bounds), scale)
        return vote, llr, place, time


@compiled
def _keep_within(places: Floats, bounds: Floats, scale: float) -> None:
    for i in range(places.size):
        places[i] = min(max(places[i], -scale * bounds[i]), scale * bounds[i])


@compiled(fastmath=FUSED)
def _draw(
    key: Any,
    state: Signs,
    quantile: Floats,
    steps: Floats,
    chances: Floats,
    kinds: int,
    behind: int,
    overdue: int,
    values: Floats,
    llrs: Floats,
    scale: float,
    unit: float,
    deadline: float,
) -> Any:
    """In several loops over each piece, since all but the look-up run on many values at once."""
    size, length = state.size, values.size // (kinds * chances.shape[1])
    votes, found, places, times = (
        np.empty(size, np.int8),
        np.empty(size),
        np.empty(size),
        np.empty(size),
    )
    firsts, alongs, ends = np.empty(PIECE, np.uint32), np.empty(PIECE), np.empty(PIECE)
    ahead, in_time, missing = np.empty(PIECE), np.empty(PIECE), 0
    for start in range(0, size, PIECE):
        piece = slice(start, start + PIECE)
        states, met, vote, llr, place, time = (
            state[piece],
            quantile[piece],
            votes[piece],
            found[piece],
            places[piece],
            times[piece],
        )
        firsts[:], ahead[:], in_time[:] = 0, chances[0, 0], chances[1, 0]
        for k in range(steps.size):
            step, first, right, prompt = (
                steps[k],
                np.uint32((k + 1) * kinds * length),
                chances[0, k + 1],
                chances[1, k + 1],
            )
            for i in range(vote.size):
                firsts[i] = first if met[i] >= step else firsts[i]
                ahead[i] = right if met[i] >= step else ahead[i]
                in_time[i] = prompt if met[i] >= step else in_time[i]
        for i in range(vote.size):
            share = uniform(key, 2 * (start + i))
            ends[i] = 1.0 if share < ahead[i] else (-1.0 if share < in_time[i] else 0.0)
            cubic, alongs[i] = locate(uniform(key, 2 * (start + i) + 1))
            firsts[i] += np.uint32(
                cubic + length * (overdue if ends[i] == 0 else behind * (ends[i] < 0))
            )
        for i in range(vote.size):
            time[i] = cubic_at(values, uint64(firsts[i]), alongs[i])
            llr[i] = cubic_at(llrs, uint64(firsts[i]), alongs[i])
        for i in range(vote.size):
            value, late = time[i], ends[i] == 0
            side = states[i] * (1.0 if late else ends[i])
            place[i], time[i] = (
                side * scale * (value if late else 1.0),
                deadline if late else value * unit,
            )
            llr[i] *= side
            vote[i] = 1 if place[i] > 0 else -1
            missing += llr[i] != llr[i]
    return votes, found, places, times, missing

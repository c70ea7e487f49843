"""Diffusion decisions drawn by inversion, for a member whose traits are the same in every group.

Each quality has a table of the times at a bound and, under a deadline, one of the places there.
Beside each is a table of the llr. Units are such that the bounds are ±1 and the noise is 1.
"""

from collections.abc import Callable, Sequence
from typing import Any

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
from abm.numerics.kernels import uniform
from abm.numerics.quadrature import quantiles
from abm.sensors import passage

_REACH = 9.0


class TabledPaths:
    """`llr` takes places and times."""

    def __init__(
        self, drifts: Floats, deadline: float, llr: Callable[[Floats, Floats], Floats]
    ) -> None:
        self._deadline, self._llr = deadline, llr
        self._inverses: list[Exactly] = []
        self._kinds = 1 + int(np.isfinite(deadline))
        chances: list[Any] = []
        for drift in drifts.tolist():
            in_time, times = _times(drift, deadline)
            late, places = _places(drift, deadline) if self._kinds > 1 else (0.0, times)
            self._inverses += [times, places][: self._kinds]
            in_time /= in_time + late
            chances.append([in_time * passage.chance_of_side(drift), in_time])
        self._chances = np.ascontiguousarray(np.transpose(chances))
        tables: list[Sequence[Floats]] = []
        for number, inverse in enumerate(self._inverses):
            values = np.concatenate([inverse(table_places(), upper) for upper in (False, True)])
            tables.append([table_of(values), table_of(self._evidence(number, values))])
        self._values, self._llrs = np.concatenate(tables, axis=1)
        self._llrs[np.isnan(self._values)] = np.nan

    def _evidence(self, number: int, values: Floats) -> Floats:
        if number % self._kinds:
            return self._llr(values, np.full(values.size, self._deadline))
        return self._llr(np.ones(values.size), values)

    def draw(
        self, key: Any, state: Signs, quantile: Floats, steps: Floats, scale: float, unit: float
    ) -> tuple[Signs, Floats, Floats, Floats]:
        """Each path's vote, llr, place and time, with the quality that its `quantile` gives.

        Places are multiplied by `scale`, and times by `unit`.
        """
        tables, units = (self._values, self._llrs), (scale, unit, self._deadline * unit)
        *found, missing = _draw(
            key, state, quantile, steps, self._chances, self._kinds, *tables, *units
        )
        vote, llr, place, time = found
        for i in np.flatnonzero(np.isnan(llr)) if missing else ():
            number = self._kinds * int(steps.searchsorted(quantile[i], "right"))
            late = uniform(key, 2 * i) >= self._chances[1, number // self._kinds]
            number += late
            value = exactly(self._inverses[number], np.array([uniform(key, 2 * i + 1)]))
            side = state[i] if late else vote[i]
            llr[i] = side * self._evidence(number, value)[0]
            place[i], time[i] = (
                (side * value[0] * scale, time[i]) if late else (place[i], value[0] * unit)
            )
            vote[i] = 1 if place[i] > 0 else -1
        return vote, llr, place, time


def _times(drift: float, deadline: float) -> tuple[float, Exactly]:
    ends = np.log(passage.times(drift, deadline, _REACH))
    total, logs = quantiles(lambda x: np.exp(x) * passage.time_density(np.exp(x), drift), *ends)
    return total, lambda shares, upper: np.exp(logs(shares, upper))


def _places(drift: float, deadline: float) -> tuple[float, Exactly]:
    ends = np.clip(drift * deadline + _REACH * np.sqrt(deadline) * np.array([-1, 1]), -1, 1)
    return quantiles(lambda x: passage.place_density(x, drift, deadline, True), *ends)


@compiled(fastmath=FUSED)
def _draw(
    key: Any,
    state: Signs,
    quantile: Floats,
    steps: Floats,
    chances: Floats,
    kinds: int,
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
            firsts[i] += np.uint32(cubic + (length if ends[i] == 0 else 0))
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

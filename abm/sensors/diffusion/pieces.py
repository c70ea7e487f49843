"""A diffusion path drawn a piece at a time, from any start and between bounds that may close.

Whether and when a piece touches a straight line is drawn exactly, so there is no step bias. A
closing bound lies outside its tangent, so a path that touches the tangent goes on from there, and
in a few pieces is at the bound. The noise is 1.
"""

from typing import Any

import numpy as np

from abm.numerics.arrays import Floats, Values
from abm.numerics.draws import normal_pair
from abm.numerics.kernels import compiled, fresh_key, uniform
from abm.sensors.diffusion.wiener import inverse_gaussian

TRAITS = [(name, float) for name in ("velocity", "start", "bound", "collapse", "deadline")]
PATH = np.dtype([(name, float) for name in ("since", "position", "until", "next_position")])
_DRAWS = np.dtype([("key", np.uint64), ("drawn", np.int64), ("spare", float)])


def draws_from(rng: np.random.Generator) -> np.ndarray:
    """Its one entry stands for a generator, at a fraction of the cost of a call to NumPy's."""
    return np.array([(fresh_key(rng), 0, np.nan)], _DRAWS)


def stop(
    rng: np.random.Generator, drift: Floats, start: Values, collapse: Values, deadline: Values
) -> tuple[Floats, Floats]:
    """The position and time at which each path reaches bounds that begin at ±1, or its deadline."""
    traits = np.empty(drift.size, TRAITS)
    for (name, _), values in zip(TRAITS, (drift, start, 1.0, collapse, deadline), strict=True):
        traits[name] = values
    return _stop(draws_from(rng), traits, np.zeros(1, PATH))


@compiled
def _stop(draws: Any, traits: Any, paths: Any) -> tuple[Floats, Floats]:
    positions, times = np.empty(traits.size), np.empty(traits.size)
    for i in range(traits.size):
        now, position = 0.0, traits[i].start
        while goes_on(traits[i], position, now):
            plan(draws[0], traits[i], paths[0], now, position)
            now, position = paths[0].until, paths[0].next_position
        positions[i], times[i] = position, now
    return positions, times


@compiled(inline="always")
def bound_at(traits: Any, time: float) -> float:
    """The upper one."""
    return traits.bound * np.exp(-traits.collapse * time) if traits.collapse else traits.bound


@compiled(inline="always")
def goes_on(traits: Any, position: float, time: float) -> bool:
    """Whether a path that is here now has yet to stop."""
    return abs(position) < bound_at(traits, time) and time < traits.deadline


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
def _touch_chance(before: float, after: float, duration: float) -> float:
    """The chance that a path touched a line, from how far below that it began and ended."""
    room = 2 * max(before * after, 0.0)
    return np.exp(-room / duration) if room < 37 * duration else 0.0


@compiled(inline="always")
def _longest(traits: Any, bound: float, position: float) -> float:
    """A piece so short that to touch both bounds would take eight standard deviations."""
    if np.isinf(bound):
        return np.inf
    both, speed = 3 * bound - abs(position), abs(traits.velocity) + 3 * traits.collapse * bound
    return both**2 / (64 + 2 * speed * both)


@compiled
def plan(rng: Any, traits: Any, path: Any, now: float, position: float) -> None:
    """Draw the next piece of a path, cut short where it first touches a bound's tangent."""
    bound = bound_at(traits, now)
    until = min(now + max(_longest(traits, bound, position), now * 1e-15), traits.deadline)
    duration = until - now
    end = position + traits.velocity * duration + np.sqrt(duration) * _normal(rng)
    path.since, path.position, path.until, path.next_position = now, position, until, end
    for side in (1.0, -1.0):
        ahead = bound - side * position
        behind = bound * (1 - traits.collapse * duration) - side * end
        chance = _touch_chance(ahead, behind, duration)
        if chance and _uniform(rng) < chance:
            # For a Brownian bridge, time before the touch over time after is inverse Gaussian.
            pull = ahead * abs(behind) / duration
            odds = inverse_gaussian(_normal(rng) ** 2 / 2, _uniform(rng), pull)
            taken = duration / (1 + duration / (odds * ahead**2))
            if now + taken <= path.until:
                closed, path.until = traits.collapse * taken, now + taken
                reached = bound * (1 - closed) if closed > 1e-7 else bound_at(traits, path.until)
                path.next_position = side * reached


@compiled
def catch_up(rng: Any, traits: Any, path: Any, now: float) -> None:
    """Drop the planned future, and find the position now, given that nothing was touched."""
    duration, start, first = now - path.since, path.position, bound_at(traits, path.since)
    last = first * (1 - traits.collapse * duration)
    while duration > 0:
        path.position = start + traits.velocity * duration + np.sqrt(duration) * _normal(rng)
        above = _touch_chance(first - start, last - path.position, duration)
        below = _touch_chance(first + start, last + path.position, duration)
        if not above + below or _uniform(rng) >= above + below:
            break
    path.since, path.until = now, -1.0

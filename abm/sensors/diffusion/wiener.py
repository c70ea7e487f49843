"""Exact draws of where and when a diffusion stops, with no time steps and so no step bias.

Units are such that the bounds are ±1 and the noise is 1.
"""

from functools import cache
from typing import Any

import numpy as np

from abm.numerics.arrays import Floats, Values
from abm.numerics.kernels import at, compiled, fresh_key, uniform

_BINS = 1024
_PIECE = 2048


def stop(rng: np.random.Generator, drift: np.ndarray, deadline: Values) -> tuple[Floats, Floats]:
    """The position and time at which each path reaches a bound, or else its deadline."""
    time = _passage_times(fresh_key(rng), np.abs(drift), _squeeze())
    # With symmetric bounds, which one is hit does not depend on when.
    position = _pick_bound(fresh_key(rng), np.exp(-2 * np.clip(drift, -300, 300)))
    key = fresh_key(rng)
    if np.any(time > deadline):
        _stop_at_deadline(np.random.default_rng(key), drift, deadline, position, time)
    return position, time


@compiled
def pick(quantile: np.ndarray, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`values[np.searchsorted(steps, quantile, "right")]`, ten times faster for a few steps."""
    picked = np.full(quantile.size, values[0])
    for k, step in enumerate(steps):
        value = values[k + 1]
        for i in range(quantile.size):
            picked[i] = value if quantile[i] >= step else picked[i]
    return picked


@compiled
def inverse_gaussian(half: float, share: float, speed: float) -> float:
    """The time to travel distance 1 (Michael, Schucany & Haas 1976), stable at zero speed.

    `half` is half the square of a standard normal draw, and `share` a uniform one.
    """
    early = 1 / (speed + half + np.sqrt(half * (half + 2 * speed)) + 1e-100)
    late = 1 / (speed * speed * early)
    return early if share * (1 + speed * early) <= 1 else late


@compiled
def _untouched(time: float) -> float:
    """The chance that a path which first reaches +1 at `time` has not touched -1."""
    if time > 30:
        return 0.0
    chance = 1.0
    for n in range(1, 30):
        chance += (-1.0) ** n * (2 * n + 1) * np.exp(-2 * n * (n + 1) / time)
    return chance


@cache
def _squeeze() -> np.ndarray:
    """`_untouched` at even steps of t/(1+t). It only falls, so neighbours bracket it."""
    return np.array([1.0, *(_untouched(k / (_BINS - k)) for k in range(1, _BINS)), 0.0, 0.0])


@compiled
def _half_squared_normals(key: Any, drawn: int, out: np.ndarray) -> None:
    """By Box and Muller's pairs. The sine is its series, which unlike libm's runs in parallel."""
    sines, cosines = out[: out.size // 2], out[out.size // 2 :]
    for i in range(sines.size):
        angle, series = np.pi / 2 * uniform(key, drawn + i), 1.0
        for n in range(21, 1, -2):
            series = 1 - series * angle**2 * (1 / (n * (n - 1)))
        sines[i], cosines[i] = min((angle * series) ** 2, 1.0), uniform(key, drawn + sines.size + i)
    for i in range(sines.size):
        radius = -np.log(1 - cosines[i])
        sines[i], cosines[i] = radius * sines[i], radius * (1 - sines[i])


@compiled
def _passage_times(key: Any, speed: np.ndarray, squeeze: np.ndarray) -> np.ndarray:
    """Draw the time to the bound ahead as if it were alone, until the other was not hit first."""
    time = np.empty(speed.size)
    waiting, bins = np.empty(_PIECE, np.uint32), np.empty(_PIECE, np.uint16)
    proposed, share, drawn = np.empty(_PIECE), np.empty(_PIECE), 0
    for first in range(0, speed.size, _PIECE):
        speeds, times = speed[first : first + _PIECE], time[first : first + _PIECE]
        left = speeds.size
        for i in range(left):
            waiting[i] = i
        while left:
            _half_squared_normals(key, drawn, proposed[: left + left % 2])
            for i in range(left):
                proposed[i] = inverse_gaussian(
                    proposed[i], uniform(key, drawn + _PIECE + i), speeds[i]
                )
                share[i] = uniform(key, drawn + 2 * _PIECE + i)
                bins[i] = np.int32(_BINS - _BINS / (1 + proposed[i]))
            drawn, tried, left = drawn + 3 * _PIECE, left, 0
            for i in range(tried):
                again = share[i] >= squeeze[bins[i] + 1]
                if again & (share[i] < squeeze[bins[i]]):
                    again = share[i] >= _untouched(proposed[i])
                times[waiting[i]] = proposed[i]
                waiting[np.uint64(left)], speeds[np.uint64(left)] = waiting[i], speeds[i]
                left += again
    return time


@compiled
def _pick_bound(key: Any, odds_against: np.ndarray) -> np.ndarray:
    position = np.empty(odds_against.size)
    for i in range(position.size):
        position[i] = 1.0 if uniform(key, i) * (1 + odds_against[i]) < 1 else -1.0
    return position


@compiled
def _stayed_inside(end: float, time: float) -> float:
    """The chance that a path from 0 to `end` touched neither bound, by the method of images."""
    if abs(end) >= 1:
        return 0.0
    chance = 1.0
    for k in range(1, 2 + int(np.sqrt(20 * time))):
        images = np.exp(-2 * k * (k - end) / time) + np.exp(-2 * k * (k + end) / time)
        chance += -images if k % 2 else images
    return chance


@compiled
def _stop_at_deadline(
    rng: Any, drift: np.ndarray, deadline: Any, position: np.ndarray, time: np.ndarray
) -> None:
    """Put each late path where a free one would be, given that it touched no bound."""
    for i in range(time.size):
        limit = at(deadline, i)
        while time[i] > limit:
            position[i] = drift[i] * limit + np.sqrt(limit) * rng.standard_normal()
            if rng.random() < _stayed_inside(position[i], limit):
                time[i] = limit

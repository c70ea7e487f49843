"""The factors of `passage` for bounds ±exp(-collapse × t), which have no closed form.

A path that is at a bound now first touched one either now or earlier. That gives an integral
equation for the density of first touches (Buonocore, Giorno, Nobile & Ricciardi 1990). It is solved
without drift, and for the ratio to a free path's density, so that no tail loses its digits.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_triangular
from scipy.special import expit, zeta

from abm.numerics.arrays import Floats, Values
from abm.sensors.diffusion import passage

_STEP = 0.04
_SETTLED = 8.0
"""After wandering for so long, in units of the bound, paths are lost at a steady rate."""
Curve = Callable[[Floats], Floats]


def first_touch(start: Values, collapse: Values, time: Floats) -> Floats:
    """The density of stopping at the upper bound, over that of `_direct`."""
    return _for_each(_first_touch, time, start, collapse)


def untouched(start: Values, collapse: Values, time: Values, place: Floats) -> Floats:
    """The chance that a path which is at this place at this time touched no bound."""
    return _for_each(_untouched, place, start, collapse, time)


def _for_each(solve: Callable[..., Curve], at: Floats, *shape: Values) -> Floats:
    """Solves once for each distinct shape."""
    if not any(map(np.ndim, shape)):
        return solve(*map(float, shape))(at)
    columns = np.broadcast_arrays(*shape)
    distinct, which = np.unique(np.reshape(columns, (len(shape), -1)), axis=1, return_inverse=True)
    at, which = np.broadcast_arrays(at, which.reshape(columns[0].shape))
    found = np.empty(at.shape)
    for number, each in enumerate(distinct.T.tolist()):
        found[which == number] = solve(*each)(at[which == number])
    return found


def _log_normal(distance: Values, time: Values) -> Floats:
    return -(distance**2) / (2 * time) - np.log(2 * np.pi * time) / 2


def _direct(start: float, collapse: float, time: Floats) -> Floats:
    """The log of a density that is right at early times, before either bound is in the way."""
    bound = np.exp(-collapse * time)
    return _log_normal(bound - start, time) + np.log((1 - start) / time + collapse * bound)


def _wandered(collapse: float, time: Floats) -> Floats:
    """∫ dt / bound²."""
    return np.expm1(np.minimum(2 * collapse * time, 300)) / (2 * collapse)


@lru_cache(4096)
def _solved(start: float, collapse: float) -> tuple[Floats, Floats]:
    """The nodes, which are ln(exp(wandered) - 1), and the ratios there for each bound."""
    earliest = min((1 - abs(start)) ** 2 / 50, 0.02 * (1 - abs(start)) / collapse)
    nodes = np.arange(_SETTLED, np.log(earliest), -_STEP)[::-1]
    time = np.log1p(2 * collapse * np.logaddexp(0, nodes)) / (2 * collapse)
    bound, size = np.exp(-collapse * time), nodes.size
    widths, starts = _STEP * expit(nodes) * bound**2, (start, -start)
    logs = [_direct(each, collapse, time) for each in starts]
    now, then = np.tril_indices(size, -1)
    gap = time[now] - time[then]
    equations = np.zeros((size, 2, size, 2))
    for crosses, distance in enumerate((bound[now] - bound[then], bound[now] + bound[then])):
        flow = widths[then] * (distance / gap + collapse * bound[now])
        passing = _log_normal(distance, gap)
        for side in (0, 1):
            other = side ^ crosses
            exponent = passing + logs[other][then] - logs[side][now]
            equations[now, side, then, other] = flow * np.exp(exponent)
    # The kernel ends like a square root, of which the trapezoid rule misses this much.
    missed = zeta(-0.5) * collapse**2 * bound * widths**1.5 / np.sqrt(8 * np.pi)
    equations = equations.reshape(2 * size, 2 * size) + np.diag(np.repeat(1 + missed, 2))
    speed = collapse * bound
    first = np.transpose([((bound - x) / time + speed) / ((1 - x) / time + speed) for x in starts])
    ratios = solve_triangular(equations, first.ravel(), lower=True, check_finite=False)
    return nodes, ratios.reshape(size, 2).T


@lru_cache(8192)
def _first_touch(start: float, collapse: float) -> Curve:
    if collapse < 1e-9:
        return lambda time: passage.first_touch(start, time)
    nodes, ratios = _solved(abs(start), collapse)
    spline = CubicSpline(nodes, ratios[int(start < 0)])
    last = np.log1p(2 * collapse * np.logaddexp(0, nodes[-1:])) / (2 * collapse)

    def steady(time: Floats) -> Floats:
        """The log of the ratio, up to a constant, once only the slowest wave is left."""
        squeeze = collapse * np.exp(-2 * collapse * time) * (5 / 12 + 0.5 / np.pi**2)
        lost = np.pi**2 / 8 * _wandered(collapse, time)
        return 1.5 * collapse * time + squeeze - lost - _direct(start, collapse, time)

    def ratio(time: Floats) -> Floats:
        node = np.log(np.expm1(np.minimum(_wandered(collapse, time), 2 * _SETTLED)))
        known = np.maximum(spline(np.clip(node, nodes[0], nodes[-1])), 0)
        known = 1 + (known - 1) * np.exp(np.minimum(node - nodes[0], 0))  # it is 1 at time 0
        return known * np.exp(steady(np.maximum(time, last)) - steady(last))

    return ratio


@lru_cache(4096)
def _untouched(start: float, collapse: float, time: float) -> Curve:
    """One less the chance of a first touch at each earlier time, and of coming here from there."""
    if collapse < 1e-9:
        return lambda place: passage.untouched(start, place, time)
    top, angles = np.exp(-collapse * time), np.linspace(0, np.pi, 129)
    places = -top * np.cos(angles[1:-1, None])
    odds = 3 * np.sinh(steps := np.linspace(-2.8, 2.8, 561))  # crowded at both ends
    before, left = time * expit(odds), time * expit(-odds)
    widths = (steps[1] - steps[0]) * 3 * np.cosh(steps) * before * left / time
    chances = np.zeros(angles.size)
    chances[1:-1] = 1
    for side in (1, -1):
        onward = _log_normal(side * places - np.exp(-collapse * before), left)
        logs = _direct(side * start, collapse, before) + onward - _log_normal(places - start, time)
        touches = np.exp(logs) * _first_touch(side * start, collapse)(before)
        chances[1:-1] -= touches @ widths
    spline = CubicSpline(angles, chances)
    return lambda place: np.maximum(spline(np.arccos(np.clip(-place / max(top, 1e-300), -1, 1))), 0)

"""Fixed rules of integration, and an adaptive one that cannot overlook a step.

Gauss rules, as in SciPy, leave out the ends of each interval, and a step that lies near one goes
unseen. Clenshaw and Curtis's rule includes them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from abm.numerics.arrays import Floats

NODES = 21
FURTHEST = 14.5
BEYOND = 1e-46
"""More than the chance that a standard normal value is further out than that."""
_MOST_SPLITS = 200
_CERTAIN = 1e3
_PLACES = np.cos(np.linspace(np.pi, 0, NODES))
_TO_SERIES = np.linalg.inv(chebvander(_PLACES, NODES - 1))
_AREAS = np.array([0 if degree % 2 else 2 / (1 - degree**2) for degree in range(NODES)])


def integrate(
    function: Callable[[Floats], Floats],
    edges: Sequence[float],
    rtol: float,
    atol: float,
    at_once: int = 1,
) -> tuple[Floats, Floats]:
    """The integral from the first edge to the last, and an estimate of its error.

    `function` takes many places, and gives an array with those as its first axis. It is
    asked for up to so many pieces `at_once`.
    """

    def measure(low: Floats, high: Floats) -> Floats:
        """The area and its error, as (pieces, 2, ...)."""
        half = (high - low) / 2
        values = function((low[:, None] + half[:, None] * (1 + _PLACES)).ravel())
        series = np.tensordot(
            _TO_SERIES, values.reshape(low.size, NODES, *values.shape[1:]), (1, 1)
        )
        found = np.array([np.tensordot(_AREAS, series, 1), np.abs(series[-3:]).max(axis=0)])
        return (found.T * half[:, None]).T.swapaxes(0, 1)

    low, high = np.array(edges[:-1]), np.array(edges[1:])
    pieces = np.concatenate(
        [measure(low[x : x + at_once], high[x : x + at_once]) for x in range(0, low.size, at_once)]
    )
    for _ in range(_MOST_SPLITS):
        total, error = pieces.sum(axis=0)
        allowed = atol + rtol * np.abs(total)
        if np.all(error <= allowed) or low.size > 2 * _MOST_SPLITS:
            break
        excess = (pieces[:, 1] / allowed).reshape(low.size, -1).max(axis=1)
        worst = np.argsort(-excess)[: max(1, min(np.sum(excess > 1), at_once // 2))]
        middle = (low[worst] + high[worst]) / 2
        new = np.append(low[worst], middle), np.append(middle, high[worst])
        pieces = np.concatenate([np.delete(pieces, worst, 0), measure(*new)])
        low, high = (
            np.append(np.delete(old, worst), more)
            for old, more in zip((low, high), new, strict=True)
        )
    return total, error


@cache
def fejer(count: int) -> tuple[Floats, Floats]:
    """Ascending places in (0, 1) and their weights, by Fejér's first rule."""
    halves = np.arange((count + 1) // 2)
    series = np.zeros(count, complex)
    series[: halves.size] = 2 * np.exp(1j * np.pi * halves / count) / (1 - 4 * halves**2)
    series[0] = 1
    places = (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2
    return places, np.fft.ifft(series).real


def normal_nodes(step: float, reach: float) -> tuple[Floats, Floats]:
    """Evenly spaced standard normal values and their chances, which suit any smooth function."""
    scores = step * np.arange(0.5 - np.ceil(reach / step), np.ceil(reach / step))
    chances = np.exp(-(scores**2) / 2)
    return scores, chances / chances.sum()


def mean_over_normal(
    score: Callable[[float], float], rtol: float, turns_within: float | None = None
) -> tuple[float, float, float]:
    """The mean of Φ(score(x)) for a standard normal x, its error, and the x that adds most to it.

    A chance that rests on many members turns steeply with x, but its score is nearly straight. So
    that is interpolated from a few values, and more are taken where they change the mean.
    For a score that may rise and fall again, give the distance that it needs to turn.
    """
    from scipy.interpolate import CubicSpline, PchipInterpolator
    from scipy.special import ndtr

    def capped(x: float) -> float:
        return float(np.clip(score(x), -_CERTAIN, _CERTAIN))

    known = {x: capped(x) for x in (-FURTHEST, -8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0)}
    if turns_within:
        known |= {x: capped(x) for x in _multiples(turns_within, 6) if x not in known}
        for _ in range(4):  # a peak may stand well above the values on either side
            xs, slopes = np.array(sorted(known)), np.diff([known[x] for x in sorted(known)])
            turns = np.flatnonzero(slopes[1:] * slopes[:-1] < 0)
            beside = ((xs[1:] + xs[:-1]) / 2)[np.union1d(turns, turns + 1)]
            known |= {x: capped(x) for x in beside.tolist()}
    most = _MOST_SPLITS + len(known)
    places, weights = fejer(64)
    settled: set[tuple[float, float]] = set()

    def curve(at: Floats) -> Floats:
        xs, scores = np.transpose(sorted(known.items()))
        fit = CubicSpline if np.abs(scores).max() < _CERTAIN else PchipInterpolator
        # A spline rings beside a sharp turn, so it is kept near the values on either side.
        ends = np.sort([scores[xs.searchsorted(at) - 1], scores[xs.searchsorted(at)]], axis=0)
        return np.clip(fit(xs, scores)(at), ends[0] - 0.2, ends[1] + 0.2)

    error = 0.0
    while True:
        edges, scores = np.transpose(sorted(known.items()))
        gaps, middles = list(pairwise(edges.tolist())), (edges[1:] + edges[:-1]) / 2
        at = edges[:-1, None] + np.diff(edges)[:, None] * places
        density = np.exp(-(at**2) / 2) / np.sqrt(2 * np.pi)
        mass = np.diff(edges)[:, None] * weights * density
        chances, expected = ndtr(curve(at)), curve(middles)
        total = float(np.sum(mass * chances))
        # A step may lie anywhere in a gap, until its middle is seen to be where the curve puts it.
        hidden = mass.sum(axis=1) * np.abs(np.diff(ndtr(scores)))
        hidden = np.maximum(
            hidden, 30 * rtol * np.sum(mass * chances, axis=1) * (np.diff(edges) > 1)
        )
        doubtful = [
            i for i, gap in enumerate(gaps) if gap not in settled and hidden[i] > rtol * total / 10
        ]
        if not doubtful or len(known) > most:
            error += sum(hidden[i] for i, gap in enumerate(gaps) if gap not in settled) / 2
            return total, error + BEYOND * (total > 0), float(at.flat[np.argmax(density * chances)])
        known |= {float(middles[i]): capped(middles[i]) for i in doubtful}
        changes = np.sum(mass * np.abs(ndtr(curve(at)) - chances), axis=1)
        for i in doubtful:
            rise, ends = abs(scores[i + 1] - scores[i]), np.abs(scores[i : i + 2])
            smooth = (
                abs(known[middles[i]] - expected[i]) <= 0.02 + rise / 30 and ends.max() < _CERTAIN
            )
            if smooth and changes[i] <= rtol * total and (rise < 30 or ends.min() > 15):
                settled |= {(edges[i], middles[i]), (middles[i], edges[i + 1])}
                error += changes[i] / 2


def _multiples(widest: float, reach: float) -> list[float]:
    """Of a power of two, so that they fall on or well apart from the other values tried."""
    step = 2 ** np.floor(np.log2(min(widest, reach)))
    return (step * np.arange(-(reach // step), reach // step + 1)).tolist()


def quantiles(
    density: Callable[[Floats], Floats], low: float, high: float
) -> tuple[float, Callable[[Floats, bool], Floats]]:
    """A smooth density's total, and the value that a share of it is below, or with True above.

    The value's log-odds between the ends are interpolated against those of the share, so that
    both tails keep their digits.
    """
    from scipy.interpolate import CubicHermiteSpline
    from scipy.special import expit, logit

    def mass(odds: Floats) -> Floats:
        return density(low + (high - low) * expit(odds)) * (high - low) * expit(odds) * expit(-odds)

    odds = 1.5 * np.sinh(np.linspace(-3.7, 3.7, 2401))
    places, weights = np.polynomial.legendre.leggauss(3)
    half = np.diff(odds)[:, None] / 2
    parts = (mass(odds[:-1, None] + half * (1 + places)) * half) @ weights
    below, above = parts.cumsum()[:-1], parts[::-1].cumsum()[::-1][1:]
    total, odds = float(parts.sum()), odds[1:-1]
    slopes = mass(odds)
    kept = (np.minimum(below, above) > 1e-18 * total) & (slopes > 0)
    if kept.sum() < 2:
        return 0.0, lambda shares, upper: np.full(shares.shape, low)
    below, above, odds, slopes = (each[kept] for each in (below, above, odds, slopes))
    scores = np.log(below / above)
    curve = CubicHermiteSpline(scores, odds, 1 / (slopes / below + slopes / above))

    def quantile(shares: Floats, upper: bool) -> Floats:
        wanted = np.clip(logit(shares) * (-1 if upper else 1), scores[0], scores[-1])
        return low + (high - low) * expit(curve(wanted))

    return total, quantile

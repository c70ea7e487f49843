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
_PLACES = np.cos(np.linspace(np.pi, 0, NODES))
_TO_SERIES = np.linalg.inv(chebvander(_PLACES, NODES - 1))
_AREAS = np.array([0 if degree % 2 else 2 / (1 - degree**2) for degree in range(NODES)])


def integrate(
    function: Callable[[Floats], Floats], edges: Sequence[float], rtol: float, atol: float
) -> tuple[Floats, Floats]:
    """The integral from the first edge to the last, and an estimate of its error.

    `function` takes `NODES` places, and gives an array with those as its first axis.
    """

    def piece(low: float, high: float) -> tuple[Floats, Floats]:
        half = (high - low) / 2
        series = np.tensordot(_TO_SERIES, function(low + half * (1 + _PLACES)), 1)
        return half * np.tensordot(_AREAS, series, 1), half * np.abs(series[-3:]).max(axis=0)

    pieces = {ends: piece(*ends) for ends in pairwise(edges)}
    for _ in range(_MOST_SPLITS):
        total, error = np.sum(list(pieces.values()), axis=0)
        allowed = atol + rtol * np.abs(total)
        if np.all(error <= allowed):
            break
        low, high = max(pieces, key=lambda ends: float(np.max(pieces[ends][1] / allowed)))
        del pieces[low, high]
        pieces |= {ends: piece(*ends) for ends in pairwise((low, (low + high) / 2, high))}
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


def mean_over_normal(score: Callable[[float], float], rtol: float) -> tuple[float, float, float]:
    """The mean of Φ(score(x)) for a standard normal x, its error, and the x that adds most to it.

    A chance that rests on many members turns steeply with x, but its score is nearly straight. So
    that is interpolated from a few values, and more are taken where they change the mean.
    """
    from scipy.interpolate import CubicSpline, PchipInterpolator
    from scipy.special import ndtr

    known = {x: score(x) for x in (-FURTHEST, -8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0)}
    places, weights = fejer(64)
    settled: set[tuple[float, float]] = set()

    def pieces(edges: Floats) -> Floats:
        """The mean's terms, with a row for each gap between the edges."""
        xs, scores = np.transpose(sorted(known.items()))
        scores = np.clip(scores, -1e3, 1e3)
        fit = CubicSpline if np.abs(scores).max() < 1e3 else PchipInterpolator
        gaps = np.diff(edges)[:, None]
        at = edges[:-1, None] + gaps * places
        # A spline rings beside a sharp turn, so it is kept near the values on either side.
        ends = np.sort([scores[xs.searchsorted(at) - 1], scores[xs.searchsorted(at)]], axis=0)
        curve = np.clip(fit(xs, scores)(at), ends[0] - 0.2, ends[1] + 0.2)
        return gaps * weights * np.exp(-(at**2) / 2) / np.sqrt(2 * np.pi) * ndtr(curve)

    error = 0.0
    while True:
        edges = np.array(sorted(known))
        before, gaps = pieces(edges), list(pairwise(edges.tolist()))
        shares = before.sum(axis=1)
        total = shares.sum() + ndtr(-edges[-1]) * ndtr(known[edges[-1]])
        doubtful = [
            i for i, gap in enumerate(gaps) if gap not in settled and shares[i] > rtol * total / 30
        ]
        if not doubtful or len(known) > _MOST_SPLITS:
            row, column = np.unravel_index(
                np.argmax(before / np.diff(edges)[:, None] / weights), before.shape
            )
            likeliest = edges[row] + places[column] * (edges[row + 1] - edges[row])
            return (
                float(total),
                float(error + shares[doubtful].sum() + BEYOND * (total > 0)),
                float(likeliest),
            )
        known |= {middle: score(middle) for middle in (sum(gaps[i]) / 2 for i in doubtful)}
        changes = np.abs(pieces(edges) - before).sum(axis=1)
        for i in doubtful:
            if changes[i] <= rtol * total:
                low, high = gaps[i]
                settled |= {(low, (low + high) / 2), ((low + high) / 2, high)}
                error += changes[i] / 2

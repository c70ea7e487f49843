"""Adaptive integration that cannot overlook a step.

Gauss rules, as in SciPy, leave out the ends of each interval, and a step that lies near one goes
unseen. Clenshaw and Curtis's rule includes them.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from abm.numerics.arrays import Floats

NODES = 21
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

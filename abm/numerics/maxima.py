"""The chance that the largest in size of some independent ballots is positive."""

from functools import cache

import numpy as np
from scipy.special import ndtri, roots_legendre

from abm.numerics.arrays import Floats
from abm.numerics.compiling import compiled
from abm.numerics.convolution import Tail
from abm.numerics.mixtures import Mixtures

_CELLS = 250
_DOUBT = 3e-4
"""Cells and ranges overlap irregularly, so the error falls less steadily than in a sum."""
_LARGEST = 1e300


def strongest_is_positive(ballots: Mixtures, slack: float, fineness: float) -> Tail:
    """Equals draw lots, and a ballot of nothing is half a yes.

    Sizes are cut into cells, in which ballots count as equal. A lone value has a cell to itself.
    """
    sizes, lone = np.minimum(np.abs(ballots.values), _LARGEST), ballots.widths == 0
    points = np.unique(sizes[lone])
    points = points[np.diff(points, prepend=-np.inf) > slack] if points.size else points
    cuts = np.empty(0) if lone.all() else _cuts(ballots, ~lone, int(_CELLS * fineness))
    edges = np.unique(
        np.concatenate([[-1, np.inf], cuts, points - slack, np.nextafter(points + slack, np.inf)])
    )
    low, high = sizes - ballots.widths / 2, sizes + ballots.widths / 2
    sides = np.where(lone & (sizes <= slack), 0.5, ballots.values > 0)
    cast = _in_cells(low, high, sides, ballots.chances, ballots.sizes, edges)
    yes, no = _winners(*cast, ballots.members, *_lots())
    doubt = 0 if ballots.is_discrete else _DOUBT * min(yes, no)
    return Tail(float(ndtri(yes) if yes < no else -ndtri(no)), doubt, ballots.is_discrete)


def _cuts(ballots: Mixtures, ranged: np.ndarray, count: int) -> Floats:
    """Sizes that lie close where ballots are common, and still cover the rare ones well."""
    sizes, chances, widths = (
        x[ranged] for x in (np.abs(ballots.values), ballots.chances, ballots.widths)
    )
    order, rare = np.argsort(sizes), chances**0.1 * np.sqrt(widths)
    shares = (chances / chances.sum() / 3 + rare / rare.sum())[order].cumsum()
    return np.interp(np.linspace(0, shares[-1], count), shares, sizes[order])


@cache
def _lots() -> tuple[Floats, Floats]:
    places, weights = roots_legendre(32)
    return (places + 1) / 2, weights / 2


@compiled
def _in_cells(
    low: Floats, high: Floats, sides: Floats, chances: Floats, sizes: np.ndarray, edges: Floats
) -> tuple[Floats, Floats]:
    """Each kind's chances of a yes and of a no in each cell, as (cells, kinds)."""
    shape = edges.size - 1, sizes.size
    yes, no, first = np.zeros(shape), np.zeros(shape), 0
    for kind in range(sizes.size):
        for i in range(first, first + sizes[kind]):
            span = high[i] - low[i]
            # A range that takes in zero has a part of the other sign.
            for end, side in ((high[i], sides[i]), (-low[i], 1 - sides[i])):
                start = max(low[i], 0.0)
                cell = np.searchsorted(edges, start, "right") - 1
                while end >= start:
                    inside = min(end, edges[cell + 1]) - max(start, edges[cell])
                    share = chances[i] * (inside / span if span > 0 else 1)
                    yes[cell, kind] += share * side
                    no[cell, kind] += share * (1 - side)
                    cell += 1
                    if edges[cell] >= end:
                        break
                if low[i] >= 0:
                    break
        first += sizes[kind]
    return yes, no


@compiled
def _winners(
    yes: Floats, no: Floats, members: np.ndarray, lots: Floats, weights: Floats
) -> tuple[float, float]:
    """Go up the cells. In each, let those who cast in it draw a lot u, and the lowest win."""
    at_most = np.zeros(members.size)
    found_yes = found_no = 0.0
    for cell in range(len(yes)):
        at_most += yes[cell] + no[cell]
        if at_most.min() <= 0:
            continue
        log_none_above = rivals = 0.0
        for kind in range(members.size):
            log_none_above += members[kind] * np.log(at_most[kind])
            rivals += members[kind] * (yes[cell, kind] + no[cell, kind]) / at_most[kind]
        if rivals == 0 or log_none_above < -700:
            continue
        if members.size == 1:  # then the winner is as any other who cast in this cell
            share = rivals / members[0]
            reached = np.exp(log_none_above) * -np.expm1(members[0] * np.log1p(-min(share, 1.0)))
            found_yes += reached * yes[cell, 0] / (yes[cell, 0] + no[cell, 0])
            found_no += reached * no[cell, 0] / (yes[cell, 0] + no[cell, 0])
            continue
        # Integrate over the winner's lot only as far as it has any chance.
        span, quick = min(1.0, 40 / rivals), rivals < 1e-3
        for node in range(1 if quick else lots.size):
            lot, weight = (0.5, 1.0) if quick else (span * lots[node], span * weights[node])
            log_beaten, for_yes, for_no = log_none_above, 0.0, 0.0
            for kind in range(members.size):
                cast = yes[cell, kind] + no[cell, kind]
                if cast > 0:
                    loses = 1 - lot * cast / at_most[kind]
                    log_beaten += members[kind] * np.log(loses)
                    for_yes += members[kind] * yes[cell, kind] / (at_most[kind] * loses)
                    for_no += members[kind] * no[cell, kind] / (at_most[kind] * loses)
            found_yes += weight * np.exp(log_beaten) * for_yes
            found_no += weight * np.exp(log_beaten) * for_no
    return found_yes, found_no

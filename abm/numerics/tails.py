"""The chance that a weighted sum of independent votes falls below, at or above a threshold.

Everything here adds positive terms only, so a chance of 1e-100 keeps its digits.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

SMALLEST_CHANCE = 1e-290
_FEW_SIZES = 12
_CELL_UPDATES = 2e7


@dataclass
class Sides:
    """Each array has one entry for each case that was asked about."""

    below: np.ndarray
    at: np.ndarray
    above: np.ndarray
    error: np.ndarray
    """An estimate of the absolute error in the smaller side; 0 if the method is exact."""


def weighted_sum(
    if_yes: np.ndarray, if_no: np.ndarray, chances: np.ndarray, threshold: float, tolerance: float
) -> Sides:
    """Ballots have shape (members,), and the chances of a yes (cases, members)."""
    sure = np.isinf(if_yes) | np.isinf(if_no)
    if not sure.any():
        return Sides(*_finite_ballots(if_yes, if_no, chances, threshold, tolerance))
    up, down = (_none_is(if_yes, if_no, chances, sure, end) for end in (np.inf, -np.inf))
    # Once no ballot is infinite, a member with one infinite ballot has cast the other.
    finite_yes, finite_no = np.isfinite(if_yes), np.isfinite(if_no)
    neither = np.prod(np.where(finite_yes, chances, 1 - chances)[:, sure], axis=1)
    neither = neither * np.all(finite_yes | finite_no)
    if_yes = np.where(finite_yes, if_yes, np.where(finite_no, if_no, 0.0))
    if_no = np.where(finite_no, if_no, if_yes)
    below, at, above, error = neither * _finite_ballots(
        if_yes, if_no, chances, threshold, tolerance
    )
    only_up, only_down = np.maximum(down - neither, 0), np.maximum(up - neither, 0)
    both = np.maximum(1 - up - only_up, 0)
    return Sides(below + only_down, at + np.where(both > 1e-15, both, 0), above + only_up, error)


def _finite_ballots(
    if_yes: np.ndarray, if_no: np.ndarray, chances: np.ndarray, threshold: float, tolerance: float
) -> np.ndarray:
    """The sum is its least value, plus a step for each member who casts the larger ballot."""
    steps = np.abs(if_yes - if_no)
    order = np.argsort(steps, kind="stable")
    order = order[steps[order] > tolerance / (10 * steps.size)]
    stepping = np.where(if_yes > if_no, chances, 1 - chances)[:, order]
    target = threshold - np.minimum(if_yes, if_no).sum()
    return _finite_sum(steps[order], stepping, target, tolerance)


def _none_is(
    if_yes: np.ndarray, if_no: np.ndarray, chances: np.ndarray, among: np.ndarray, ballot: float
) -> np.ndarray:
    yes = chances[:, among]
    return np.prod(yes * (if_yes[among] != ballot) + (1 - yes) * (if_no[among] != ballot), axis=1)


def _finite_sum(steps: np.ndarray, chances: np.ndarray, target: float, slack: float) -> np.ndarray:
    """Rows below, at, above and error, by the best method for these ascending steps."""
    cases = len(chances)
    if steps.size == 0 or not -slack <= target <= steps.sum() + slack:
        side = 2 if target < -slack else 0 if target > steps.sum() + slack else 1
        return np.eye(4)[side][:, None] * np.ones(cases)
    changes = 1 + np.flatnonzero(steps[1:] - steps[:-1] > 1e-13 * steps[1:])
    edges = np.concatenate([[0], changes, [steps.size]])
    starts, sizes = edges[:-1], edges[1:] - edges[:-1]
    if sizes.size == 1 and _are_alike(chances):
        return _binomial(steps.size, chances[:, 0], target / steps[0], slack / steps[0])
    if (sizes.size > 1 or steps.size <= 64) and (halves := _halves(sizes, cases)):
        return _meet_in_the_middle(steps, chances, starts, sizes, halves, target, slack)
    unit = _common_unit(steps)
    return np.array([_on_a_grid(steps, row, target, slack, unit, cases) for row in chances]).T


def _are_alike(chances: np.ndarray) -> bool:
    return bool((chances == chances[:, :1]).all())


def _binomial(members: int, chances: np.ndarray, target: float, slack: float) -> np.ndarray:
    """The same rows for a count of like members."""
    from scipy.special import bdtr, bdtrc

    fewer, most = np.ceil(target - slack) - 1, np.floor(target + slack)
    below = bdtr(fewer, members, chances) if fewer >= 0 else 0 * chances
    above = bdtrc(most, members, chances)
    # Take a tie as a difference of whichever two tails are the smaller.
    tied = np.where(
        below < above, bdtr(most, members, chances) - below, bdtrc(fewer, members, chances) - above
    )
    return np.array([below, tied * (most > fewer), above, 0 * chances])


def count_distribution(chances: np.ndarray) -> np.ndarray:
    """P(k members say yes) for k = 0 … members, as (cases, members + 1)."""
    cases, members = chances.shape
    if members == 1:
        return np.concatenate([1 - chances, chances], axis=1)
    if cases > 2 and _are_alike(chances):
        from scipy.special import gammaln

        yes, no = np.arange(members + 1.0), np.arange(members, -1.0, -1)
        logs = np.log(np.maximum([chances[:, :1], 1 - chances[:, :1]], 1e-320))
        ways = gammaln(members + 1) - gammaln(yes + 1) - gammaln(no + 1)
        logs = ways + yes * logs[0] + no * logs[1]
        return np.exp(logs, where=logs > np.log(SMALLEST_CHANCE), out=np.zeros(logs.shape))
    from abm.numerics.kernels import convolve_coins

    counts, ones = np.zeros((cases, members + 1)), np.ones(members, np.int64)
    for row, chance in zip(counts, np.ascontiguousarray(chances), strict=True):
        first, found = convolve_coins(ones, chance, SMALLEST_CHANCE)
        row[first : first + found.size] = found
    return counts


def _halves(sizes: np.ndarray, cases: int) -> tuple[list[int], list[int]] | None:
    """Split the sets of equal steps into two with few enough outcomes to list, if possible."""
    # Cohorts of like members are worth a longer wait than the ever-doubling unlike ones.
    limit = max((2**22 if sizes.size <= _FEW_SIZES else 2**16) // cases, 2**13)
    halves: tuple[list[int], list[int]] = ([], [])
    outcomes = [1, 1]
    for index in np.argsort(-sizes, kind="stable"):
        side = int(outcomes[1] < outcomes[0])
        halves[side].append(index)
        outcomes[side] *= int(sizes[index]) + 1
        if outcomes[side] > limit:
            return None
    return halves


def _meet_in_the_middle(
    steps: np.ndarray,
    chances: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    halves: tuple[list[int], list[int]],
    target: float,
    slack: float,
) -> np.ndarray:
    """List each half's sums, and look up in one half what the other leaves to reach."""

    def outcomes(half: list[int]) -> tuple[np.ndarray, np.ndarray]:
        sums, odds = np.zeros(1), np.ones((len(chances), 1))
        for start, size in zip(starts[half], sizes[half], strict=True):
            counts = count_distribution(chances[:, start : start + size])
            sums = (steps[start] * np.arange(size + 1)[:, None] + sums).ravel()
            odds = (counts[:, :, None] * odds[:, None, :]).reshape(len(chances), -1)
        order = np.argsort(sums)
        return sums[order], odds.take(order, axis=1)

    (left, left_odds), (right, right_odds) = map(outcomes, halves)
    low = np.searchsorted(right, target - left - slack, "left")
    high = np.searchsorted(right, target - left + slack, "right")
    nothing = np.zeros((len(chances), 1))
    under = np.concatenate([nothing, right_odds.cumsum(axis=1)], axis=1)
    over = np.concatenate([right_odds[:, ::-1].cumsum(axis=1)[:, ::-1], nothing], axis=1)
    below, above = under.take(low, axis=1), over.take(high, axis=1)
    # Take each tie as a difference of whichever two tails are the smaller.
    ties = np.flatnonzero(high > low)
    by_under, by_over = under[:, high[ties]] - below[:, ties], over[:, low[ties]] - above[:, ties]
    tied = np.where(below[:, ties] < above[:, ties], by_under, by_over)
    terms = ((left_odds, below), (left_odds[:, ties], tied), (left_odds, above))
    sides = [np.einsum("co,co->c", *pair) for pair in terms]
    return np.array([*sides, nothing[:, 0]])


def _common_unit(steps: np.ndarray) -> float:
    """A step of which all the others are whole multiples, as in a count of votes; else 0."""
    decimal = np.gcd.reduce(np.rint(np.minimum(steps, 1e9) * 1e8).astype(np.int64)) / 1e8
    for unit in (steps[0], decimal):
        if unit > 0 and np.all(np.abs(steps - unit * np.rint(steps / unit)) <= 1e-13 * (1 + steps)):
            return float(unit)
    return 0.0


def _on_a_grid(
    steps: np.ndarray, chances: np.ndarray, target: float, slack: float, unit: float, cases: int
) -> tuple[float, float, float, float]:
    """Convolve on a grid, after tilting the chances so that the target is a typical sum.

    Under the tilt θ, P(S > t) = exp(K(θ) - θt) E[exp(-θ(S - t)); S > t], with K the cumulant
    function. The first factor is exact and holds all the rarity, so only the mild second one
    feels the grid. It too is exact if the steps are multiples of a `unit` that the grid can hold.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    from abm.numerics.kernels import convolve_coins

    target -= steps[chances >= 1].sum()
    doubtful = (chances > 0) & (chances < 1)
    steps, chances = steps[doubtful], chances[doubtful]
    if steps.size == 0 or not -slack <= target <= steps.sum() + slack:
        return tuple(_finite_sum(steps, chances[None], target, slack)[:, 0])
    if (steps * chances).sum() > target:
        # Mirror the sum, so that the side above the target is always the rare one.
        log_odds, target, mirrored = -logit(chances), steps.sum() - target, True
    else:
        log_odds, mirrored = logit(chances), False

    # Many cases are the points of an integral, to which the rarest add nothing (Hoeffding's bound).
    floor = SMALLEST_CHANCE if cases <= 2 else 1e-30
    if np.exp(-2 * (target - steps @ expit(log_odds)) ** 2 / (steps @ steps)) < floor:
        return (0.0, 0.0, 1.0, 0.0) if mirrored else (1.0, 0.0, 0.0, 0.0)
    aim = min(target, steps.sum() - steps[0] / 2)

    def overshoot(tilt: float) -> float:
        return float((steps * expit(log_odds + tilt * steps)).sum() - aim)

    reach = 1 / steps[-1]
    while overshoot(reach) < 0 and reach * steps[0] < 1e3:
        reach *= 4
    tilt = brentq(overshoot, 0, reach, rtol=1e-4) if overshoot(0) < 0 < overshoot(reach) else 0.0
    tilted = expit(log_odds + tilt * steps)
    cumulant = (np.logaddexp(0, log_odds + tilt * steps) - np.logaddexp(0, log_odds)).sum()
    rarity = np.exp(cumulant - tilt * target)
    variances = tilted * (1 - tilted)
    spread = np.sqrt((variances * steps**2).sum())

    def sides(cell: float, exact: bool) -> tuple[float, float]:
        """(at, above), with the steps rounded to whole cells."""
        whole = np.rint(steps / cell)
        first, odds = convolve_coins(whole.astype(np.int64), tilted, 1e-22)
        sums = first + np.arange(odds.size)
        if exact:
            excess = sums * cell - target
            share, tie = excess > slack, np.abs(excess) <= slack
        else:
            # Rounding must move neither the mean nor the variance.
            cell = spread / (np.sqrt((variances * whole**2).sum()) or spread / cell)
            excess = (sums - (tilted * whole).sum()) * cell + (tilted * steps).sum() - target
            share, tie = np.clip(excess / cell + 0.5, 0, 1), np.zeros(odds.size, bool)
        odds = odds * np.exp(-tilt * np.maximum(excess, 0)) * rarity
        return odds[tie].sum(), (odds * share).sum()

    cells = np.clip(_CELL_UPDATES / steps.size, 2**12, 2**17) if cases <= 2 else 2**11
    cell = (min(20 * spread, steps.sum()) + steps[-1]) / cells
    at = above = error = 0.0
    if rarity > floor and unit >= cell / 8:
        at, above = sides(unit, exact=True)
    elif rarity > floor:
        _, above = sides(cell, exact=False)
        coarser = [sides(cell * factor, exact=False)[1] for factor in (2.3, 3.7)]
        error = max(2 * max(abs(each - above) for each in coarser), 1e-4 * above)
    below = max(1 - at - above, 0.0)
    return (above, at, below, error) if mirrored else (below, at, above, error)


def strongest(
    if_yes: np.ndarray, if_no: np.ndarray, chances: np.ndarray, tolerance: float
) -> Sides:
    """The same for the one ballot that is largest in size, drawn at random among equals."""
    members = if_yes.size
    if (
        members > 1
        and _are_alike(np.vstack([chances, if_yes, if_no]))
        and np.isclose(abs(if_yes[0]), abs(if_no[0]), 0, tolerance)
    ):
        return strongest(if_yes[:1], if_no[:1], chances[:, :1], tolerance)  # all draw lots
    ballots, odds = np.concatenate([if_yes, if_no]), np.concatenate([chances, 1 - chances], axis=1)
    order = np.argsort(-np.abs(ballots), kind="stable")
    ranked = np.minimum(np.abs(ballots[order]), 1e300)
    levels = np.split(order, 1 + np.flatnonzero(-np.diff(ranked) > tolerance))
    weaker = np.ones_like(chances)  # each member's chance of casting none of the ballots so far
    seen = np.zeros(members, int)
    undecided, found = np.ones(len(chances)), np.zeros((3, len(chances)))
    for level in levels:
        who, slot = np.unique(level % members, return_inverse=True)
        side = 1 + (ballots[level] > tolerance).astype(int) - (ballots[level] < -tolerance)
        casts = np.zeros((3, who.size, len(chances)))
        np.add.at(casts, (side, slot), odds[:, level].T)
        casts = np.minimum(casts / np.maximum(weaker[:, who].T, 1e-300), 1)
        np.add.at(seen, level % members, 1)
        reaches = np.where(seen[who, None] == 2, 1, np.minimum(casts.sum(axis=0), 1))
        # Let each tied member draw a lot u; the lowest wins. Integrate over the winner's lot,
        # only as far as it has any chance.
        span = np.minimum(1, 40 / np.maximum(reaches.sum(axis=0), 1))
        for node, weight in zip(*_legendre(min(who.size // 2 + 1, 40)), strict=True):
            loses = 1 - reaches * span * (node + 1) / 2
            found += (
                undecided * span * weight / 2 * loses.prod(axis=0) * (casts / loses).sum(axis=1)
            )
        undecided = undecided * (1 - reaches).prod(axis=0)
        weaker[:, who] *= 1 - reaches.T
        if np.all(undecided <= 1e-17 * np.minimum(found[0], found[2])):
            break
    return Sides(found[0], found[1], found[2], np.zeros(len(chances)))


@cache
def _legendre(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(count)

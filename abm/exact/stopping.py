"""The errors and time of a rule that stops early, from the chances of all that it may hear."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import binom

from abm.exact.ballots import BallotLists
from abm.exact.errors import TOLERANCE
from abm.exact.times import Arrivals, Times
from abm.group import Shared
from abm.interaction.arrivals import Early
from abm.interaction.stopping import Race, Stopping
from abm.numerics.arrays import Floats
from abm.numerics.compiling import compiled
from abm.numerics.quadrature import normal_nodes

_CELLS, _CELLS_FOR_VOTES = 100, 20_000
_MOST_WORK = 2e8


def solve(lists: BallotLists, times: Times, rule: Stopping) -> Floats:
    """The chances of a miss and of a false alarm and the mean time, above the error in each."""
    group = lists.group
    if not times.timed:
        found = _asked_in_turn(lists, rule)
    elif isinstance(rule, Race):
        votes = min(rule.needed(group.size), group.size + 1)
        points = int(np.clip(_MOST_WORK / 4 / (group.size * votes**2), 256, 1024))
        found = times.by_state(lambda each: _raced(each, votes), False, points)
    else:
        found = _alike_in_time(lists, times, rule)
    return np.column_stack([found[:, 0], found[:, 1] @ [group.task.prior, 1 - group.task.prior]])


def _asked_in_turn(lists: BallotLists, rule: Stopping) -> Floats:
    """As (value or error, errors or time, state), on ever finer lists until they settle."""
    rho, before = lists.group.environment.correlation, None
    for fineness in (0.5, 1.0, 2.0) if rho else (0.5, 1.0, 2.0, 4.0, 8.0):
        found, work, exact = np.zeros((2, 2)), 0, not rho
        noises = normal_nodes(0.5 * np.sqrt((1 - rho) / fineness), 7) if rho else ([0.0], [1.0])
        for chance, shared in lists.group.shared():
            for noise, weight in zip(*noises, strict=True):
                for column, state in enumerate((1, -1)):
                    given = replace(shared, noise=noise)
                    wrong, going, merged, steps = _walked(lists, rule, state, given, fineness)
                    found[:, column] += chance * weight * np.array([wrong, going.sum()])
                    work, exact = work + steps, exact and not merged
        if exact and not lists.is_rough(rule, fineness):
            return np.array([found, 0 * found])
        # Two results may agree by luck, so the error is never put below a tenth of the tolerance.
        errors = found if before is None else 2 * np.abs(found - before) + TOLERANCE / 10 * found
        if before is not None and (np.all(errors <= TOLERANCE * found) or work > _MOST_WORK):
            break
        before = found
    return np.array([found, errors + (1e-11 if rho else 0)])


def _walked(
    lists: BallotLists, rule: Stopping, state: int, shared: Shared, fineness: float
) -> tuple[float, Floats, bool, int]:
    """What `_walk` finds for members who are independent, the most informative first."""
    group = lists.group
    pool = rule.pool(0, group.size, group.task)
    assert isinstance(pool, Early)
    ballots = lists.of(rule, state, shared, fineness)
    ballots = ballots.mirrored() if state > 0 else ballots  # so that a large sum is wrong
    kinds = np.repeat(np.arange(ballots.members.size), ballots.members)
    kinds = kinds[np.argsort(-np.asarray(group.skill.information), kind="stable")]
    # A side has k of j votes when the sum is 2k - j from 0.
    heard = np.arange(group.size + 1.0)
    limits = (
        np.minimum(2 * pool.enough - heard, heard + 1) if pool.by_side else pool.enough + 0 * heard
    )
    limits = np.maximum(limits - pool.tolerance, 0)
    limits[-1] = 0
    cells = _CELLS_FOR_VOTES if ballots.is_discrete and ballots.sizes.max() <= 8 else _CELLS
    listed = ballots.values, ballots.chances, ballots.widths, ballots.starts, ballots.sizes
    start = state * pool.threshold
    return _walk(start, kinds, limits, *listed, int(cells * fineness), pool.tolerance)


@compiled
def _walk(
    start: float,
    kinds: Any,
    limits: Floats,
    values: Floats,
    chances: Floats,
    widths: Floats,
    firsts: Any,
    sizes: Any,
    cells: int,
    tolerance: float,
) -> tuple[float, Floats, bool, int]:
    """The chance that a sum ends above 0, and that it goes on after each number of ballots.

    It ends once it is as far from 0 as that number's limit. Sums that fall in one cell go on as
    their mean; it also says whether that merged any that differ, and how much work it did.
    """
    going, wrong, merged, work = np.zeros(kinds.size), 0.0, False, 0
    if abs(start) >= limits[0]:
        return _above(start, 0.0, 0.0, tolerance), going, merged, work
    sums, masses = np.array([start]), np.ones(1)
    mass, moment, used = np.zeros(cells + 1), np.zeros(cells + 1), np.empty(cells + 1, np.int64)
    for turn, kind in enumerate(kinds):
        going[turn], limit, count = masses.sum(), limits[turn + 1], 0
        if going[turn] <= 1e-13 * wrong or going[turn] < 1e-200:
            break
        listed = range(firsts[kind], firsts[kind] + sizes[kind])
        low, high = max(-limit, sums.min() + values[listed.start : listed.stop].min()), limit
        high = min(high, sums.max() + values[listed.start : listed.stop].max())
        per_unit, work = cells / max(high - low, 1e-300), work + sums.size * sizes[kind]
        for i in range(sums.size):
            for j in listed:
                total, chance, half = sums[i] + values[j], masses[i] * chances[j], widths[j] / 2
                if limit == 0 or total != total:
                    wrong += chance * _above(total, 0.0, half, tolerance)
                    continue
                if abs(total) + half >= limit:
                    wrong += chance * _above(total, limit, half, 0.0)
                    least, most = max(total - half, -limit), min(total + half, limit)
                    if not (half and least < most):
                        continue
                    total, chance = (least + most) / 2, chance * (most - least) / (2 * half)
                cell = int(min(max((total - low) * per_unit, 0), cells))
                if mass[cell]:
                    merged |= abs(moment[cell] / mass[cell] - total) > tolerance
                elif chance:
                    used[count], count = cell, count + 1
                mass[cell] += chance
                moment[cell] += chance * total
        if not count:
            break
        kept = used[:count]
        sums, masses = moment[kept] / mass[kept], mass[kept]
        mass[kept], moment[kept] = 0.0, 0.0
    return wrong, going, merged, work


@compiled(inline="always")
def _above(value: float, level: float, half: float, tolerance: float) -> float:
    """The share of value ± half above a level. A tie is half, as are opposed certainties."""
    if half and np.isfinite(value):
        return min(max((value + half - level) / (2 * half), 0.0), 1.0)
    return 1.0 if value - level > tolerance else 0.0 if level - value > tolerance else 0.5


def _alike_in_time(lists: BallotLists, times: Times, rule: Stopping) -> Floats:
    """What each says does not depend on when, so the sum walks as if they were asked in turn."""
    size = lists.group.size
    walks = [_walked(lists, rule, state, Shared(), 1.0) for state in (1, -1)]

    def waits(each: Arrivals) -> Floats:
        """How long exactly so many have spoken."""
        spoken = np.clip(1 - each.waiting[0, 1::2], 1e-100, 1)
        return each.integral(binom.pmf(np.arange(size)[:, None], size, spoken))

    found = np.zeros((2, 2, 2))
    found[0, 0] = [walk[0] for walk in walks]
    going = np.transpose([walk[1] for walk in walks])
    found[:, 1] = np.sum(times.by_state(waits, True, 512) * going, axis=1)
    return found


def _raced(arrivals: Arrivals, votes: int) -> Floats:
    """The chance that the wrong side wins, and the mean time."""
    kinds = np.repeat(np.arange(arrivals.members.size), arrivals.members)
    wrong, going = _race(arrivals.spoken, arrivals.waiting, kinds, votes)
    return np.array([wrong, arrivals.integral(going)])


@compiled
def _race(spoken: Floats, waiting: Floats, kinds: Any, votes: int) -> tuple[float, Floats]:
    """At the middle of each cell of time, the chances of each count that has not yet won.

    Beside them are the same with one member left out, times its chance of a wrong vote in that
    cell. That vote wins if the others are one short.
    """
    size, cells = kinds.size, waiting.shape[1] // 2
    going, wrong = np.zeros(cells), 0.0
    counts, but_one = np.zeros((votes + 1, votes + 1)), np.zeros((votes + 1, votes + 1))
    for cell in range(cells + 1):
        now = min(2 * cell + 1, 2 * cells)  # at last, the end of time
        counts[:], but_one[:] = 0.0, 0.0
        counts[1, 1] = 1.0  # row and column 0 are margins
        for heard, kind in enumerate(kinds):
            errs, is_right, waits = spoken[kind, 0, now], spoken[kind, 1, now], waiting[kind, now]
            fresh = spoken[kind, 0, min(now + 1, 2 * cells)] - spoken[kind, 0, now - 1]
            for x in range(min(votes, heard + 2), 0, -1):
                for y in range(min(votes, heard + 3 - x), 0, -1):
                    others = errs * but_one[x - 1, y] + is_right * but_one[x, y - 1]
                    but_one[x, y] = waits * but_one[x, y] + others + fresh * counts[x, y]
                    others = errs * counts[x - 1, y] + is_right * counts[x, y - 1]
                    counts[x, y] = waits * counts[x, y] + others
        for x in range(votes):
            for y in range(votes):
                if cell < cells:
                    going[cell] += counts[x + 1, y + 1] * (x + y < size)
                    wrong += but_one[x + 1, y + 1] * (x == votes - 1)
                elif x + y == size:  # all have spoken, and the majority decides
                    wrong += counts[x + 1, y + 1] * (1 + np.sign(x - y)) / 2
    return wrong, going

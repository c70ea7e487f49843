"""The chance that a sum of independent ballots passes a threshold, however rare that is.

Under the tilt θ, P(S > t) = exp(K(θ) - θt) E[exp(-θ(S - t)); S > t], with K the cumulant function.
The first factor holds all the rarity. The second is mild once θ makes t a typical sum, so a
Fourier convolution on a coarse grid finds it. Sums of lone values, which can tie, are listed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, ndtri_exp

from abm.numerics.arrays import Floats
from abm.numerics.compiling import compiled
from abm.numerics.mixtures import Mixtures

_CELLS, _MOST_CELLS = 512, 2**18
_MOST_TRANSFORMED = 2**23
_MOST_LISTED = 2 * 10**7
_FEW = 3
"""So few members do not fill the gaps between each other's values, so one's are smeared."""


@dataclass(frozen=True)
class Tail:
    """A chance as Φ⁻¹ of it, which keeps its digits near both 0 and 1."""

    score: float
    doubt: float = 0.0
    """A bound on an error in the chance that a finer grid might not reveal."""
    exact: bool = True


def above(ballots: Mixtures, threshold: float, tie: float, slack: float, fineness: float) -> Tail:
    """The chance that the sum is above the threshold, with the share `tie` of those at it."""
    (up, both, down, rest), finite = _certainties(ballots)
    if finite is None:
        found = Tail(-np.inf)
    elif finite.moments()[0] > threshold:
        found = _rare_side(finite.mirrored(), -threshold, 1 - tie, slack, fineness)
        found = replace(found, score=-found.score)
    else:
        found = _rare_side(finite, threshold, tie, slack, fineness)
    if finite is ballots:
        return found
    yes = up + both * tie + rest * ndtr(found.score)
    no = down + both * (1 - tie) + rest * ndtr(-found.score)
    return replace(found, score=float(ndtri(yes) if yes < no else -ndtri(no)))


def between(ballots: Mixtures, edges: Floats, fineness: float, rarest: float) -> Floats:
    """The chances below, between and above ascending edges, down to tails of `rarest`."""
    (up, both, down, rest), finite = _certainties(ballots)
    found = np.zeros(edges.size + 1)
    if finite is not None:
        middle = edges.searchsorted(finite.moments()[0])
        over = _tails(finite, edges[middle:], fineness, rarest)
        under = _tails(finite.mirrored(), -edges[:middle][::-1], fineness, rarest)[::-1]
        found[:middle], found[middle + 1 :] = np.diff(under, prepend=0), -np.diff(over, append=0)
        found[middle] = 1 - found.sum()
    found = rest * np.maximum(found, 0)
    np.add.at(found, np.array([0, edges.searchsorted(0, "right"), -1]), [down, both, up])
    return found


def _tails(ballots: Mixtures, edges: Floats, fineness: float, rarest: float) -> Floats:
    """The chances above ascending edges beyond the mean, each from a tilt that suits it."""
    found, done = np.zeros(edges.size), 0
    while done < edges.size and edges[done] < _top(ballots):
        tilted = _Tilted.of(ballots, edges[done], fineness)
        end = max(
            int(edges.searchsorted(tilted.target + 4 * max(tilted.sd, tilted.bulk / 2))), done + 1
        )
        logs = tilted.log_above(edges[done:end], 0.0, 0.0, fineness)[0]
        found[done:end], done = np.exp(logs), end
        if found[done - 1] < rarest and tilted.log_rarity < np.log(rarest) + 25:
            break
    return np.minimum.accumulate(found)


def _certainties(ballots: Mixtures) -> tuple[Floats, Mixtures | None]:
    """The chances of only +∞, of both, of only -∞ and of neither; and the ballots given neither."""
    finite = np.isfinite(ballots.values)
    if finite.all():
        return np.array([0, 0, 0, 1.0]), ballots
    up, down, rest = (
        ballots.by_kind(ballots.chances * x)
        for x in (ballots.values == np.inf, ballots.values == -np.inf, finite)
    )

    def some_and_no_other(these: Floats) -> float:
        allowed = np.minimum(rest + these, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            none = ballots.members @ np.log1p(-np.nan_to_num(these / (rest + these)))
        return float(np.prod(allowed**ballots.members) * -np.expm1(none))

    only_up, only_down = some_and_no_other(up), some_and_no_other(down)
    with np.errstate(divide="ignore"):
        any_up = -np.expm1(ballots.members @ np.log1p(-np.minimum(up, 1)))
    both = max(any_up - only_up, 0) if down.any() else 0.0
    chances = np.array([only_up, both, only_down, np.prod(rest**ballots.members)])
    return chances, ballots.only(finite) if rest.all() else None


def _bulk(ballots: Mixtures) -> float:
    """Like the sum's standard deviation, but deaf to rare large values."""
    values = ballots.values - ballots.spread(ballots.by_kind(ballots.chances * ballots.values))
    return float(
        np.sqrt(ballots.members @ ballots.by_kind(ballots.chances * np.sqrt(np.abs(values))) ** 4)
    )


def _top(ballots: Mixtures) -> float:
    return float(ballots.members @ np.maximum.reduceat(ballots.values, ballots.starts))


def _rare_side(
    ballots: Mixtures, threshold: float, tie: float, slack: float, fineness: float
) -> Tail:
    if threshold > _top(ballots) + slack:
        return Tail(-np.inf, exact=ballots.is_discrete)
    if ballots.members.sum() == 1:  # there is nothing to add up
        over = ballots.values - threshold
        lone = np.where(np.abs(over) <= slack, tie, over > 0)
        shares = np.divide(
            over + ballots.widths / 2, ballots.widths, lone, where=ballots.widths > 0
        )
        chance = min(ballots.chances @ np.clip(shares, 0, 1), 1)
        return Tail(float(ndtri(chance)), exact=ballots.is_discrete)
    tilted = _Tilted.of(ballots, threshold, fineness)
    (log,), doubt, exact = tilted.log_above(np.array([threshold]), tie, slack, fineness)
    return Tail(float(ndtri_exp(min(log, 0))), doubt, exact)


@dataclass(frozen=True)
class _Tilted:
    """Ballots whose chances are multiplied by exp(θ × value), so that `target` is a typical sum."""

    ballots: Mixtures
    theta: float
    target: float
    log_rarity: float
    """K(θ) - θ × target."""
    mean: float
    sd: float
    bulk: float
    """The spread of the usual sums before the tilt, which may bring in a few far larger values."""

    @classmethod
    def of(cls, ballots: Mixtures, target: float, fineness: float) -> Self:
        """By Newton's method within a bracket. θ need not be exact, so it stops early."""
        ballots = _without_giants(ballots, target, fineness)
        tops = np.maximum.reduceat(ballots.values, ballots.starts)
        below_top = ballots.values - ballots.spread(tops)
        theta, low, high, bulk = 0.0, 0.0, np.inf, _bulk(ballots)
        for _ in range(60):
            chances = ballots.chances * np.exp(theta * below_top)
            totals = ballots.by_kind(chances)
            tilted = replace(ballots, chances=chances / ballots.spread(totals))
            mean, variance = tilted.moments()
            log_rarity = ballots.members @ (np.log(totals) + theta * tops) - theta * target
            found = cls(tilted, theta, target, log_rarity, mean, np.sqrt(variance), bulk)
            settled = (target - mean) ** 2 <= variance / 4 + 1e-18
            if settled or (mean < target and not variance) or (mean > target and not theta):
                break
            low, high = (theta, high) if mean < target else (low, theta)
            # Far values with tiny chances make the first steps far too long.
            step = min((target - mean) / (variance or 1e-300), 2 * theta + 200 / -below_top.min())
            theta = theta + step if low < theta + step < high else (low + high) / 2
        return found

    def log_above(
        self, levels: Floats, tie: float, slack: float, fineness: float
    ) -> tuple[Floats, float, bool]:
        """ln of the chances above levels near the target, the first's doubt, and if it is exact."""
        ballots, lone = self.ballots, self.ballots.widths == 0
        shares = ballots.by_kind(ballots.chances * lone)
        all_lone = float(np.prod(shares**ballots.members))
        listed = _listed(ballots.only(lone)) if all_lone > 1e-9 else None
        found, doubt = np.zeros(levels.size), 0.0
        if listed is not None:
            sums, chances = listed
            chances = all_lone * chances * self._untilt(sums)
            over = np.append(chances[::-1].cumsum()[::-1], 0)
            at, beyond = (over[sums.searchsorted(levels + x * slack)] for x in (-1, 1))
            found += tie * at + (1 - tie) * beyond
        exact = listed is not None and ballots.is_discrete
        if not exact:
            on_grid, doubt = self._on_a_grid(levels, listed is not None, fineness)
            found += on_grid
        with np.errstate(divide="ignore"):
            logs = self.log_rarity + np.log(np.maximum(found, 0))
        return logs, doubt * np.exp(min(self.log_rarity, 0)), exact

    def _untilt(self, sums: Floats) -> Floats:
        return np.exp(np.minimum(-self.theta * (sums - self.target), 300))

    def _on_a_grid(self, levels: Floats, less_lone: bool, fineness: float) -> tuple[Floats, float]:
        """The mild factor at each level, and how much of it is a spike that the grid blurs."""
        ballots = self.ballots
        means = ballots.by_kind(ballots.chances * ballots.values)
        values = ballots.values - ballots.spread(means)
        reach = 7 * self.sd + np.abs(values[ballots.chances * ballots.members.sum() > 1e-11]).max()
        reach += abs(self.target - self.mean) + 1e-9
        # A few large values must not make the cells too wide for all the others.
        tilted = _bulk(ballots)
        bulk = np.clip(self.bulk, tilted / 30, tilted)
        # Many members who are nearly alike give a comb of sums, which coarse cells would blur away.
        least = max(_CELLS, 55 * ballots.members.sum() ** 0.75)
        wanted = least * fineness**2 * max(reach / (20 * bulk + 1e-9), 1)
        most = min(_MOST_CELLS, max(_MOST_TRANSFORMED // means.size, 2 * _CELLS))
        cells = int(2 ** np.ceil(np.log2(min(wanted, most))))
        width = 2 * reach / min(wanted, most * min(fineness / (fineness + 1) + 0.05, 1))
        # The grid wraps around, and has the target on its middle point.
        offset = (self.mean - self.target) / width + cells // 2
        transform = self._transform(values / width, ballots.chances, offset, width, cells)
        if less_lone:
            lone = ballots.chances * (ballots.widths == 0)
            transform -= self._transform(values / width, lone, offset, width, cells)
        sums = self.target + width * (np.arange(cells) - cells // 2)
        chances = np.fft.irfft(transform) * self._untilt(sums)
        # The density is taken to be straight between points, and exp(-θx) is integrated exactly.
        step = min(max(self.theta * width, 1e-4), 50)
        own, later = (step + np.expm1(-step)) / step**2, (2 * np.sinh(step / 2) / step) ** 2
        over = own * chances + later * np.append(chances[:0:-1].cumsum()[::-1], 0)
        if levels.size == 1 and levels[0] == self.target:
            found = over[[cells // 2]]
        else:
            found = np.exp(np.interp(levels, sums, np.log(np.maximum(over, 1e-300))))
        near = chances[cells // 2 - 3 : cells // 2 + 4] / self._untilt(
            sums[cells // 2 - 3 : cells // 2 + 4]
        )
        return found, abs(near[2:5].sum() - 1.5 * (near[0] + near[6])) / 2

    def _transform(
        self, places: Floats, chances: Floats, offset: float, width: float, cells: int
    ) -> np.ndarray:
        ballots = self.ballots
        rows = np.fft.rfft(_deposit(places, chances, ballots.widths * 0, ballots.sizes, 0.0, cells))
        # One member carries the offset, and is smeared if there are few.
        smooth = ballots.by_kind(ballots.chances * (ballots.widths > 0))
        kind, members = int(smooth.argmax()), ballots.members.copy()
        own = slice(ballots.starts[kind], ballots.starts[kind] + ballots.sizes[kind])
        widths = ballots.widths[own] / width * (members @ smooth <= _FEW + 1e-9)
        first = _deposit(places[own], chances[own], widths, ballots.sizes[[kind]], offset, cells)
        members[kind] -= 1
        return np.fft.rfft(first[0]) * _product(rows, members)


def _without_giants(ballots: Mixtures, target: float, fineness: float) -> Mixtures:
    """A rare ballot that decides alone does so just as well when it is cut down to size."""
    sizes, count = np.abs(ballots.values), ballots.members.sum()
    usual = ballots.members @ ballots.by_kind(ballots.chances * np.sqrt(sizes)) ** 2
    limit = 4 * fineness * (abs(target) + 4 * usual)
    if sizes.max() > limit:
        order = np.argsort(-sizes)
        rarer = (ballots.chances * ballots.spread(ballots.members))[order].cumsum()
        limit += sizes[order[min(int(rarer.searchsorted(1e-3 / fineness**2)), sizes.size - 1)]]
    # One that holds the sum down need only outweigh what the others can raise it by.
    raising = np.maximum(ballots.values, 0)
    mean = ballots.members @ ballots.by_kind(ballots.chances * raising)
    floor = min(
        2 * abs(target) + raising.max() * (1 + fineness) + 4 * fineness * mean + usual / 1e6, limit
    )
    values = np.clip(ballots.values, -floor, limit)
    if not (cut := values != ballots.values).any():
        return ballots
    return replace(
        ballots,
        values=values,
        widths=np.where(cut, np.minimum(ballots.widths, floor / count), ballots.widths),
    )


@compiled
def _deposit(
    places: Floats, chances: Floats, widths: Floats, sizes: np.ndarray, offset: float, cells: int
) -> Floats:
    """Each list on a grid. A value goes to three points, so as to keep its mean and variance."""
    grid, first = np.zeros((sizes.size, cells)), 0
    for kind in range(sizes.size):
        row = grid[kind]
        for i in range(first, first + sizes[kind]):
            if chances[i] > 1e-18:
                parts = 1 + int(min(2 * widths[i], 200))
                for part in range(parts):
                    place = places[i] + offset + widths[i] * ((part + 0.5) / parts - 0.5)
                    point = int(np.floor(place + 0.5))
                    past, share = place - point, chances[i] / parts
                    row[(point - 1) & (cells - 1)] += share * past * (past - 1) / 2
                    row[point & (cells - 1)] += share * (1 - past * past)
                    row[(point + 1) & (cells - 1)] += share * past * (past + 1) / 2
        first += sizes[kind]
    return grid


@compiled
def _product(rows: np.ndarray, powers: np.ndarray) -> np.ndarray:
    total = np.ones(rows.shape[1], np.complex128)
    for kind in range(powers.size):
        base, power = rows[kind], powers[kind]
        while power:
            for i in range(total.size):
                if power & 1:
                    total[i] *= base[i]
                base[i] = base[i] * base[i] if abs(base[i].real) + abs(base[i].imag) > 1e-60 else 0
            power >>= 1
    return total


def _listed(ballots: Mixtures) -> tuple[Floats, Floats] | None:
    """Every sum in ascending order with its chance, unless there are too many."""
    sums, chances, work = np.zeros(1), np.ones(1), _MOST_LISTED
    close, left = 1e-13 * np.abs(ballots.values).max(), ballots.members.sum()
    for start, size, members in zip(ballots.starts, ballots.sizes, ballots.members, strict=True):
        values, place = np.unique(ballots.values[start : start + size], return_inverse=True)
        own = np.bincount(place, ballots.chances[start : start + size])
        sums, chances, work = _add_members(sums, chances, values, own, members, left, close, work)
        if work < 0:
            return None
        left -= members
    return sums, chances


@compiled
def _add_members(
    sums: Floats,
    chances: Floats,
    values: Floats,
    own: Floats,
    members: int,
    left: int,
    close: float,
    work: int,
) -> tuple[Floats, Floats, int]:
    """Merge one shifted copy of the sums for each value, member by member, within some `work`."""
    for member in range(members):
        step = sums.size * values.size**2
        # The list hardly ever shrinks, so it is soon clear if the rest cannot be afforded.
        if step * (left - member) > work:
            return sums, chances, -1
        work -= step
        merged, odds = np.empty(sums.size * values.size), np.empty(sums.size * values.size)
        taken, size = np.zeros(values.size, np.int64), 0
        for _ in range(merged.size):
            best, least = 0, np.inf
            for k in range(values.size):
                if taken[k] < sums.size and sums[taken[k]] + values[k] < least:
                    best, least = k, sums[taken[k]] + values[k]
            chance = chances[taken[best]] * own[best]
            taken[best] += 1
            if size and least - merged[size - 1] <= close * (member + 8):
                odds[size - 1] += chance
            elif chance > 1e-22:
                merged[size], odds[size] = least, chance
                size += 1
        sums, chances = merged[:size], odds[:size]
    return sums, chances, work

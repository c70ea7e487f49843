"""Members who copy each other, such as two prompts of one model, and how to count them once.

Independent members' votes correlate by r₁r₂, where r is a member's correlation with the truth.
Near-copies correlate by more. The truth shows r, and so do any two outsiders (Spearman's triad).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abm.numerics.compiling import compiled
from abm.panels.votes import Votes, by_name

MOST_COMPARED = 1000
_FEWEST_SHARED = 20
_MOST_PAIRS = 10**9
_LEAST_OVERLAP = 0.6
_AS_ONE = 0.95


@dataclass(frozen=True)
class Copies:
    """Some members' seats, and the correlation between their errors."""

    seats: np.ndarray
    overlap: float


def counted_once(votes: Votes, groups: Sequence[Copies]) -> Votes:
    """n copies on one case each count 1 / (1 + overlap × (n - 1)), so one alone counts in full."""
    if not groups:
        return votes
    group, overlap = np.full(votes.seats, -1), np.array([each.overlap for each in groups])
    for number, each in enumerate(groups):
        group[each.seats] = number
    rows = np.flatnonzero(group[votes.member] >= 0)
    theirs = group[votes.member[rows]]
    pairs = votes.case[rows].astype(np.int64) * len(groups) + theirs
    _, place, present = np.unique(pairs, return_inverse=True, return_counts=True)
    weight = np.ones(votes.case.size)
    weight[rows] = 1 / (1 + overlap[theirs] * (present[place] - 1))
    return replace(votes, weight=weight)


def find_copies(votes: Votes, checked: np.ndarray) -> list[Copies]:
    """Among the busiest members. `checked` marks cases whose truth is a fair sample."""
    order, busy = by_name(votes.members), votes.said.sum(axis=0)
    seats = order[np.argsort(-busy[order], kind="stable")[:MOST_COMPARED]]
    seats = seats[busy[seats] >= _FEWEST_SHARED]
    if seats.size < 2:
        return []
    alike, shared = _correlations(_pair_counts(votes, seats))
    candidates = list(_close_knit(alike))
    # Among many pairs, some agree by luck.
    enough = 1.2 + np.sqrt(2 * np.log(max(np.count_nonzero(shared) / 2, 3)))
    found: list[Copies] = []
    for left, right in candidates:
        group = np.append(left, right)
        between, cases = _mean(alike, shared, left, right).mean(), shared[np.ix_(left, right)].max()
        # Disagreements are a count, whose square root has a standard error of ½.
        least = 1 - (np.sqrt(max(1 - between, 0)) + enough / np.sqrt(2 * cases)) ** 2
        others = [x for x in (np.append(*each) for each in candidates) if left[0] not in x]
        expected, error = _by_outsiders(alike, shared, left, right, between, others)
        proven, doubt = _by_truth(votes, checked, seats[left], seats[right])
        if doubt < max(error, 0.1) and (np.isinf(error) or proven > expected):
            expected, error = proven, doubt
        nearest = np.delete(alike[group], group, axis=1).max()
        apart = least > max(0.85, (1 + nearest) / 2)
        if apart and between > (_AS_ONE if np.isinf(error) else 0.999):
            overlap = 1.0
        elif between - expected > np.hypot(enough * error, between - least):
            overlap = (_mean(alike, shared, group, group).mean() - expected) / (1 - expected)
        else:
            continue
        if overlap >= _LEAST_OVERLAP:
            found = [each for each in found if each.seats[0] not in seats[group]]
            found.append(Copies(seats[group], float(overlap)))
    return found


def _pair_counts(votes: Votes, seats: np.ndarray) -> np.ndarray:
    """How often each two members said what, as (2, members, 2, members)."""
    if (step := 1 + int(np.sum(np.minimum(votes.sizes, seats.size) ** 2) // _MOST_PAIRS)) > 1:
        spread = np.zeros(len(votes.cases), bool)
        spread[by_name(votes.cases)[::step]] = True
        votes = votes.only(spread)
    place = np.full((3, votes.seats), -1, np.int32)
    place[:2, seats] = np.arange(2 * seats.size).reshape(2, -1)
    counts = np.zeros((2 * seats.size, 2 * seats.size), np.int32)
    _count_pairs(counts, votes.matrix.indptr.astype(np.int64), place.ravel()[votes.matrix.indices])
    return (counts + counts.T).reshape(2, seats.size, 2, seats.size)


@compiled
def _count_pairs(counts: np.ndarray, starts: np.ndarray, choices: np.ndarray) -> None:
    for case in range(starts.size - 1):
        for first in range(starts[case], starts[case + 1]):
            if choices[first] >= 0:
                row = counts[choices[first]]
                for second in choices[first + 1 : starts[case + 1]]:
                    if second >= 0:
                        row[second] += 1


def _correlations(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's φ from (2, ..., 2, ...) counts and their totals, or zeros where too few."""
    (both, first), (second, neither) = counts.transpose(0, 2, 1, 3)
    shared = both + first + second + neither
    alike, where = np.zeros(shared.shape), shared >= _FEWEST_SHARED
    a, b, c, d = (1.0 * each[where] for each in (both, first, second, neither))
    margins = np.array([a + b, c + d, a + c, b + d])
    # Two who nearly always say no agree without copying.
    varied = margins.min(axis=0, initial=np.inf) >= 5
    alike[where] = varied * (a * d - b * c) / np.sqrt(np.maximum(margins.prod(axis=0), 1))
    return alike, shared * (alike != 0)


def _close_knit(alike: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two halves of each group that is much more alike than any of it is like an outsider."""
    if alike.max() < _LEAST_OVERLAP:
        return
    from scipy.cluster.hierarchy import linkage

    size = len(alike)
    joins = linkage(np.maximum(1 - alike[np.triu_indices(size, 1)], 0), "single")
    groups = [np.array([place]) for place in range(size)]
    joined_at = np.zeros(2 * size - 1)  # the whole panel has no outsider to be unlike
    joined_at[joins[:, :2].astype(int)] = joins[:, 2:3]
    for first, second, distance, _ in joins:
        halves = groups[int(first)], groups[int(second)]
        if distance <= 1 - _LEAST_OVERLAP and distance < 0.75 * joined_at[len(groups)]:
            yield halves
        groups.append(np.append(*halves))


def _mean(alike: np.ndarray, shared: np.ndarray, some: np.ndarray, each: np.ndarray) -> np.ndarray:
    """The mean correlation of `some` members with `each` of the others that they have met."""
    weights = shared[np.ix_(some, each)]
    met = weights.any(axis=0)
    return (alike[np.ix_(some, each)] * weights).sum(axis=0)[met] / weights.sum(axis=0)[met]


def _by_truth(votes: Votes, checked: np.ndarray, *halves: np.ndarray) -> tuple[float, float]:
    """r₁r₂ and its standard error, from the truth."""
    counts = np.array([votes.by_choice(1.0 * checked * (votes.truth == x)) for x in (1, -1)])
    means = np.transpose([counts[..., half].mean(axis=-1) for half in halves], (1, 2, 0))
    (r,), (seen,) = _correlations(means[:, None])
    if not seen.all():
        return 0.0, np.inf
    return float(r.prod()), float(np.abs(r[::-1]) @ ((1 - r**2) / np.sqrt(seen)))


def _by_outsiders(
    alike: np.ndarray,
    shared: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    between: float,
    suspects: list[np.ndarray],
) -> tuple[float, float]:
    """The same from φ₁ₖφ₂ₗ = r₁r₂φₖₗ, by least squares over pairs of outsiders k and l."""
    met = np.flatnonzero(shared[left].any(axis=0) & shared[right].any(axis=0))
    met = np.setdiff1d(met, np.append(left, right))
    among, seen = alike[np.ix_(met, met)], shared[np.ix_(met, met)]
    for inside in (np.isin(met, each) for each in suspects):
        among[np.ix_(inside, inside)] = 0
    noise = (among != 0) * (1 - among**2) ** 2 / np.maximum(seen, 1)
    if (signal := np.sum(among**2 - noise)) <= 0:
        return 0.0, np.inf
    first, second = (_mean(alike, shared, half, met) for half in (left, right))
    variance = np.sum((among @ (first + second)) ** 2 / shared[np.ix_(left, met)].max(axis=0))
    variance += 2 * between**2 * np.sum(among**2 * noise)
    return float(first @ among @ second / signal), float(np.sqrt(variance) / signal)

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
    alike, shared = _pair_correlations(votes, seats)
    if not (candidates := list(_close_knit(alike))):
        return []
    records = np.array([votes.by_choice(1.0 * checked * (votes.truth == x)) for x in (1, -1)])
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
        proven, doubt = _by_truth(records, seats[left], seats[right])
        if doubt < max(error, 0.1) and (np.isinf(error) or proven > expected):
            expected, error = proven, doubt
        apart = least > max(0.85, (1 + _nearest(alike, group)) / 2)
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


def _pair_correlations(votes: Votes, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each two of these members, the correlation of their votes and their shared cases."""
    if (step := 1 + int(np.sum(np.minimum(votes.sizes, seats.size) ** 2) // _MOST_PAIRS)) > 1:
        votes = votes.only(votes.every(step))
    place = np.full((3, votes.seats), -1, np.int32)
    place[:2, seats] = np.arange(2 * seats.size).reshape(-1, 2).T
    counts = np.zeros((seats.size, seats.size, 2, 2), np.int32)
    starts, choices = (
        x.astype(np.int64, copy=False) for x in (votes.matrix.indptr, votes.matrix.indices)
    )
    met = np.nonzero(_count_pairs(counts, starts, choices, place.ravel()) >= _FEWEST_SHARED)
    found = _correlations(counts[met] + counts[met[::-1]].swapaxes(1, 2))
    alike, shared = np.zeros((2, seats.size, seats.size))
    alike[met], shared[met] = found
    return alike, shared


@compiled
def _count_pairs(
    counts: np.ndarray, starts: np.ndarray, choices: np.ndarray, place: np.ndarray
) -> np.ndarray:
    """Count each two answers to a case once, in either order; return how often two members met."""
    size, flat = counts.shape[0], counts.ravel()
    earlier = np.empty(size, np.uint32)
    for case in range(starts.size - 1):
        present = 0
        for answer in range(starts[case], starts[case + 1]):
            choice = place[choices[answer]]
            if choice >= 0:
                row = np.uint32((choice >> 1) * 4 * size + (choice & 1) * 2)
                for other in range(present):
                    flat[row + earlier[other]] += 1
                earlier[present] = (choice >> 1) * 4 + (choice & 1)
                present += 1
    met = np.zeros((size, size), np.int32)
    for cell in range(size * size):
        total = flat[4 * cell] + flat[4 * cell + 1] + flat[4 * cell + 2] + flat[4 * cell + 3]
        if total:
            met[cell // size, cell % size] += total
            met[cell % size, cell // size] += total
    return met


def _correlations(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's φ and the total of each 2 × 2 table, or zeros where it has too few."""
    a, b, c, d = 1.0 * counts.reshape(-1, 4).T
    margins, shared = np.array([a + b, c + d, a + c, b + d]), a + b + c + d
    # Two who nearly always say no agree without copying.
    usable = (margins.min(axis=0) >= 5) & (shared >= _FEWEST_SHARED)
    return usable * (a * d - b * c) / np.sqrt(np.maximum(margins.prod(axis=0), 1)), usable * shared


def _nearest(alike: np.ndarray, group: np.ndarray) -> float:
    """The closest that any of a group is to an outsider; 1 if there is none."""
    outsiders = np.delete(alike[group], group, axis=1)
    return float(outsiders.max()) if outsiders.size else 1.0


def _close_knit(alike: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Two halves of each group that is much more alike than any of it is like an outsider."""
    close = np.flatnonzero(alike.max(axis=1) >= _LEAST_OVERLAP)
    if not close.size:
        return
    from scipy.cluster.hierarchy import linkage

    distances = np.maximum(1 - alike[np.ix_(close, close)][np.triu_indices(close.size, 1)], 0)
    groups = list(close[:, None])
    for first, second, distance, _ in linkage(distances, "single"):
        if distance > 1 - _LEAST_OVERLAP:
            return
        halves = groups[int(first)], groups[int(second)]
        groups.append(np.append(*halves))
        if distance < 0.75 * (1 - _nearest(alike, groups[-1])):
            yield halves


def _mean(alike: np.ndarray, shared: np.ndarray, some: np.ndarray, each: np.ndarray) -> np.ndarray:
    """The mean correlation of `some` members with `each` of the others that they have met."""
    weights = shared[np.ix_(some, each)]
    met = weights.any(axis=0)
    return (alike[np.ix_(some, each)] * weights).sum(axis=0)[met] / weights.sum(axis=0)[met]


def _by_truth(proven: np.ndarray, *halves: np.ndarray) -> tuple[float, float]:
    """r₁r₂ and its standard error, from each seat's 2 × 2 table of the truth and its votes."""
    r, seen = _correlations(np.array([proven[..., half].mean(axis=-1) for half in halves]))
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

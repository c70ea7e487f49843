"""The distribution of ln B in each state of the world, gathered in constant memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from abm.numerics.arrays import Array, Floats

JEFFREYS = (1.0, 3.2, 10.0, 100.0)
"""The Bayes factor at which each category of Jenkins' Table 1 begins."""
CATEGORIES = ("bare mention", "substantial", "strong", "decisive")

_AGAINST = -np.log(JEFFREYS[:0:-1]) + 1e-12
"""B = 1/100 is already decisive against, so these edges lie just above it and its like."""
CATEGORY_EDGES = np.concatenate([_AGAINST, np.log(JEFFREYS)])

# Bins 0.0004 wide at ln B = 0 and 0.4% wide far out suit any scale without our knowing it.
_GRID = 0.1 * np.sinh(np.arange(-8500, 8501) / 256)


@lru_cache(8)
def _edges(levels: tuple[float, ...]) -> np.ndarray:
    return np.unique(np.concatenate([_GRID, CATEGORY_EDGES, np.array(levels)]))


@dataclass(frozen=True)
class BayesFactors:
    """A fine histogram of ln B, with its moments. Each pair of figures is (positive, negative).

    >>> seen = BayesFactors.of(state=np.array([1, 1, -1]), ln_b=np.array([5.0, 1.0, -2.0]))
    >>> seen.above(np.log(100)).tolist()
    [0.5, 0.0]
    """

    levels: tuple[float, ...]
    """Values of ln B, besides Jeffreys', at which `above` is exact."""
    halves: np.ndarray
    """Counts as (2 halves of the cases, 2 states, bins), so that one half can test the other."""
    mean: np.ndarray
    """NaN where some ln B is infinite, as is the variance."""
    variance: np.ndarray
    exact: bool = False
    """Whether the counts are calculated chances."""
    error: float = 0.0
    """If those are approximate, the relative error in the smaller side of any of the `levels`."""
    rarest: float = 0.0
    """A smaller chance is only as sure as this one."""
    clusters: float = np.inf
    """How many separate models made them, if the cases of one model depend on each other."""

    @classmethod
    def of(
        cls, state: Array, ln_b: Floats, levels: Iterable[float] = (), tolerance: float = 1e-9
    ) -> Self:
        """From states (positive above 0) and values. Within `tolerance` of an edge is at it."""
        found = cls.empty(levels)
        for row, chosen in enumerate((state > 0, state <= 0)):
            # Opposed certainties cancel, as they do in a pool.
            values = np.nan_to_num(ln_b.compress(chosen), False, 0.0, np.inf, -np.inf)
            for half in range(min(2, values.size)):
                first, cuts = found.cuts(np.sort(values[half::2]), tolerance)
                found.halves[half, row, first : first + cuts.size - 1] = np.diff(cuts)
            if values.size:
                finite = np.isfinite(values).all()
                moments = (values.mean(), values.var()) if finite else (np.nan, np.nan)
                found.mean[row], found.variance[row] = moments
        return found

    @classmethod
    def empty(cls, levels: Iterable[float] = ()) -> Self:
        """Nothing seen yet."""
        levels = tuple(float(level) for level in levels if np.isfinite(level))
        return cls(levels, np.zeros((2, 2, _edges(levels).size + 1)), np.zeros(2), np.zeros(2))

    def cuts(self, ordered: np.ndarray, tolerance: float) -> tuple[int, np.ndarray]:
        """The first bin that ascending values may reach, and where each bin from it begins."""
        first, last = self.edges.searchsorted([ordered[0] - 1, ordered[-1] + 1])
        inner = ordered.searchsorted(self.moved_edges(tolerance, slice(first, last)))
        return int(first), np.concatenate([[0], inner, [ordered.size]])

    def moved_edges(self, tolerance: float, some: slice = slice(None)) -> np.ndarray:
        """Moved so that a value within `tolerance` of an edge falls as one at it would."""
        edges = self.edges[some]
        return np.maximum.accumulate(
            edges + np.where(np.isin(edges, _AGAINST), tolerance, -tolerance)
        )

    def __add__(self, other: "BayesFactors") -> "BayesFactors":
        ours, theirs = self.cases, other.cases
        share, gap = theirs / np.maximum(ours + theirs, 1), other.mean - self.mean
        variance = (1 - share) * (self.variance + share * gap**2) + share * other.variance
        halves = self.halves + other.halves
        return replace(self, halves=halves, mean=self.mean + share * gap, variance=variance)

    @property
    def edges(self) -> np.ndarray:
        """Bin i runs from edges[i - 1] to just short of edges[i]; the outer two are unbounded."""
        return _edges(self.levels)

    @property
    def cases(self) -> np.ndarray:
        """How many were seen."""
        return self.halves.sum(axis=(0, 2))

    @property
    def independent_cases(self) -> np.ndarray:
        """How many they are worth at least."""
        return np.minimum(self.cases, self.clusters)

    def between(self, levels: ArrayLike) -> np.ndarray:
        """The shares below, between and above ascending levels, as (2, levels + 1).

        A level is moved up to the next edge. Only positive terms add, so tiny shares keep their
        digits.
        """
        bins = np.searchsorted(
            self.edges.searchsorted(np.asarray(levels)), np.arange(self.edges.size + 1)
        )
        sums = [np.bincount(bins, row, np.size(levels) + 1) for row in self.halves.sum(axis=0)]
        return np.minimum(sums / np.maximum(self.cases, 1e-300)[:, None], 1)

    def above(self, levels: ArrayLike) -> np.ndarray:
        """Power and false-alarm rate (Jenkins eq. 1, 2) at one level of ln B, or ascending ones."""
        tails = self.between(np.atleast_1d(levels))[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return np.minimum(tails, 1).reshape(2, *np.shape(levels))

    def span(self, bins: int = 80) -> np.ndarray:
        """About so many evenly spaced edges, for a plot, around nearly all the finite values."""
        below = self.halves.sum(axis=0)[:, 1:-1].cumsum(axis=1)
        ends = [row.searchsorted(row[-1] * np.array([5e-4, 1 - 5e-4])) for row in below if row[-1]]
        low, high = self.edges[[np.min(ends), np.max(ends) + 1]] if ends else (0.0, 0.0)
        margin = 0.04 * (high - low) if high - low > 0.01 else 1.0
        places = self.edges.searchsorted(np.linspace(low - margin, high + margin, bins + 1))
        return self.edges[np.unique(np.minimum(places, self.edges.size - 1))]

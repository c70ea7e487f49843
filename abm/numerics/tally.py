"""Sums that add across blocks of trials, and the estimates that follow from them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from abm.numerics.arrays import Floats

Key = tuple[Any, ...]
BEYOND_NOISE = 1 - 1e-9
"""The level of an interval outside which a value is wrong, and not unlucky."""


@dataclass
class Moments:
    """Sums over `count` values that fall in `units` mutually independent clusters."""

    count: float = 0
    units: float = 0
    total: float = 0.0
    squares: float = 0.0
    """Σ (a cluster's total)² / its size, which is Σ value² when each value stands alone."""

    @classmethod
    def of(cls, values: Floats, cluster: int = 1) -> Self:
        """From values of which each `cluster` in a row may depend on each other."""
        values = np.asarray(values, dtype=float)
        if cluster == 1:
            return cls(values.size, values.size, values.sum(), np.einsum("i,i", values, values))
        totals, sizes = _by_cluster(values, cluster), _by_cluster(np.ones(values.size), cluster)
        return cls(values.size, sizes.size, totals.sum(), (totals**2 / sizes).sum())

    def as_one_cluster(self) -> "Moments":
        """The same sums, for values that may all depend on each other."""
        return Moments(self.count, 1, self.total, self.total**2 / self.count)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count,
            self.units + other.units,
            self.total + other.total,
            self.squares + other.squares,
        )

    @property
    def mean(self) -> float:
        """The average value."""
        return float(self.total / self.count)

    @property
    def _variance(self) -> float:
        return max(float(self.squares / self.count) - self.mean**2, 0.0)

    @property
    def standard_error(self) -> float | None:
        """Of the mean; None from a single cluster."""
        return (self._variance / (self.units - 1)) ** 0.5 if self.units > 1 else None

    def interval(self, least: float, most: float, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the mean of values that lie from `least` to `most`.

        Each end supposes that one more cluster had taken the extreme value, and is a quantile of
        the beta distribution that matches the Bayesian bootstrap's mean and variance. For 0/1
        values that is exactly Clopper and Pearson's interval, so it stays honest when there are
        few errors or none. With many it is the usual mean ± 1.96 standard errors.
        """
        from scipy.special import betaincinv

        if most <= least:
            return least, least
        width, units = most - least, self.units
        mean, variance = min(max((self.mean - least) / width, 0), 1), self._variance / width**2

        def end(extreme: int, share: float) -> float:
            centre = (units * mean + extreme) / (units + 1)
            spread = units / (units + 1) * (variance + (mean - extreme) ** 2 / (units + 1))
            if not 0 < centre < 1 or spread == 0:
                return least + width * centre
            size = max(centre * (1 - centre) * (units + 2) / spread - 1, 1.0)
            return least + width * float(betaincinv(centre * size, (1 - centre) * size, share))

        return end(0, (1 - level) / 2), end(1, (1 + level) / 2)


@dataclass
class Ratio:
    """The mean of values of which independent clusters hold unequal numbers, or weights."""

    units: int
    sums: Floats
    """Of the clusters' totals, and of their weights."""
    products: Floats
    """Of each of those two with each."""
    centre: float
    """Taken off each value, so that a large constant costs no digits."""

    @classmethod
    def of(cls, totals: Floats, weights: Floats, cluster: int = 1) -> Self:
        """From each replicate group's sum of values, and how many or how heavy those are."""
        centre = float(totals.sum() / (weights.sum() or 1))
        pair = [_by_cluster(x, cluster) for x in (totals - centre * weights, weights)]
        products = np.array([[np.einsum("i,i", x, y) for x in pair] for y in pair])
        sums = np.array([each.sum() for each in pair])
        return cls(int(np.count_nonzero(pair[1] != 0)), sums, products, centre)

    def as_one_cluster(self) -> "Ratio":
        """The same sums, for values that may all depend on each other."""
        return Ratio(min(self.units, 1), self.sums, np.outer(self.sums, self.sums), self.centre)

    def __add__(self, other: "Ratio") -> "Ratio":
        if not self.units:
            return other
        shift = np.array([[1, other.centre - self.centre], [0, 1]])
        sums, products = shift @ other.sums, shift @ other.products @ shift.T
        return Ratio(
            self.units + other.units, self.sums + sums, self.products + products, self.centre
        )

    @property
    def mean(self) -> float | None:
        """None if there was no value."""
        return self.centre + float(self.sums[0] / self.sums[1]) if self.units else None

    @property
    def standard_error(self) -> float | None:
        """By the usual linear approximation to a ratio; None from a single cluster."""
        if self.units < 2:
            return None
        residual = np.array([1, -self.sums[0] / self.sums[1]])
        scatter = max(float(residual @ self.products @ residual), 0.0)
        return float(np.sqrt(scatter * self.units / (self.units - 1)) / self.sums[1])


@dataclass(frozen=True)
class Largest:
    """A value that a tally keeps the largest of."""

    value: float

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(max(self.value, other.value))


def _by_cluster(values: Floats, cluster: int) -> Floats:
    return values if cluster == 1 else np.add.reduceat(values, np.arange(0, values.size, cluster))


@dataclass
class Tally:
    """Sums named by tuples, such as ("loss", rule), ("time", cohort) or ("curve", rule, step)."""

    sums: dict[Key, Any] = field(default_factory=dict)

    def add(self, key: Key, amount: Any) -> None:
        """Add a number, an array or `Moments`."""
        self.sums[key] = self.sums[key] + amount if key in self.sums else amount

    def merge(self, other: "Tally") -> None:
        """Add every sum of another tally."""
        for key, amount in other.sums.items():
            self.add(key, amount)

    def __add__(self, other: "Tally") -> "Tally":
        both = Tally(dict(self.sums))
        both.merge(other)
        return both

    def as_one_cluster(self) -> "Tally":
        """The same sums, for values that may all depend on each other."""
        lumped = Tally({("clusters",): 1})
        for key, amount in self.sums.items():
            scattered = isinstance(amount, Moments | Ratio)
            lumped.add(key, amount.as_one_cluster() if scattered else amount)
        return lumped

    def __getitem__(self, key: Key | str) -> Any:
        return self.sums[key if isinstance(key, tuple) else (key,)]

    def under(self, heading: str) -> dict[Any, Any]:
        """The sums whose keys are (heading, name), by name."""
        return {key[1]: amount for key, amount in self.sums.items() if key[0] == heading}

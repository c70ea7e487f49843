"""Sums that add across blocks of trials, and the estimates that follow from them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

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
    def of(cls, values: np.ndarray, cluster: int = 1, counts: np.ndarray | None = None) -> Self:
        """From values of which each `cluster` in a row may depend on each other.

        With `counts`, each entry of `values` is already the sum of that many.
        """
        values = np.asarray(values, dtype=float)
        if cluster == 1 and counts is None:
            return cls(values.size, values.size, values.sum(), np.einsum("i,i", values, values))
        starts = np.arange(0, values.size, cluster)
        sizes = np.add.reduceat(np.ones(values.size, int) if counts is None else counts, starts)
        totals, sizes = np.add.reduceat(values, starts)[sizes > 0], sizes[sizes > 0]
        return cls(sizes.sum().item(), sizes.size, totals.sum(), (totals**2 / sizes).sum())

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
            if isinstance(amount, Moments) and amount.count:
                amount = Moments(amount.count, 1, amount.total, amount.total**2 / amount.count)
            lumped.add(key, amount)
        return lumped

    def __getitem__(self, key: Key | str) -> Any:
        return self.sums[key if isinstance(key, tuple) else (key,)]

    def under(self, heading: str) -> dict[Any, Any]:
        """The sums whose keys are (heading, name), by name."""
        return {key[1]: amount for key, amount in self.sums.items() if key[0] == heading}

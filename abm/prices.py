"""From counts of mistakes to loss and its interval (Marshall eq. 3), for models and real panels."""

from dataclasses import dataclass, replace
from typing import Self, TypedDict

import numpy as np

from abm.numerics.tally import Largest, Moments, Tally
from abm.task import Loss, Task

Pair = tuple[float, float]
"""For the positive state, and for the negative one."""


class LossStats(TypedDict):
    """A rule's loss per decision."""

    loss: float
    loss_se: float | None
    loss_interval: list[float]


class DifferenceStats(TypedDict):
    """Its loss less the baseline's, on the same decisions."""

    difference: float
    difference_se: float | None
    difference_interval: list[float]


@dataclass(frozen=True)
class Prices:
    """A decision loses `least` + base + stake × error, with a base and a stake for each state.

    Moments leave `least` out, so that a large constant costs no digits.
    """

    least: float
    bases: Pair
    stakes: Pair
    most: float = np.inf
    """What the expected loss cannot exceed, though one weighted decision may."""
    delay: float = 0.0
    """The most that time added to one decision. Time has no limit, so it is the most seen."""

    @classmethod
    def of(cls, loss: Loss, weights: Pair) -> Self:
        """For cases that count so many times each. A state of weight 0 never comes."""
        bases = np.multiply(weights, [loss.true_positive, loss.true_negative])
        possible = np.greater(weights, 0)
        least = float(min(bases[possible], default=0))
        (hit, rejection), (positive, negative) = ((bases - least) * possible).tolist(), weights
        return cls(least, (hit, rejection), (positive * loss.miss, negative * loss.false_alarm))

    @property
    def width(self) -> float:
        """How far above `least` one decision can lose."""
        pairs = zip(self.bases, self.stakes, strict=True)
        return max(base + stake for base, stake in pairs) + self.delay

    def loss(self, size: int, cases: Pair, errors: Pair, squares: Pair) -> Moments:
        """From each state's number of cases, and its sums of error and of error²."""
        floor = squared = 0.0
        for n, base, stake, wrong, wrong2 in zip(
            cases, self.bases, self.stakes, errors, squares, strict=True
        ):
            floor += n * base
            squared += n * base**2 + 2 * base * stake * wrong + stake**2 * wrong2
        return Moments(size, size, floor + self._regret(errors), squared)

    def difference(self, size: int, errors: Pair, others: Pair, apart: Pair) -> Moments:
        """From two rules' sums of error, and the sums of their squared disagreement."""
        squared = self.stakes[0] ** 2 * apart[0] + self.stakes[1] ** 2 * apart[1]
        return Moments(size, size, self._regret(errors) - self._regret(others), squared)

    def loss_interval(self, loss: Moments, level: float = 0.95) -> list[float]:
        """It allows for the costliest outcome, whether or not that was seen."""
        low, high = loss.interval(0, self.width, level)
        return [self.least + low, min(self.least + high, max(self.most, self.least + loss.mean))]

    def difference_interval(self, difference: Moments, level: float = 0.95) -> list[float]:
        """The same for a paired difference."""
        widest = max(self.stakes) + self.delay
        reach = max(min(widest, self.most - self.least), abs(difference.mean))
        return np.clip(difference.interval(-widest, widest, level), -reach, reach).tolist()

    def loss_stats(self, loss: Moments, level: float = 0.95) -> LossStats:
        """As results name them."""
        return {
            "loss": self.least + loss.mean,
            "loss_se": loss.standard_error,
            "loss_interval": self.loss_interval(loss, level),
        }

    def difference_stats(
        self, difference: Moments, is_baseline: bool, level: float = 0.95
    ) -> DifferenceStats:
        """As results name them."""
        if is_baseline:
            return {"difference": 0.0, "difference_se": 0.0, "difference_interval": [0.0, 0.0]}
        return {
            "difference": difference.mean,
            "difference_se": difference.standard_error,
            "difference_interval": self.difference_interval(difference, level),
        }

    def _regret(self, errors: Pair) -> float:
        return self.stakes[0] * errors[0] + self.stakes[1] * errors[1]


def prices_for(task: Task, balanced: bool) -> Prices:
    """For states that come as the prior says, or else equally often and are weighted by it."""
    if not balanced:
        return Prices.of(task.loss, (float(task.prior > 0), float(task.prior < 1)))
    # What never erring would lose is then known, so only the mistakes are sampled.
    stakes = 2 * task.stakes[0], 2 * task.stakes[1]
    return Prices(task.floor, (0.0, 0.0), stakes, most=task.expected_loss(1.0, 1.0))


def prices_of(task: Task, tally: Tally) -> Prices:
    """Those at which this tally was made."""
    prices = prices_for(task, bool(tally["balanced"]))
    delay = tally.sums.get(("delay",), Largest(0.0)).value
    return replace(prices, delay=delay, most=prices.most + delay) if delay else prices

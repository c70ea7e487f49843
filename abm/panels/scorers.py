"""The loss of some verdicts on real cases, whose truth is known, inferred, or a little of each."""

from dataclasses import replace
from typing import Any

import numpy as np

from abm.numerics.tally import Moments
from abm.panels.checking import Checking
from abm.prices import LossStats, Pair, Prices
from abm.task import Costs, Loss, Task

_MOST_DOUBT = 0.75
"""The largest share of unseen cases on which the votes may say nothing, if others were checked."""


class Scorer:
    """Prices verdicts on cases whose truth is `positive`: 1, 0, or a chance between them.

    If a `prior` is given, cases are weighted so that this share of them is positive.
    """

    def __init__(self, positive: np.ndarray, loss: Loss, prior: float | None) -> None:
        self.chances = positive, 1 - positive
        self._cases = float(self.chances[0].sum()), float(self.chances[1].sum())
        share = float(positive.mean())
        wanted = share if prior is None else prior
        pairs = (wanted, share), (1 - wanted, 1 - share)
        positives, negatives = (want / have if have > 1e-9 else 0.0 for want, have in pairs)
        self.weights = positives, negatives
        worst = Task(wanted, loss).expected_loss(1.0, 1.0)
        self.prices = replace(Prices.of(loss, self.weights), most=worst)
        self.widest = max(self.prices.stakes)

    def _by_state(self, if_positive: np.ndarray, if_negative: np.ndarray) -> Pair:
        return float(self.chances[0] @ if_positive), float(self.chances[1] @ if_negative)

    def gap(self, verdicts: np.ndarray, others: np.ndarray) -> Moments:
        """The paired difference in loss."""
        more_yes = verdicts - others
        errors, apart = self._by_state(-more_yes, more_yes), more_yes * more_yes
        return self.prices.difference(verdicts.size, errors, (0, 0), self._by_state(apart, apart))

    def mean(self, values: np.ndarray) -> float:
        """Over the cases, as they are weighted."""
        return float(np.dot(self.weights, self._by_state(values, values)) / values.size)

    def _errors(self, missed: np.ndarray, alarmed: np.ndarray) -> Pair:
        # Corrections that are weighted can overshoot.
        misses, alarms = np.clip(self._by_state(missed, alarmed), 0, self._cases).tolist()
        return misses, alarms

    def _moments(self, missed: np.ndarray, alarmed: np.ndarray) -> Moments:
        errors, squares = self._errors(missed, alarmed), self._by_state(missed**2, alarmed**2)
        return self.prices.loss(missed.size, self._cases, errors, squares)

    def loss(self, missed: np.ndarray, alarmed: np.ndarray) -> LossStats:
        """From how much of a mistake each case brings if it is positive, and if it is negative."""
        return self.prices.loss_stats(self._moments(missed, alarmed))

    def stats(self, verdicts: np.ndarray, baseline: np.ndarray) -> dict[str, Any]:
        """One rule's figures, named as `abm run` names them."""
        cases = positives, negatives = self._cases
        missed = 1 - verdicts
        errors = misses, alarms = self._errors(missed, verdicts)
        right = np.dot(self.weights, np.subtract(cases, errors))
        return {
            **self.loss(missed, verdicts),
            "accuracy": float(right / verdicts.size),
            "power": 1 - misses / positives if positives > 1e-9 else None,
            "false_alarm_rate": alarms / negatives if negatives > 1e-9 else None,
            **self.prices.difference_stats(self.gap(verdicts, baseline), verdicts is baseline),
        }


class ImputingScorer(Scorer):
    """For truth that is no fair sample: each case counts by its `chance` under the model.

    Checked cases correct that for those like them, weighted by how many they stand for (the doubly
    robust estimate). Errors on the unseen cases that the model cannot see only add to the loss, so
    for those it is a floor.
    """

    def __init__(self, chance: np.ndarray, truth: np.ndarray, checking: Checking, costs: Costs):
        surprise = (truth > 0) - chance
        super().__init__(checking.corrected(chance, truth), costs.loss, costs.prior)
        self._checking, self._heavy = checking, np.flatnonzero(checking.weight > 1)
        weight = checking.weight[self._heavy]
        self._scatter = weight * (weight - 1) * surprise[self._heavy] ** 2
        self._unseen = checking.unseen * np.array([chance, 1 - chance]) / chance.size
        self._prevalence = chance.mean()

    def gap(self, verdicts: np.ndarray, others: np.ndarray) -> Moments:
        swing = sum(self.prices.stakes) * (verdicts[self._heavy] - others[self._heavy])
        return self._widened(super().gap(verdicts, others), swing)

    def _widened(self, moments: Moments, swing: np.ndarray) -> Moments:
        """`swing` is how much each case that stands for others depends on its truth."""
        return replace(moments, squares=moments.squares + self._scatter @ swing**2)

    def loss(self, missed: np.ndarray, alarmed: np.ndarray) -> LossStats:
        prices, (miss, alarm) = self.prices, self.prices.stakes
        swing = miss * missed[self._heavy] - alarm * alarmed[self._heavy]
        moments = self._widened(self._moments(missed, alarmed), np.subtract(*prices.bases) + swing)
        heaviest = self._checking.heaviest
        low, high = np.add(prices.least, moments.interval(0, prices.width * heaviest))
        # The model may overrate the mistakes on unseen cases, or miss those that members share.
        no, yes = self._unseen @ missed, self._unseen @ alarmed
        modelled = miss * no[0] + alarm * yes[1]
        by_chance = miss * no.sum() * self._prevalence + alarm * yes.sum() * (1 - self._prevalence)
        low, high = low - modelled / 2, high + _MOST_DOUBT * max(by_chance - modelled, 0)
        high = min(high, prices.most) if self._checking.by_votes else prices.most
        ends = [float(max(low, prices.least)), float(high)]
        return prices.loss_stats(moments) | {"loss_interval": ends}

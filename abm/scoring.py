"""Pricing the verdicts of one block of replicate groups (Marshall eq. 3)."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from abm.numerics import kernels
from abm.numerics.arrays import Floats, Values
from abm.numerics.tally import Key, Largest, Moments, Ratio, Tally
from abm.prices import Pair, prices_for
from abm.scenario.definition import Scenario
from abm.stopwatch import Stopwatch
from abm.world import World

if TYPE_CHECKING:
    from abm.agents import Member

_SURELY_BOTH = 200
"""A balanced block of so many groups is as good as certain to hold both states."""


class Scorecard:
    """One group's decisions may share a history, so errors are taken across whole lives.

    In a balanced world each state counts as the prior says. A large block is stratified too: each
    state's mean gets exactly that weight, so how many of each came up adds no noise.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.sums = Tally()
        """What adds up step by step. Interactions may add to it."""
        self.clusters: dict[str, int] = {}
        """For a rule whose verdicts depend on each other: in how many groups in a row."""
        self.steps = 0
        self.stopwatch = Stopwatch()
        """That of the decision under way."""
        self._scenario = scenario
        self._times = Tally()  # sums over steps: a number, or one for each replicate group
        self._losses = Tally()  # sums over steps, one for each replicate group
        self._measures = Tally()  # the same
        self._counts = Tally()  # how many values each of those measures holds

    def add_step(
        self, world: World, verdicts: dict[str, Floats], times: dict[str, Values]
    ) -> dict[str, float]:
        """Take in one decision by each replicate group, and return each rule's mean loss."""
        self.steps += 1
        self._world, self._verdicts, self._each_loss = world, verdicts, dict[str, Floats]()
        positives = int(np.count_nonzero(world.state > 0))
        self._cases = positives, world.size - positives
        self._stratified = world.balanced and world.size >= _SURELY_BOTH
        prices = prices_for(self._scenario.task, world.balanced)
        (miss, alarm), (more_positive, more_negative) = prices.stakes, self._corrections()
        self._prices = replace(prices, stakes=(miss * more_positive, alarm * more_negative))
        self.sums.merge(step := self._count())
        self._add_times(times)
        if self._scenario.steps > 1 or self.clusters or self._delays:
            for rule, loss in self.each_loss().items():
                self._losses.add(("loss", rule), loss)
        losses = {rule: prices.least + each.mean for rule, each in step.under("loss").items()}
        return losses | {x: losses[x] + float(np.mean(each)) for x, each in self._delays.items()}

    def _add_times(self, times: dict[str, Values]) -> None:
        self.stopwatch, self._delays = Stopwatch(), dict[str, Values]()
        for rule, time in times.items():
            self._times.add(("verdict_time", rule), time)
            if price := self._scenario.loss.time:
                self._delays[rule] = price * self._weighted(time)
                self.sums.add(("delay",), Largest(float(np.max(self._delays[rule]))))

    def each_loss(self) -> dict[str, Floats]:
        """By rule, what each replicate group lost in the last step, above the least possible."""
        if not self._each_loss:
            prices = self._prices.bases, self._prices.stakes
            for rule, verdict in self._verdicts.items():
                self._each_loss[rule] = kernels.price_each(self._world.state, verdict, *prices)
            for rule, delay in self._delays.items():
                self._each_loss[rule] += delay
        return self._each_loss

    def add_time(self, member: "Member") -> None:
        """Take in how long a member took, if it took time."""
        opinion = getattr(member, "opinion", None)
        if opinion is not None and opinion.time is not None:
            self._measures.add(("time", member.cohort), opinion.time)
            self._counts.add(("time", member.cohort), 1.0)
            self.stopwatch.hear(opinion)

    def measure(self, key: Key, values: Floats) -> None:
        """Take in any other value of each replicate group, or NaN where it has none."""
        if values.dtype == bool or not np.isnan(values.min()):
            self._measures.add(key, values.astype(float))
            self._counts.add(key, 1.0)
            return
        measured = ~np.isnan(values)
        self._measures.add(key, np.where(measured, values, 0.0))
        self._counts.add(key, measured.astype(float))

    def tally(self) -> Tally:
        """The tally of the block, as if its lives ended now."""
        if not self.steps:
            return Tally()
        sums, widest = dict(self.sums.sums), max(self.clusters.values(), default=1)
        weights = self._weights() if self._measures.sums else np.ones(0)
        for key, total in self._measures.sums.items():
            cluster = 1 if key[0] == "time" else widest
            sums[key] = Ratio.of(weights * total, weights * self._counts[key], cluster)
        losses = {x: self._within_states(each) for x, each in self._losses.under("loss").items()}
        for rule, total in losses.items():
            baseline, cluster = next(iter(losses)), self.clusters.get(rule, 1)
            gap = (total - losses[baseline]) / self.steps
            sums["loss", rule] = Moments.of(total / self.steps, cluster)
            sums["difference", rule] = Moments.of(gap, max(cluster, self.clusters.get(baseline, 1)))
        return Tally(sums | self._mean_times())

    def _mean_times(self) -> dict[Key, Moments]:
        size, found = self._world.size, dict[Key, Moments]()
        shared: dict[tuple[int, int], Moments] = {}  # most rules wait for the same last opinion
        for key, total in self._times.sums.items():
            same = id(total), self.clusters.get(key[1], 1)
            if same not in shared and isinstance(total, np.ndarray):
                means = self._within_states(np.asarray(self._weighted(total))) / self.steps
                shared[same] = Moments.of(means, same[1])
            elif same not in shared:
                mean = total / self.steps
                shared[same] = Moments(size, size, size * mean, size * mean**2)
            found[key] = shared[same]
        return found

    def _weighted(self, values: Values) -> Values:
        if self._world.balanced and isinstance(values, np.ndarray):
            return values * self._weights()
        return values

    def _count(self) -> Tally:
        world, prices, baseline = self._world, self._prices, next(iter(self._verdicts))
        step = Tally({("decisions",): world.size, ("positives",): self._cases[0]})
        step.add(("balanced",), world.balanced)
        for rule, verdict in self._verdicts.items():
            counts = kernels.count_errors(world.state, verdict, self._verdicts[baseline])
            errors, squares, apart = zip(*counts, strict=True)
            step.add(("misses", rule), errors[0])
            step.add(("false_alarms", rule), errors[1])
            others = step["misses", baseline], step["false_alarms", baseline]
            loss = prices.loss(world.size, self._cases, errors, squares)
            gap = prices.difference(world.size, errors, others, apart)
            if self._stratified:
                loss.squares -= self._between_states(errors)
                gap.squares -= self._between_states((errors[0] - others[0], errors[1] - others[1]))
            step.add(("loss", rule), loss)
            step.add(("difference", rule), gap)
        return step

    def _corrections(self) -> Pair:
        """For each state, how many cases were due over how many came."""
        if not self._stratified:
            return 1.0, 1.0
        return self._world.size / 2 / self._cases[0], self._world.size / 2 / self._cases[1]

    def _weights(self) -> Floats:
        """How much each replicate group counts."""
        world, prior = self._world, self._scenario.world.prior
        if not world.balanced:
            return np.ones(world.size)
        positive, negative = self._corrections()
        return np.where(world.state > 0, 2 * prior * positive, 2 * (1 - prior) * negative)

    def _between_states(self, errors: Pair) -> float:
        """The part of a sum of squares that is only the difference between the states' means."""
        (positives, negatives), (miss, alarm) = self._cases, self._prices.stakes
        apart = miss * errors[0] / positives - alarm * errors[1] / negatives
        return positives * negatives / (positives + negatives) * apart**2

    def _within_states(self, losses: Floats) -> Floats:
        """The same taken out of each value, leaving their mean as it is."""
        if not self._stratified:
            return losses
        positive = self._world.state > 0
        means = np.where(positive, losses[positive].mean(), losses[~positive].mean())
        return losses - means + losses.mean()

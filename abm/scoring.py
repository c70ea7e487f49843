"""Pricing the verdicts of one block of replicate groups (Marshall eq. 3)."""

from typing import TYPE_CHECKING

import numpy as np

from abm.numerics import kernels
from abm.numerics.arrays import Floats, Signs
from abm.numerics.tally import Key, Moments, Tally
from abm.prices import realised
from abm.scenario.definition import Scenario

if TYPE_CHECKING:
    from abm.agents import Member


class Scorecard:
    """One group's decisions may share a history, so errors are taken across whole lives."""

    def __init__(self, scenario: Scenario) -> None:
        self.sums = Tally()
        """What adds up step by step. Interactions may add to it."""
        self.clusters: dict[str, int] = {}
        """For a rule whose verdicts depend on each other: in how many groups in a row."""
        self.steps = 0
        self._scenario = scenario
        self._lives = Tally()  # sums over steps, one for each replicate group
        self._measured = Tally()  # how many values each of those sums holds
        self._prices = realised(scenario.loss, scenario.world.prior)

    def add_step(self, state: Signs, verdicts: dict[str, Floats]) -> dict[str, float]:
        """Take in one decision by each replicate group, and return each rule's mean loss."""
        self.steps += 1
        step = self._count(state, verdicts)
        self.sums.merge(step)
        self._last, self._each_loss = (state, verdicts), dict[str, Floats]()
        if self._scenario.steps > 1 or self.clusters:
            for rule, loss in self.each_loss().items():
                self._lives.add(("loss", rule), loss)
        return {
            rule: self._prices.least + moments.mean for rule, moments in step.under("loss").items()
        }

    def each_loss(self) -> dict[str, Floats]:
        """By rule, what each replicate group lost in the last step, above the least possible."""
        if not self._each_loss:
            state, verdicts = self._last
            self._each_loss = {x: self._prices.each(state, each) for x, each in verdicts.items()}
        return self._each_loss

    def add_time(self, member: "Member") -> None:
        """Take in how long a member took, if it took time."""
        opinion = getattr(member, "opinion", None)
        if opinion is not None and opinion.time is not None:
            key, size = ("time", member.cohort), self._scenario.members[member.cohort].size
            self._lives.add(key, np.broadcast_to(opinion.time, opinion.vote.shape) / size)
            self._measured.add(key, 1)

    def measure(self, key: Key, values: Floats) -> None:
        """Take in any other value of each replicate group, or NaN where it has none."""
        measured = ~np.isnan(values)
        self._lives.add(key, np.where(measured, values, 0.0))
        self._measured.add(key, measured.astype(int))

    def tally(self) -> Tally:
        """The tally of the block, as if its lives ended now."""
        sums, widest = dict(self.sums.sums), max(self.clusters.values(), default=1)
        for key, total in self._lives.sums.items():
            if key[0] == "time":
                steps = self._measured[key] / self._scenario.members[key[1]].size
                sums[key] = Moments.of(total / steps)
            elif key[0] != "loss":
                sums[key] = Moments.of(total, widest, self._measured[key])
        losses = self._lives.under("loss")
        for rule, total in losses.items():
            baseline, cluster = next(iter(losses)), self.clusters.get(rule, 1)
            gap = (total - losses[baseline]) / self.steps
            sums["loss", rule] = Moments.of(total / self.steps, cluster)
            sums["difference", rule] = Moments.of(gap, max(cluster, self.clusters.get(baseline, 1)))
        return Tally(sums)

    def _count(self, state: Signs, verdicts: dict[str, Floats]) -> Tally:
        size, positives = state.size, int(np.count_nonzero(state > 0))
        step = Tally({("decisions",): size, ("positives",): positives})
        cases = (positives, size - positives)
        baseline = next(iter(verdicts))
        for rule, verdict in verdicts.items():
            counts = kernels.count_errors(state, verdict, verdicts[baseline])
            errors, squares, apart = zip(*counts, strict=True)
            step.add(("misses", rule), errors[0])
            step.add(("false_alarms", rule), errors[1])
            step.add(("loss", rule), self._prices.loss(size, cases, errors, squares))
            others = step["misses", baseline], step["false_alarms", baseline]
            step.add(("difference", rule), self._prices.difference(size, errors, others, apart))
        return step

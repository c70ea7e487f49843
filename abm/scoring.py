"""Pricing the verdicts of one block of replicate groups (Marshall eq. 3)."""

from typing import Any

import numpy as np

from abm.interaction.talk import DeliberationPool
from abm.numerics import kernels
from abm.numerics.tally import Moments, Tally
from abm.pools import Pool
from abm.rules import Majority
from abm.scenario.definition import Scenario
from abm.task import Task, Values


class Scorecard:
    """Losses are tallied above the least possible, so that a large constant costs no digits.

    A learning group's decisions share its history, and `reuse` groups in a row share a graph. So
    errors are taken across whole lives, and in clusters for the rule that uses the graph.
    """

    def __init__(self, scenario: Scenario, task: Task, reuse: int) -> None:
        self.scenario = scenario
        self.task = task
        self.tally = Tally()
        self.steps = 0
        self._lives = Tally()  # sums over steps, one for each replicate group
        self._measured = Tally()  # in how many steps each figure of deliberation had a value
        self._reuse = reuse
        self._clusters = {
            rule.label: reuse if rule.deliberates else 1 for rule in scenario.all_rules
        }
        loss, least = task.loss, task.loss_range[0]
        # A decision loses base + stake × error, with one base and one stake for each state.
        self._prices = (
            (loss.true_positive - least, loss.miss),
            (loss.true_negative - least, loss.false_alarm),
        )

    def add_time(self, cohort: str, time: Values) -> None:
        """Take in how long one member took."""
        self._lives.add(("time", cohort), time / self.scenario.members[cohort].size)

    def add_step(
        self, state: Values, verdicts: dict[str, Values], pools: dict[str, Pool]
    ) -> dict[str, float]:
        """Take in one decision by each replicate group, and return each rule's mean loss."""
        self.steps += 1
        step = self._count(state, verdicts)
        self.tally.merge(step)
        if self.scenario.learning or self.scenario.deliberation:
            self._follow_lives(state, verdicts)
        for pool in pools.values():
            if isinstance(pool, DeliberationPool):
                self.tally.add(("cascades",), pool.cascades)
                for stat, values in pool.outcomes(state).items():
                    measured = ~np.isnan(values)
                    self._lives.add(("deliberation", stat), np.where(measured, values, 0.0))
                    self._measured.add((stat,), measured.astype(int))
        least = self.task.loss_range[0]
        return {rule: least + moments.mean for rule, moments in step.under("loss").items()}

    def _count(self, state: Values, verdicts: dict[str, Values]) -> Tally:
        size, positives = state.size, int(np.count_nonzero(state > 0))
        sums: dict[Any, Any] = {("decisions",): size, ("positives",): positives}
        cases = (positives, size - positives)
        baseline, baseline_regret = next(iter(verdicts.values())), None
        for rule, verdict in verdicts.items():
            counts = kernels.count_errors(state, verdict, baseline)
            floor = regret = squares = apart_squares = 0.0
            for n, (base, stake), (errors, errors2, apart) in zip(
                cases, self._prices, counts, strict=True
            ):
                floor += n * base
                regret += stake * errors
                squares += n * base**2 + 2 * base * stake * errors + stake**2 * errors2
                apart_squares += stake**2 * apart
            baseline_regret = regret if baseline_regret is None else baseline_regret
            sums["misses", rule], sums["false_alarms", rule] = counts[0][0], counts[1][0]
            sums["loss", rule] = Moments(size, size, floor + regret, squares)
            sums["difference", rule] = Moments(size, size, regret - baseline_regret, apart_squares)
        return Tally(sums)

    def _follow_lives(self, state: Values, verdicts: dict[str, Values]) -> None:
        (hit, miss), (rejection, alarm) = self._prices
        positive = state > 0
        if_no = positive * (hit + miss) + ~positive * rejection
        yes_adds = ~positive * alarm - positive * miss
        losses = {rule: if_no + yes_adds * verdict for rule, verdict in verdicts.items()}
        for rule, loss in losses.items():
            self._lives.add(("loss", rule), loss)
        if self.scenario.learning:
            majority = next(x.label for x in self.scenario.all_rules if isinstance(x, Majority))
            for rule, loss in losses.items():
                gap, cluster = loss - losses[majority], self._clusters[rule]
                self.tally.add(("curve", rule, self.steps), Moments.of(loss, cluster))
                self.tally.add(("gap", rule, self.steps), Moments.of(gap, cluster))

    def close(self) -> Tally:
        """The tally of the block."""
        sums, baseline = self.tally.sums, next(iter(self._clusters))
        for (heading, name), total in self._lives.sums.items():
            if heading == "deliberation":
                sums[heading, name] = Moments.of(total, self._reuse, self._measured[name])
                continue
            cluster = self._clusters[name] if heading == "loss" else 1
            sums[heading, name] = Moments.of(total / self.steps, cluster)
            if heading == "loss":
                gap = (total - self._lives["loss", baseline]) / self.steps
                sums["difference", name] = Moments.of(gap, max(cluster, self._clusters[baseline]))
        return self.tally

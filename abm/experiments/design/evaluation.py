"""How one rule fares at one value of a key, and how far that can be trusted."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from abm import exact as exactly
from abm import validity
from abm.config.errors import InputError
from abm.engine.sampling import Sampler
from abm.experiments.estimates import error_rate
from abm.numerics.tally import Moments, Tally
from abm.prices import prices_of
from abm.scenario.definition import Scenario
from abm.task import Task

Outlook = Literal["best", "likely", "worst"]
"""Which end of its interval to take a figure at, or else its estimate."""
_FIRST_LOOK = 1000
_GROWTH = 6


@dataclass(frozen=True)
class Estimate:
    """A quantity of which less is better."""

    best: float
    likely: float
    worst: float


_UNSEEN = Estimate(0.0, 1.0, 1.0)
"""The rate of error in a state that never came up."""


@dataclass(frozen=True)
class Reading:
    """One rule's `loss`, `miss_rate` and `false_alarm_rate`."""

    stats: dict[str, Estimate]
    floor: float
    """What never erring would lose. It is left out of `loss` here, so as to cost no digits."""
    members: int
    trials: int = 0
    """0 if it is calculated."""
    time: float | None = None

    def at(self, name: str, outlook: Outlook = "likely") -> float:
        """One figure."""
        return float(getattr(self.stats[name], outlook))

    def to_row(self) -> dict[str, Any]:
        """The figures as results name them."""
        return {
            "loss": self.floor + self.at("loss"),
            "loss_low": self.floor + self.at("loss", "best"),
            "loss_high": self.floor + self.at("loss", "worst"),
            "power": None if self.stats["miss_rate"] is _UNSEEN else 1 - self.at("miss_rate"),
            "false_alarm_rate": None
            if self.stats["false_alarm_rate"] is _UNSEEN
            else self.at("false_alarm_rate"),
            "mean_time": self.time,
            "members": self.members,
            "trials": self.trials,
        }


@dataclass
class Evaluator:
    """Takes readings of a scenario as one key varies, and remembers them."""

    base: Scenario
    key: str
    level: float
    """The confidence of each interval."""
    exact: bool
    workers: int | None
    executor: Executor | None

    def __post_init__(self) -> None:
        self._known: dict[tuple[Any, str], Reading] = {}
        self.first_refusal: InputError | None = None

    def read(
        self,
        value: Any,
        rules: Iterable[str],
        hopeless: Callable[[str, Reading], bool] = lambda rule, reading: False,
    ) -> dict[str, Reading]:
        """Readings of those rules for which the value is valid.

        Sampling stops early for a rule that is already `hopeless`.
        """

        def unsettled(rule: str) -> bool:
            known = self._known.get((value, rule))
            return not known or (0 < known.trials < self.base.trials and not hopeless(rule, known))

        rules = list(rules)
        for scenario in self.scenarios(value, [rule for rule in rules if unsettled(rule)]):
            self._measure(value, scenario.prepared(), lambda x: x in rules and unsettled(x))
        return {rule: self._known[value, rule] for rule in rules if (value, rule) in self._known}

    def scenarios(self, value: Any, rules: list[str]) -> list[Scenario]:
        """One with all these rules; or, where a rule such as a fixed quorum objects, one each."""
        if not rules:
            return []
        try:
            return [_keeping(self.base.with_changes({self.key: value}), rules)]
        except InputError as error:
            self.first_refusal = self.first_refusal or error
        found = []
        for rule in rules:
            with suppress(InputError):
                found.append(_keeping(self.base, [rule]).with_changes({self.key: value}))
        return found

    def _measure(self, value: Any, scenario: Scenario, wanted: Callable[[str], bool]) -> None:
        task, members = scenario.task, scenario.size
        for rule, solved in exactly.solve(scenario).items():
            self._known[value, rule] = Reading(
                _calculated(task, solved), task.floor, members, time=solved.time
            )
        trials = _FIRST_LOOK
        while rules := [rule.label for rule in scenario.all_rules if wanted(rule.label)]:
            if self.exact:
                reason = validity.exact_obstacle(scenario, _keeping(scenario, rules).all_rules[0])
                reason = reason or exactly.UNSETTLED
                raise InputError(
                    f"{scenario.source}: rules: '{rules[0]}' has no exact loss at "
                    f"{self.key} = {value}, as {reason}; leave out --exact"
                )
            trials = trials if 2 * trials < self.base.trials else self.base.trials
            look = _keeping(scenario, rules).model_copy(update={"trials": trials})
            tally = Sampler(look).sample(self.workers, self.executor)
            for rule in rules:
                stats = _sampled(task, tally, rule, self.level)
                self._known[value, rule] = Reading(
                    stats, task.floor, members, trials, tally["verdict_time", rule].mean
                )
            trials *= _GROWTH


def _keeping(scenario: Scenario, labels: list[str]) -> Scenario:
    """A rule's figures do not depend on which others are listed."""
    kept = tuple(rule for rule in scenario.all_rules if rule.label in labels)
    return scenario.model_copy(update={"rules": kept})


def _calculated(task: Task, solved: exactly.Exact) -> dict[str, Estimate]:
    def within(value: float, stake: float) -> Estimate:
        error = solved.error / stake if stake else 0.0
        return Estimate(value - error, value, value + error)

    return {
        "loss": within(solved.regret, 1),
        "miss_rate": within(solved.miss_rate, task.stakes[0]),
        "false_alarm_rate": within(solved.false_alarm_rate, task.stakes[1]),
    }


def _sampled(task: Task, tally: Tally, rule: str, level: float) -> dict[str, Estimate]:
    loss: Moments = tally["loss", rule]

    def rate(positive: bool) -> Estimate:
        if not (errors := error_rate(tally, rule, positive)).count:
            return _UNSEEN
        low, high = errors.interval(0, 1, level)
        return Estimate(low, errors.mean, high)

    prices = prices_of(task, tally)
    prices = replace(prices, least=prices.least - task.floor, most=prices.most - task.floor)
    low, high = prices.loss_interval(loss, level)
    return {
        "loss": Estimate(low, prices.least + loss.mean, high),
        "miss_rate": rate(positive=True),
        "false_alarm_rate": rate(positive=False),
    }

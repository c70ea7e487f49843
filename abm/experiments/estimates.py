"""From a tally and the exact figures to the numbers that we report."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np

from abm.exact import Exact
from abm.numerics.tally import BEYOND_NOISE, Moments, Tally
from abm.prices import DifferenceStats, LossStats, prices_of
from abm.task import Task


class ExactStats(TypedDict):
    """A rule's loss without sampling; all None if it has none."""

    exact_loss: float | None
    exact_approximate: bool | None
    exact_error: float | None
    exact_regret: float | None


class Rates(TypedDict):
    """A rate is None where what it is a share of never happened."""

    accuracy: float | None
    power: float | None
    false_alarm_rate: float | None
    ppp: float | None


class TimeStats(TypedDict):
    """When a rule reaches its verdict; None if that can be neither sampled nor calculated."""

    mean_time: float | None
    mean_time_se: float | None


class Stats(LossStats, ExactStats, Rates, DifferenceStats, TimeStats):
    """All of one rule's figures."""

    votes: NotRequired[int | None]
    """Those that a quorum needs."""


class Mean(TypedDict):
    """An average and its standard error."""

    mean: float | None
    se: float | None


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


def _confusion(positives: float, negatives: float, misses: float, alarms: float) -> Rates:
    """From counts or chances."""
    hits = positives - misses
    return {
        "accuracy": _ratio(hits + negatives - alarms, positives + negatives),
        "power": _ratio(hits, positives),
        "false_alarm_rate": _ratio(alarms, negatives),
        "ppp": _ratio(hits, hits + alarms),
    }


def _beside(exact: Exact | None) -> ExactStats:
    return {
        "exact_loss": exact.loss if exact else None,
        "exact_approximate": exact.error > 0 if exact else None,
        "exact_error": exact.error if exact else None,
        "exact_regret": exact.regret if exact else None,
    }


def sampled(
    task: Task, tally: Tally, exact: dict[str, Exact], level: float = 0.95
) -> dict[str, Stats]:
    """Each rule's realised figures. The first rule is the baseline."""
    prices, cases = prices_of(task, tally), np.array(cases_by_state(tally))
    weights = np.ones(2)
    if tally["balanced"]:
        weights = np.array([task.prior, 1 - task.prior]) / np.maximum(cases, 1)
    rules: dict[str, Stats] = {}
    for rule, loss in tally.under("loss").items():
        errors = np.array([tally["misses", rule], tally["false_alarms", rule]])
        rules[rule] = {
            **prices.loss_stats(loss, level),
            **_beside(exact.get(rule)),
            **_confusion(*(weights * cases), *(weights * errors)),
            **prices.difference_stats(tally["difference", rule], not rules, level),
            "mean_time": tally["verdict_time", rule].mean,
            "mean_time_se": tally["verdict_time", rule].standard_error,
        }
    return rules


def cases_by_state(tally: Tally) -> tuple[int, int]:
    """How many decisions met a positive world, and how many a negative one."""
    return tally["positives"], tally["decisions"] - tally["positives"]


def unsampled(task: Task, exact: dict[str, Exact]) -> dict[str, Stats]:
    """The same figures from exact values. An interval has width only where one is approximate."""
    baseline, p, rules = next(iter(exact.values())), task.prior, dict[str, Stats]()
    for place, (rule, each) in enumerate(exact.items()):
        misses, alarms = each.miss_rate, each.false_alarm_rate
        gap = task.regret(misses - baseline.miss_rate, alarms - baseline.false_alarm_rate)
        gap += each.delay - baseline.delay
        doubt = each.error + baseline.error if place else 0.0
        rules[rule] = {
            "loss": each.loss,
            "loss_se": 0.0,
            "loss_interval": [each.loss - each.error, each.loss + each.error],
            **_beside(each),
            **_confusion(p, 1 - p, p * misses, (1 - p) * alarms),
            "power": 1 - misses,
            "false_alarm_rate": alarms,
            "difference": gap,
            "difference_se": 0.0,
            "difference_interval": [gap - doubt, gap + doubt],
            "mean_time": each.time,
            "mean_time_se": None if each.time is None else 0.0,
        }
    return rules


def means(tally: Tally, heading: str) -> dict[str, Mean]:
    """Of decision times by cohort, or of measures by name."""
    return {
        name: {"mean": moments.mean, "se": moments.standard_error}
        for name, moments in tally.under(heading).items()
    }


def error_rate(tally: Tally, rule: str, positive: bool) -> Moments:
    """The share of one state's cases that a rule got wrong."""
    cases = cases_by_state(tally)[0 if positive else 1]
    errors = tally["misses" if positive else "false_alarms", rule]
    # Decisions that share a history or a graph count as one, which errs on the safe side.
    return Moments(cases, cases * tally["loss", rule].units / tally["decisions"], errors, errors)


def contradicts(task: Task, tally: Tally, rule: str, exact: Exact) -> bool:
    """Whether the sample lies so far from the exact figures that they cannot both be right."""
    prices, rounding = prices_of(task, tally), 1e-14 * max(map(abs, task.loss_range))
    slack = exact.error + 1e-9 * exact.regret + rounding
    if _rules_out(tally["loss", rule], exact.loss - prices.least, prices.width, slack):
        return True
    rates = exact.miss_rate, exact.false_alarm_rate
    for positive, rate, stake in zip((True, False), rates, task.stakes, strict=True):
        seen = error_rate(tally, rule, positive)
        if stake and seen.count and _rules_out(seen, rate, 1, exact.error / stake + 1e-9):
            return True
    return False


def _rules_out(seen: Moments, claimed: float, most: float, slack: float) -> bool:
    if abs(seen.mean - claimed) <= slack + 3 * (seen.standard_error or 0):
        return False  # as nearly always, and then the slow interval is not needed
    low, high = seen.interval(0, most, BEYOND_NOISE)
    return not low - slack <= claimed <= high + slack


def as_row(stats: Mapping[str, Any]) -> dict[str, Any]:
    """A rule's figures as the cells of a table, with each interval as two columns."""
    row = {}
    for name, value in stats.items():
        if name.endswith("_interval"):
            stem = name.removesuffix("interval")
            row[f"{stem}low"], row[f"{stem}high"] = value
        else:
            row[name] = np.nan if value is None else value
    return row

"""From a tally and the exact figures to the numbers that we report."""

from typing import NotRequired, TypedDict

from abm.config.errors import in_words
from abm.exact import Exact
from abm.numerics.tally import BEYOND_NOISE, Moments, Tally
from abm.prices import DifferenceStats, LossStats, Prices, realised
from abm.task import Task


class ExactStats(TypedDict):
    """A rule's loss without sampling; all None if it has none."""

    exact_loss: float | None
    exact_approximate: bool | None
    exact_error: float | None


class Rates(TypedDict):
    """A rate is None where what it is a share of never happened."""

    accuracy: float | None
    power: float | None
    false_alarm_rate: float | None
    ppp: float | None


class Stats(LossStats, ExactStats, Rates, DifferenceStats):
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
    if exact is None:
        return {"exact_loss": None, "exact_approximate": None, "exact_error": None}
    approximate = exact.error > 0
    return {"exact_loss": exact.loss, "exact_approximate": approximate, "exact_error": exact.error}


def prices_of(task: Task, tally: Tally) -> Prices:
    """Those at which this tally was made."""
    return realised(task.loss, task.prior)


def sampled(task: Task, tally: Tally, exact: dict[str, Exact]) -> dict[str, Stats]:
    """Each rule's realised figures. The first rule is the baseline."""
    prices, positives = prices_of(task, tally), tally["positives"]
    negatives = tally["decisions"] - positives
    rules: dict[str, Stats] = {}
    for rule, loss in tally.under("loss").items():
        rules[rule] = {
            **prices.loss_stats(loss),
            **_beside(exact.get(rule)),
            **_confusion(positives, negatives, tally["misses", rule], tally["false_alarms", rule]),
            **prices.difference_stats(tally["difference", rule], is_baseline=not rules),
        }
    return rules


def unsampled(task: Task, exact: dict[str, Exact]) -> dict[str, Stats]:
    """The same figures from exact values. An interval has width only where one is approximate."""
    baseline, p, rules = next(iter(exact.values())), task.prior, dict[str, Stats]()
    for place, (rule, each) in enumerate(exact.items()):
        misses, alarms = each.miss_rate, each.false_alarm_rate
        gap = task.regret(misses - baseline.miss_rate, alarms - baseline.false_alarm_rate)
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
        }
    return rules


def means(tally: Tally, heading: str) -> dict[str, Mean]:
    """Of decision times by cohort, or of measures by name."""
    return {
        name: {"mean": moments.mean if moments.count else None, "se": moments.standard_error}
        for name, moments in tally.under(heading).items()
    }


def error_rate(tally: Tally, rule: str, positive: bool) -> Moments:
    """The share of one state's cases that a rule got wrong."""
    cases = tally["positives"] if positive else tally["decisions"] - tally["positives"]
    errors = tally["misses" if positive else "false_alarms", rule]
    # Decisions that share a history or a graph count as one, which errs on the safe side.
    return Moments(cases, cases * tally["loss", rule].units / tally["decisions"], errors, errors)


def contradicts(task: Task, tally: Tally, rule: str, exact: Exact) -> bool:
    """Whether the sample lies so far from the exact figures that they cannot both be right."""
    low, high = prices_of(task, tally).loss_interval(tally["loss", rule], BEYOND_NOISE)
    slack = exact.error + 1e-9 * max(map(abs, task.loss_range))
    if not low - slack <= exact.loss <= high + slack:
        return True
    rates = exact.miss_rate, exact.false_alarm_rate
    for positive, rate, stake in zip((True, False), rates, task.stakes, strict=True):
        if stake and (seen := error_rate(tally, rule, positive)).count:
            (low, high), slack = seen.interval(0, 1, BEYOND_NOISE), exact.error / stake + 1e-9
            if not low - slack <= rate <= high + slack:
                return True
    return False


def conclusion(task: Task, rules: dict[str, Stats], tally: Tally | None) -> str:
    """Which rule lost least, by how much, and whether that is beyond noise."""
    baseline, gaps = next(iter(rules)), {rule: each["difference"] for rule, each in rules.items()}
    lost, lead = "lost" if tally else "would lose", min(rules.values(), key=lambda x: x["loss"])

    def as_good(stats: Stats) -> bool:
        doubt = 0 if tally else (stats["exact_error"] or 0) + (lead["exact_error"] or 0)
        return bool(stats["loss"] - lead["loss"] <= doubt + 1e-12 * abs(lead["loss"]))

    best = [rule for rule, stats in rules.items() if as_good(stats)]
    loss = f"{rules[best[0]]['loss']:.4g} per decision"
    if len(best) == len(rules):
        who = baseline if len(rules) == 1 else "Every rule"
        limit = f", so {tally['decisions']:,} decisions cannot tell them apart" if tally else ""
        return f"{who} {lost} {loss}{limit if len(rules) > 1 else ''}."
    # Only differences from the baseline are paired, so it is always one side of the comparison.
    leads = baseline in best
    other = min((rule for rule in rules if rule not in best), key=gaps.__getitem__)
    rival, paired = (other, other) if leads else (baseline, best[0])
    saving, rivals_loss = abs(gaps[paired]), rules[rival]["loss"]
    telling = 0.01 * rivals_loss <= saving < 0.995 * rivals_loss
    share = f" ({saving / rivals_loss:.0%})" if telling else ""
    said = f"{in_words(best)} {lost} least: {loss}, {saving:.3g}{share} less than {rival}"
    if tally is None:
        return f"{said}; there is no sampling noise."
    # The winner was picked from many, so the interval allows for every comparison made.
    level = 1 - 0.05 / (len(rules) - 1)
    low, high = prices_of(task, tally).difference_interval(tally["difference", paired], level)
    if low <= 0 <= high:
        return f"{said}, a difference within noise; more trials may settle it."
    return f"{said}, a difference beyond noise."

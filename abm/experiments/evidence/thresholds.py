"""What follows from acting on a Bayes factor once it reaches a threshold (Jenkins eq. 1 to 4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from abm.experiments.evidence.bayes_factors import (
    CATEGORIES,
    CATEGORY_EDGES,
    JEFFREYS,
    BayesFactors,
)
from abm.numerics.arrays import Values
from abm.numerics.tally import Moments
from abm.task import Task

Stats = dict[str, Any]


def positive_predictive_power(prior: float, power: Values, false_alarm_rate: Values) -> Values:
    """Eq. 3, ΘP / (α + ΘP), for prior odds Θ. It is NaN where the threshold is never reached."""
    with np.errstate(invalid="ignore"):
        return np.divide(prior * power, prior * power + (1 - prior) * false_alarm_rate)


def benefit(ppp: Values, loss_gain: float) -> Values:
    """Eq. 4: what acting is expected to bring, in units of the gain from acting rightly."""
    return ppp - loss_gain * (1 - ppp)


def _plain(values: Values) -> Any:
    """Floats for JSON, with None for what does not exist or is infinite."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _loss_gain(task: Task) -> float:
    """A wrong yes loses W_FP - W_TN, and a right yes gains W_FN - W_TP, against saying no."""
    return task.loss.false_alarm / task.loss.miss if task.loss.miss else np.nan


def analyse(
    seen: BayesFactors, task: Task, thresholds: Sequence[float] = JEFFREYS, calibrated: bool = False
) -> Stats:
    """All the figures of `abm evidence`. `seen` must hold cases of both states.

    `calibrated` promises that B is a true Bayes factor, whose best threshold is known.
    """
    span, shares = seen.span(), seen.between(CATEGORY_EDGES)
    power, alarms = seen.above(span)
    ppp = positive_predictive_power(task.prior, power, alarms)
    names = [(name, "negative") for name in CATEGORIES[::-1]]
    names += [(name, "positive") for name in CATEGORIES]
    return {
        "prior_odds": task.prior / (1 - task.prior) if task.prior < 1 else None,
        "loss_gain": _plain(_loss_gain(task)),
        "positive": _moments(seen, 0),
        "negative": _moments(seen, 1),
        "categories": [
            {"category": name, "favours": side, "positive": positive, "negative": negative}
            for (name, side), (positive, negative) in zip(names, shares.T.tolist(), strict=True)
        ],
        "thresholds": [{"bayes_factor": x} | at_level(seen, task, np.log(x)) for x in thresholds],
        "best_threshold": _best_threshold(seen, task, calibrated),
        "decisive": _decisive(seen, task, shares),
        "histogram": dict(
            zip(("positive", "negative"), seen.between(span)[:, 1:-1].tolist(), strict=True),
            edges=span.tolist(),
        ),
        "curve": {
            "ln_threshold": span.tolist(),
            "power": power.tolist(),
            "false_alarm_rate": alarms.tolist(),
            "ppp": _plain(ppp),
            "benefit": _plain(benefit(ppp, _loss_gain(task))),
        },
    }


def _moments(seen: BayesFactors, state: int) -> Stats:
    mean, variance, cases = seen.mean[state], seen.variance[state], seen.cases[state]
    if not seen.exact:
        variance = variance * cases / (cases - 1) if cases > 1 else np.nan
    return {
        "cases": 0 if seen.exact else int(cases),
        "mean": _plain(mean),
        "mean_se": _plain(
            np.sqrt(variance / seen.independent_cases[state]) * (0 if seen.exact else 1)
        ),
        "variance": _plain(variance),
        "turing_variance": _plain(2 * abs(mean)),
    }


def _interval(seen: BayesFactors, state: int, share: float) -> np.ndarray:
    """Clopper and Pearson's 95% interval, or the error of a calculation."""
    if seen.exact:
        doubt = seen.error * max(min(share, 1 - share), seen.rarest)
        return np.clip([share - doubt, share + doubt], 0, 1)
    cases = seen.cases[state]
    count = round(share * cases)
    return np.array(Moments(cases, seen.independent_cases[state], count, count).interval(0, 1))


def at_level(seen: BayesFactors, task: Task, level: float) -> Stats:
    """The rates and the loss from saying yes once ln B reaches one of `seen.levels`."""
    power, alarms = seen.above(level)
    powers, alarm_rates = _interval(seen, 0, power), _interval(seen, 1, alarms)
    ppp = positive_predictive_power(task.prior, power, alarms)
    # Pairing opposite ends errs on the wide side.
    ppps = positive_predictive_power(task.prior, powers, alarm_rates[::-1])
    return {
        "power": float(power),
        "power_interval": powers.tolist(),
        "false_alarm_rate": float(alarms),
        "false_alarm_rate_interval": alarm_rates.tolist(),
        "ppp": _plain(ppp),
        "ppp_interval": _plain(ppps),
        "benefit": _plain(benefit(ppp, _loss_gain(task))),
        "benefit_interval": _plain(benefit(ppps, _loss_gain(task))),
        **_priced(seen, task, _errors_at(seen, level)),
    }


def _errors_at(seen: BayesFactors, level: float) -> np.ndarray:
    """The rates of misses and of false alarms."""
    if np.isinf(level):
        return np.array([level > 0, level < 0], dtype=float)
    return seen.between([level]).diagonal()


def _priced(seen: BayesFactors, task: Task, errors: np.ndarray) -> Stats:
    ends = [_interval(seen, state, rate) for state, rate in enumerate(errors)]
    return {
        "loss": float(task.expected_loss(*errors)),
        "loss_interval": task.expected_loss(*ends).tolist(),
    }


def _best_threshold(seen: BayesFactors, task: Task, calibrated: bool) -> Stats:
    """A true Bayes factor is best acted on where llr + bias = 0; for any other we search."""
    level = nominal = 0 - task.bias
    errors = nominal_errors = _errors_at(seen, nominal)
    enough = seen.exact or seen.halves.sum(axis=2).all()
    if searched := bool(not calibrated and np.isfinite(nominal) and enough):
        rival = seen.edges[_search(seen.edges, seen.halves.sum(axis=0), task)]
        rival_errors = _errors_at(seen, rival) if seen.exact else _held_out_errors(seen, task)
        # Only cases between the two thresholds tell them apart. Demand one standard error.
        disputed = 0.0 if seen.exact else seen.between(sorted([nominal, rival]))[:, 1]
        doubt = np.sqrt(np.sum(np.square(task.stakes) * disputed / seen.independent_cases))
        doubt += seen.error * task.regret(*nominal_errors)
        if task.regret(*nominal_errors) - task.regret(*rival_errors) > doubt:
            level, errors = rival, rival_errors
    with np.errstate(over="ignore"):
        return {
            "bayes_factor": _plain(np.exp(level)),
            "ln_bayes_factor": _plain(level),
            **_priced(seen, task, errors),
            "searched": searched,
            "nominal_bayes_factor": _plain(np.exp(nominal)),
            "nominal_loss": float(task.expected_loss(*nominal_errors)),
        }


def _errors_by_edge(counts: np.ndarray) -> np.ndarray:
    positive, negative = counts / counts.sum(axis=1, keepdims=True)
    return np.array([positive.cumsum()[:-1], negative[:0:-1].cumsum()[::-1]])


def _search(edges: np.ndarray, counts: np.ndarray, task: Task) -> int:
    """Of the edges that lose least, one near to where a true Bayes factor would be cut."""
    regrets = task.regret(*_errors_by_edge(counts))
    best = np.flatnonzero(regrets <= regrets.min() * (1 + 1e-12))
    nearest = best[np.argmin(np.abs(edges[best] + task.bias))]
    # It may lie a hair from a value that occurs, so that rounding it would change the loss.
    around = best[np.abs(edges[best] - edges[nearest]) < 0.1]
    return int(around[around.size // 2])


def _held_out_errors(seen: BayesFactors, task: Task) -> np.ndarray:
    """A threshold flatters the cases that chose it, so each half's is tried on the other half."""
    errors = [
        _errors_by_edge(testing)[:, _search(seen.edges, choosing, task)]
        for choosing, testing in (seen.halves, seen.halves[::-1])
    ]
    return np.mean(errors, axis=0)


def _decisive(seen: BayesFactors, task: Task, shares: np.ndarray) -> Stats:
    """How often evidence of 100:1 or more misleads, for each state that it may favour."""
    found = {}
    for state, (side, end) in enumerate((("positive", -1), ("negative", 0))):
        right, wrong = shares[state, end], shares[1 - state, end]
        rights, wrongs = _interval(seen, state, right), _interval(seen, 1 - state, wrong)
        against = task.prior if state else 1 - task.prior
        found[side] = {
            "missed": min(float(np.delete(shares[state], end).sum()), 1.0),
            "misleading": float(wrong),
            "misleading_interval": wrongs.tolist(),
            "wrong": _plain(positive_predictive_power(against, wrong, right)),
            "wrong_interval": _plain(positive_predictive_power(against, wrongs, rights[::-1])),
        }
    return found

"""Sending a case to an expert, who is taken to be right, where that is cheaper than deciding it."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from abm.numerics.tally import Moments
from abm.panels.panel import DIGITS
from abm.panels.scorers import Scorer
from abm.prices import LossStats
from abm.task import Task

_POINTS = 41


def risk(decisions: np.ndarray, llr: np.ndarray, task: Task) -> np.ndarray:
    """What each decision is expected to lose, beyond what a right one does."""
    chance, loss = expit(llr + logit(task.prior)), task.loss
    return np.where(decisions, (1 - chance) * loss.false_alarm, chance * loss.miss)


def referred(decisions: np.ndarray, llr: np.ndarray, task: Task, cost: float) -> np.ndarray:
    """None is, if the expert costs as much as a mistake: risking that one is always cheaper."""
    worthwhile = cost < min(task.loss.miss, task.loss.false_alarm)
    return worthwhile & (risk(decisions, llr, task) > cost)


def total_loss(
    decisions: np.ndarray, llr: np.ndarray, task: Task, cost: float | None, scorer: Scorer
) -> LossStats:
    """Of mistakes and referrals together. A referral is priced as that share of a mistake."""
    missed, alarmed = 1.0 - decisions, 1.0 * decisions
    if cost is None or not (sent := referred(decisions, llr, task, cost)).any():
        return scorer.loss(missed, alarmed)
    loss = task.loss
    missed[sent], alarmed[sent] = cost / loss.miss, cost / loss.false_alarm
    stats = scorer.loss(missed, alarmed)
    # However little truth there is, the price of a referral is known. Only the rest is in doubt.
    decided = min(Moments.of(~sent).interval(0, 1)[1] * max(scorer.weights), 1)
    right = sorted((loss.true_positive, loss.true_negative))
    least = right[0] + cost * (1 - decided)
    most = right[1] + cost * (1 - decided) + max(loss.miss, loss.false_alarm) * decided
    ends = np.clip(stats["loss_interval"], min(least, stats["loss"]), max(most, stats["loss"]))
    return stats | {"loss_interval": ends.tolist()}


def referral(
    decisions: np.ndarray, llr: np.ndarray, task: Task, cost: float, scorer: Scorer
) -> dict[str, Any]:
    """The share referred and the total loss; and a `curve` of both, the riskiest going first."""

    def share(sent: np.ndarray) -> float:
        return float(np.clip(scorer.mean(sent), 0, 1))

    def point(sent: np.ndarray) -> dict[str, float]:
        decided = scorer.loss(~sent * (1.0 - decisions), ~sent * decisions)["loss"]
        return {"share": share(sent), "loss": decided + cost * share(sent)}

    sent, risks = referred(decisions, llr, task, cost), risk(decisions, llr, task)
    risks = np.round(risks / (risks.max() or 1), DIGITS)
    levels = np.quantile(risks, np.linspace(0, 1, _POINTS), method="lower")
    points = [point(risks > level) for level in {*levels, -1}] + [point(sent)]
    return {
        "cost": cost,
        "share": share(sent),
        **total_loss(decisions, llr, task, cost, scorer),
        "curve": sorted({x["share"]: x for x in points}.values(), key=lambda x: x["share"]),
    }

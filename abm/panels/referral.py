"""Sending a case to an expert, who is taken to be right, where that is cheaper than deciding it."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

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
    if cost is not None and (sent := referred(decisions, llr, task, cost)).any():
        missed[sent], alarmed[sent] = cost / task.loss.miss, cost / task.loss.false_alarm
    return scorer.loss(missed, alarmed)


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

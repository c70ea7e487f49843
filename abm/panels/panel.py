"""All that is learned from a table of votes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from abm import rules
from abm.opinion import Skill
from abm.panels.confidence import Calibration
from abm.panels.pooling import Pooling, prevalence_beyond
from abm.panels.records import Records, from_truth, infer, smoothed_share
from abm.panels.votes import Votes
from abm.task import Costs, Task

RECALIBRATED = "recalibrated"
CONSTANT = {"always-yes": 1.0, "always-no": 0.0}
MODEL_RULES = {rule.kind: rule for rule in rules.STANDARD_RULES}
DIGITS = 9
"""Later digits hold rounding error, which depends on the order of the rows."""
FEWEST_TO_TRUST = 10
"""With fewer cases of known truth than this, we lean on the inferred truth of the rest too."""


@dataclass(frozen=True)
class Panel:
    """Arrays over members end with the newcomer's seat."""

    members: np.ndarray
    task: Task
    prevalence: float
    """The share of positives in the table. The task's prior is this, unless one was given."""
    skill: Skill
    pooling: Pooling
    calibration: Calibration | None
    quorum: int
    size: int
    """The quorum is out of this many voters, and in proportion for any other number."""

    @property
    def rules(self) -> list[str]:
        """The rules that can be applied; without confidence, some would only repeat others."""
        usable = [kind for kind, rule in MODEL_RULES.items() if rule.votes_only or self.calibration]
        return [*usable, *CONSTANT, RECALIBRATED]


@dataclass(frozen=True)
class PanelFit:
    """A panel, and the workings behind it."""

    panel: Panel
    records: Records
    positive: np.ndarray
    """Each case's truth as 1 or 0, or else its chance of being positive given the votes."""
    trusted: np.ndarray
    """The cases that calibration rests on."""

    @classmethod
    def of(cls, votes: Votes, costs: Costs) -> Self:
        """Learn from these votes and from nothing else."""
        proven = from_truth(votes)
        records, positive = infer(votes, proven)
        known, skill, prevalence = votes.known, records.skill, smoothed_share(positive)
        both = bool((votes.truth > 0).any() and (votes.truth < 0).any())
        trusted = known if both and known.sum() >= FEWEST_TO_TRUST else np.ones_like(known)
        calibration = None
        if votes.confidence is not None:
            alone = records.without_own(votes, positive).llr(votes.vote) + logit(prevalence)
            calibration = Calibration.learn(votes, alone, positive, trusted)
        pooling = Pooling.uncorrected(votes, skill, positive, trusted)
        if both:
            pooling, prevalence = _correct(votes, pooling, records, proven, calibration, prevalence)
        prevalence = round(prevalence, DIGITS)
        task = costs.task(prevalence)
        size = votes.usual_size
        quorum = _best_quorum(votes.yeses_out_of(size), size, positive, trusted, task)
        panel = Panel(votes.members, task, prevalence, skill, pooling, calibration, quorum, size)
        return cls(panel, records, positive, trusted)


def _correct(
    votes: Votes,
    pooling: Pooling,
    records: Records,
    proven: Records,
    calibration: Calibration | None,
    inferred: float,
) -> tuple[Pooling, float]:
    """The pooling and the prevalence, as the cases with truth show them."""
    known, others = votes.only(votes.known), votes.only(~votes.known)
    count = float(np.sum(known.truth > 0))
    share = (count + FEWEST_TO_TRUST * inferred) / (len(known.cases) + FEWEST_TO_TRUST)
    extra = calibration.extra_llr(known) if calibration else None
    pooling, llr = pooling.corrected(known, records, proven, extra, share)
    if not len(others.cases):
        return pooling, share
    extra = calibration.extra_llr(others) if calibration else None
    return pooling, prevalence_beyond(llr, pooling.llr(others, records.skill, extra), share, count)


def _best_quorum(
    yeses: np.ndarray, size: int, positive: np.ndarray, trusted: np.ndarray, task: Task
) -> int:
    def below(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(yeses, weights * trusted, size + 1).cumsum()
        return np.append(0, counts)[: size + 1] / max(counts[-1], 1e-300)

    regret = task.regret(below(positive), 1 - below(1 - positive))[1:]
    equals = np.flatnonzero(regret <= regret.min() + 1e-9 * sum(task.stakes))
    return int(equals[equals.size // 2]) + 1

"""All that is learned from a table of votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from abm import rules
from abm.opinion import Skill
from abm.panels.checking import FEWEST_TO_TRUST, Checking
from abm.panels.confidence import Calibration
from abm.panels.copies import Copies, counted_once
from abm.panels.doubt import UNSEEN, learn_doubt
from abm.panels.grades import GradeRecords
from abm.panels.pooling import Pooling, prevalence_beyond
from abm.panels.records import Records, from_truth, infer, infer_cautiously, smoothed_share
from abm.panels.votes import Votes, by_name
from abm.task import Costs, Task

RECALIBRATED = "recalibrated"
CONSTANT = {"always-yes": 1.0, "always-no": 0.0}
MODEL_RULES = {rule.kind: rule for rule in rules.STANDARD_RULES}
DIGITS = 9
"""Later digits hold rounding error, which depends on the order of the rows."""
_FEWEST_OF_EACH = 5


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
    copies: Sequence[Copies]
    doubt: float
    """The share of cases on which the votes are taken to say nothing."""

    @property
    def rules(self) -> list[str]:
        """The rules that can be applied; without confidence, some would only repeat others."""
        usable = [kind for kind, rule in MODEL_RULES.items() if rule.votes_only or self.calibration]
        return [*usable, *CONSTANT, RECALIBRATED]

    def extra_llr(self, votes: Votes) -> np.ndarray | None:
        """What each vote's confidence adds to its llr, if the fit had confidence."""
        return self.calibration.extra_llr(votes) if self.calibration else None

    @property
    def named_copies(self) -> list[dict[str, Any]]:
        """Each group's `members` and `overlap`."""
        groups = [(self.members[each.seats], round(each.overlap, DIGITS)) for each in self.copies]
        named = [{"members": x[by_name(x)].tolist(), "overlap": overlap} for x, overlap in groups]
        return sorted(named, key=lambda each: each["members"])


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
    def of(cls, votes: Votes, costs: Costs, checking: Checking, copies: Sequence[Copies]) -> Self:
        """Learn from these votes, given how their truth was chosen and who copies whom."""
        known, once, proven = votes.known, counted_once(votes, copies), from_truth(votes)
        sample = checking.fair and votes.has_both_classes and known.sum() >= FEWEST_TO_TRUST
        plenty = min(np.sum(votes.truth > 0), np.sum(votes.truth < 0)) >= _FEWEST_OF_EACH
        records, positive = (infer if sample and plenty else infer_cautiously)(votes, once, proven)
        proven = proven if plenty else records
        trusted = known if sample else np.ones_like(known)
        skill, prevalence, doubt = records.skill, smoothed_share(positive), UNSEEN
        calibration = graded = None
        if votes.confidence is not None:
            alone = records.without_own(votes, positive).llr(votes.vote) + logit(prevalence)
            calibration = Calibration.learn(
                votes, alone, positive, known if checking.by_votes else trusted
            )
        if votes.answer is not None:
            graded = GradeRecords.of(votes, positive, trusted)
        pooling = Pooling.uncorrected(once, skill, graded, positive, trusted)
        if votes.has_both_classes:
            pooling, prevalence, doubt = _correct(
                once, pooling, records, proven, calibration, graded, prevalence, checking
            )
        prevalence = round(prevalence, DIGITS)
        task, size = costs.task(prevalence), votes.usual_size
        quorum = best_quorum(votes, positive, trusted, task)
        panel = Panel(
            votes.members,
            task,
            prevalence,
            skill,
            pooling,
            calibration,
            quorum,
            size,
            copies,
            doubt,
        )
        return cls(panel, records, positive, trusted)


def _correct(
    votes: Votes,
    pooling: Pooling,
    records: Records,
    proven: Records,
    calibration: Calibration | None,
    graded: GradeRecords | None,
    inferred: float,
    checking: Checking,
) -> tuple[Pooling, float, float]:
    """The pooling, the prevalence and the doubt, as the cases with truth show them."""
    known, others = votes.only(votes.known), votes.only(~votes.known)
    count = float(np.sum(known.truth > 0))
    share = (count + FEWEST_TO_TRUST * inferred) / (len(known.cases) + FEWEST_TO_TRUST)
    if checking.by_votes:
        share = inferred  # theirs says more about the choice than about the cases
    extra = calibration.extra_llr(known) if calibration else None
    pooling, llr = pooling.corrected(
        known, 1.0 * (known.truth > 0), records, proven, graded, extra, share, checking.by_votes
    )
    unseen = checking.unseen.mean()
    doubt = unseen * UNSEEN + (1 - unseen) * learn_doubt(llr, known.truth, share)
    if not len(others.cases):
        return pooling, share, doubt
    extra = calibration.extra_llr(others) if calibration else None
    rest = pooling.llr(others, records.skill, extra)
    if not checking.by_votes:
        return pooling, prevalence_beyond(llr, rest, share, known.truth > 0, checking.fair), doubt
    prevalence = smoothed_share(np.append(known.truth > 0, expit(rest + logit(share))))
    # The regression gave the chance of the truth given the votes, which must stay as it is.
    intercept = pooling.intercept + logit(share) - logit(prevalence)
    return replace(pooling, intercept=intercept), prevalence, doubt


def best_quorum(votes: Votes, positive: np.ndarray, trusted: np.ndarray, task: Task) -> int:
    """The count of yeses, out of the usual number of votes, that loses least on `trusted` cases."""
    size = votes.usual_size
    yeses = votes.yeses_out_of(size)

    def below(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(yeses, weights * trusted, size + 1).cumsum()
        return np.append(0, counts)[: size + 1] / max(counts[-1], 1e-300)

    regret = task.regret(below(positive), 1 - below(1 - positive))[1:]
    equals = np.flatnonzero(regret <= regret.min() + 1e-9 * sum(task.stakes))
    return int(equals[equals.size // 2]) + 1

"""The `recalibrated` rule: track record and confidence, pooled into a probability that holds up.

Members share errors, so their summed llr is overconfident. We divide it by Kish's design effect,
1 + r(n - 1), which suits any number of voters, and then correct it by logistic regression.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from abm.opinion import Skill
from abm.panels.logistic import regress
from abm.panels.records import YES_AND_NO, Records
from abm.panels.votes import Votes


@dataclass(frozen=True)
class Pooling:
    """A case's llr is `intercept` + Σ (ballot + `confidence` × extra llr) / design effect."""

    ballots: np.ndarray
    """For a yes and a no from each seat."""
    confidence: float
    intercept: float
    overlap: float
    """r: the correlation between two members' evidence, given the truth."""

    def discount(self, votes: Votes, skill: Skill) -> np.ndarray:
        """Each case's design effect. Members who tell little hardly count towards n."""
        worth = np.abs(_swing(skill))
        voters = votes.add_up(worth) ** 2 / np.maximum(votes.add_up(worth**2), 1e-12)
        return 1 + self.overlap * np.maximum(voters - 1, 0)

    def llr(self, votes: Votes, skill: Skill, extra: np.ndarray | None) -> np.ndarray:
        """The evidence about each case, without the prior; none from a case with no votes."""
        total = votes.add_up(self.ballots)
        if extra is not None:
            total += self.confidence * votes.by_case(extra)
        return total / self.discount(votes, skill) + self.intercept * (votes.sizes > 0)

    @classmethod
    def uncorrected(
        cls, votes: Votes, skill: Skill, positive: np.ndarray, trusted: np.ndarray
    ) -> Self:
        """Before the regression: the `bayes` ballots, discounted for what they share."""
        shared = possible = 0.0
        swing = _swing(skill)
        for chance, weight in states(skill, positive):
            spread = np.abs(swing) * np.sqrt(chance * (1 - chance))
            shared += (weight * trusted) @ pairs(votes, swing * surprise(chance))
            possible += (weight * trusted) @ pairs(votes, spread)
        overlap = float(np.clip(shared / (possible + 1e-6), 0, 1))
        return cls(skill.llr(YES_AND_NO), 1.0, 0.0, overlap)

    def corrected(
        self,
        votes: Votes,
        records: Records,
        proven: Records,
        extra: np.ndarray | None,
        prevalence: float,
    ) -> tuple[Self, np.ndarray]:
        """Fitted to cases that all have their truth; also the llr that each would get if new.

        The regression may move the ballots towards or away from equal weights, and from those
        `proven` by the truth alone. No case is scored by a record that includes it.
        """
        positive = 1.0 * (votes.truth > 0)

        def parts(own: Skill, sure: Skill, vote: np.ndarray) -> np.ndarray:
            llr = own.llr(vote)
            return np.array([llr, records.typical.llr(vote) - llr, sure.llr(vote) - llr])

        unseen = (each.without_own(votes, positive) for each in (records, proven))
        by_vote = [*parts(next(unseen), next(unseen), votes.vote)]
        by_vote.append(np.zeros(votes.vote.size) if extra is None else extra)
        totals = np.array([votes.by_case(x) for x in by_vote]) / self.discount(votes, records.skill)
        features = np.vstack([totals, np.ones(positive.size)])
        expected, doubt = np.array([[1, 0.3], [0, 0.5], [0, 0.5], [1, 0.5], [0, 0.3]]).T
        found = regress(features, positive, logit(prevalence), expected, doubt)
        ballots = np.tensordot(found[:3], parts(records.skill, proven.skill, YES_AND_NO), 1)
        fitted = replace(self, ballots=ballots, confidence=found[3], intercept=found[4])
        return fitted, found @ features


def _swing(skill: Skill) -> np.ndarray:
    """How far each member moves the llr by saying yes in place of no."""
    return np.subtract(*skill.llr(YES_AND_NO))


def states(skill: Skill, positive: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For the positive and the negative state: members' chances of yes, and cases' weights."""
    return [
        (np.asarray(skill.sensitivity), positive),
        (np.asarray(1 - skill.specificity), 1 - positive),
    ]


def surprise(chance: np.ndarray) -> np.ndarray:
    """A yes (1) and a no (0), less the chance of yes."""
    return np.array([1 - chance, -chance])


def pairs(votes: Votes, values: np.ndarray) -> np.ndarray:
    """For each case, the sum over ordered pairs of its voters of the product of their values."""
    return votes.add_up(values) ** 2 - votes.add_up(values**2)


def prevalence_beyond(known: np.ndarray, unknown: np.ndarray, share: float, count: float) -> float:
    """The share of positives in all cases, from the llr of those with and without their truth.

    That is the `share` among the known, unless the others plainly differ, as when test questions
    are half positive and the rest are not. Then it is Saerens, Latinne & Decaestecker's (2002) EM,
    with the `count` of known positives held fixed.
    """
    seen, unseen = expit(known + logit(share)), expit(unknown + logit(share))
    error = np.concatenate([seen, unseen]).std() * np.sqrt(1 / seen.size + 1 / unseen.size)
    if abs(seen.mean() - unseen.mean()) <= 3 * error:
        return share
    for _ in range(100):
        share = (count + expit(unknown + logit(share)).sum() + 1) / (seen.size + unseen.size + 2)
    return float(share)

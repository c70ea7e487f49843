"""The `recalibrated` rule: track record and confidence, pooled into a probability that holds up.

Members share errors, so their summed llr is overconfident. We divide it by Kish's design effect,
1 + r(n - 1), which suits any number of voters, and then correct it by logistic regression.
The votes here are weighted, so that copies count once.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from abm.opinion import Skill
from abm.panels.grades import GradeRecords, Grades
from abm.panels.logistic import regress
from abm.panels.records import YES_AND_NO, Records
from abm.panels.votes import Votes

# Where each coefficient of the regression starts, and how far from there it may plausibly be.
_GRADES = [(0.7, 0.3), (0.3, 0.3)]
_FROM_A_SAMPLE = [(0, 0.3), (1, 0.3), (0, 0.5), (0, 0.5), (1, 0.5), *_GRADES]
# Records that rest on inferred truth hide shared errors, and put the prevalence less surely.
_FROM_CHOSEN_CASES = [(0, 0.5), (0.9, 0.3), (0, 0.5), (0, 0.4), (1, 0.5), *_GRADES]
_ENOUGH_OF_EACH = 100
"""With fewer of a class, the noise in its mean score outweighs the bias that it removes."""


@dataclass(frozen=True)
class Pooling:
    """A case's llr is `intercept` + Σ (ballot + grade + `confidence` × extra) / design effect."""

    ballots: np.ndarray
    """For a yes and a no from each seat."""
    confidence: float
    intercept: float
    overlap: float
    """r: the correlation between two members' evidence, given the truth."""
    grades: Grades | None = None

    def discount(self, votes: Votes, skill: Skill) -> np.ndarray:
        """Each case's design effect. Members who tell little hardly count towards n."""
        worth = np.abs(swing_of(skill))
        voters = votes.add_up(worth) ** 2 / np.maximum(votes.add_up(worth**2), 1e-12)
        return 1 + self.overlap * np.maximum(voters - 1, 0)

    def beyond_votes(self, votes: Votes, extra: np.ndarray | None) -> np.ndarray | None:
        """What each answer's grade and confidence add to its ballot."""
        added = None if extra is None else self.confidence * extra
        if self.grades is None:
            return added
        return self.grades.of(votes) + (0 if added is None else added)

    def llr(self, votes: Votes, skill: Skill, extra: np.ndarray | None) -> np.ndarray:
        """The evidence about each case, without the prior; none from a case with no answers."""
        total = votes.add_up(self.ballots)
        if (added := self.beyond_votes(votes, extra)) is not None:
            total += votes.by_case(added)
        return total / self.discount(votes, skill) + self.intercept * votes.answered

    @classmethod
    def uncorrected(
        cls,
        votes: Votes,
        skill: Skill,
        graded: GradeRecords | None,
        positive: np.ndarray,
        trusted: np.ndarray,
    ) -> Self:
        """Before the regression: the `bayes` ballots, discounted for what they share."""
        shared = possible = 0.0
        swing = swing_of(skill)
        for chance, weight in states(skill, positive):
            spread = np.abs(swing) * np.sqrt(chance * (1 - chance))
            shared += (weight * trusted) @ pairs(votes, swing * surprise(chance))
            possible += (weight * trusted) @ pairs(votes, spread)
        overlap = float(np.clip(shared / (possible + 1e-6), 0, 1))
        return cls(
            skill.llr(YES_AND_NO),
            1.0,
            0.0,
            overlap,
            graded.grades(np.array(_GRADES)[:, 0]) if graded else None,
        )

    def corrected(
        self,
        votes: Votes,
        positive: np.ndarray,
        records: Records,
        proven: Records,
        graded: GradeRecords | None,
        extra: np.ndarray | None,
        prevalence: float,
        chosen: bool,
    ) -> tuple[Self, np.ndarray]:
        """Fitted to cases that are `positive` or not; also the llr that each would get if new.

        The regression may move the ballots towards or away from equal weights, and from those
        `proven` by the truth alone. No case is scored by a record that includes it.
        """

        def parts(own: Skill, sure: Skill, vote: np.ndarray) -> np.ndarray:
            llr = own.llr(vote)
            return np.array([llr, records.typical.llr(vote) - llr, sure.llr(vote) - llr])

        unseen = (each.without_own(votes, positive) for each in (records, proven))
        by_vote = [*parts(next(unseen), next(unseen), votes.vote) * (votes.vote != 0)]
        by_vote.append(np.zeros(votes.vote.size) if extra is None else extra)
        by_vote += [*graded.without_own(votes, positive)] if graded else []
        totals = np.array([votes.by_case(x) for x in by_vote]) / self.discount(votes, records.skill)
        features = np.vstack([votes.answered, totals])
        priors = np.transpose((_FROM_CHOSEN_CASES if chosen else _FROM_A_SAMPLE)[: len(features)])
        found = regress(features, positive, logit(prevalence), *priors)
        fitted = replace(
            self,
            intercept=found[0],
            ballots=np.tensordot(found[1:4], parts(records.skill, proven.skill, YES_AND_NO), 1),
            confidence=found[4],
            grades=graded.grades(found[5:]) if graded else None,
        )
        return fitted, found @ features


def swing_of(skill: Skill) -> np.ndarray:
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


def prevalence_beyond(
    known: np.ndarray, unknown: np.ndarray, share: float, positive: np.ndarray, fair: bool
) -> float:
    """The share of positives in all cases, from the llr of those with and without their truth.

    That is the `share` among the known, moved by as much as the others' probabilities differ from
    theirs. If those plainly differ, as when test questions are half positive and the rest are not,
    the known show only how each class looks.
    """
    count = float(positive.sum())
    seen, unseen = expit(known + logit(share)), expit(unknown + logit(share))
    if picked_by_class(seen, unseen, count):
        return _by_class(known, unknown, positive)
    if not fair:  # a handful of cases, which may be the most doubtful
        return share
    rest = np.clip(share + unseen.mean() - seen.mean(), 0, 1)
    return float(np.average([share, rest], weights=[seen.size, unseen.size]))


def _by_class(known: np.ndarray, unknown: np.ndarray, positive: np.ndarray) -> float:
    """The likeliest share trusts the llr. Rogan and Gladen's does not, but needs more cases."""
    count = float(positive.sum())
    likeliest = likeliest_share(unknown, count, known.size)
    seen, unseen = (expit(each + logit(likeliest)) for each in (known, unknown))
    high, low = seen[positive].mean(), seen[~positive].mean()
    if min(count, known.size - count) < _ENOUGH_OF_EACH or high - low < 0.2:
        return likeliest
    rest = np.clip((unseen.mean() - low) / (high - low), 0, 1)
    return float((count + rest * unknown.size + 1) / (known.size + unknown.size + 2))


def picked_by_class(seen: np.ndarray, unseen: np.ndarray, count: float) -> bool:
    """Whether the probabilities of checked cases, `count` of them positive, are unlike the rest."""
    error = np.concatenate([seen, unseen]).std() * np.sqrt(1 / seen.size + 1 / unseen.size)
    # Exactly half of a random sample is seldom positive.
    return bool(abs(seen.mean() - unseen.mean()) > (1.5 if 2 * count == seen.size else 3) * error)


def likeliest_share(llr: np.ndarray, positives: float = 0, known: int = 0) -> float:
    """Of positives, in cases with this evidence and so many more `known` ones.

    It is where Saerens, Latinne & Decaestecker's (2002) EM settles, with Laplace's smoothing.
    """

    def excess(share: float) -> float:
        return (positives + expit(llr + logit(share)).sum() + 1) / (known + llr.size + 2) - share

    return float(brentq(excess, 0, 1))

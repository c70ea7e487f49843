"""Each member's sensitivity and specificity, from full, partial or no truth.

The model is Dawid & Skene's (1979). Each rate has a beta prior fitted to the whole panel, so a
member with a short record is taken to be much like the others.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betaln, logit, softmax

from abm.opinion import Skill
from abm.panels.votes import Votes

YES_AND_NO = np.array([[1], [-1]], np.int8)
_STRENGTHS = np.geomspace(0.5, 500, 16)
_MOST_ROUNDS = 300
_CLEAR = 0.5
_OVERTURN = np.log(100)


@dataclass(frozen=True)
class Records:
    """Arrays are (2 states, 2, seats): positive and negative cases, then right and wrong votes."""

    counts: np.ndarray
    prior: np.ndarray
    """The beta prior as so many more votes, (2, 2, 1)."""

    @classmethod
    def of(cls, counts: np.ndarray) -> Self:
        """These counts, under the prior that suits them."""
        return cls(counts, np.array([_panel_prior(*state) for state in counts])[..., None])

    @cached_property
    def skill(self) -> Skill:
        """The posterior means."""
        return _rates(self.counts + self.prior)

    @property
    def typical(self) -> Skill:
        """What to expect of a member with no record."""
        return _rates(self.prior)

    def without_own(self, votes: Votes, positive: np.ndarray) -> Skill:
        """For each vote, its member's skill judged by the other cases alone.

        `positive` and `1 - positive` are what each case added to the counts.
        """
        share, yes = positive[votes.case], votes.vote > 0
        rates = (
            (right[votes.member] - own * correct) / ((right + wrong)[votes.member] - own)
            for (right, wrong), own, correct in zip(
                self.counts + self.prior, (share, 1 - share), (yes, ~yes), strict=True
            )
        )
        return Skill(*rates)


def _rates(counts: np.ndarray) -> Skill:
    return Skill(*counts[:, 0] / counts.sum(axis=1))


def _panel_prior(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Empirical Bayes for the beta-binomial, averaged over the prior's strength.

    Before any data, members are about 70% right and the prior is worth about 6 votes.
    """
    # A large crowd has few distinct records, to a tenth of a vote.
    distinct, members = np.unique(right.round(1) + 1j * wrong.round(1), return_counts=True)
    right, wrong = distinct.real, distinct.imag
    seen, strength = right + wrong, _STRENGTHS[:, None]
    weight = members * strength / (seen + strength)
    mean = (weight @ right + 2 * 0.7) / (weight @ seen + 2)
    a, b = strength * mean[:, None], strength * (1 - mean[:, None])
    support = (betaln(a + right, b + wrong) - betaln(a, b)) @ members
    chances = softmax(support - np.log(_STRENGTHS / 6) ** 2 / 2)
    return np.exp(chances @ np.log(_STRENGTHS)) * np.array([chances @ mean, 1 - chances @ mean])


def count(votes: Votes, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
    """Right and wrong votes, where each case counts so much as positive and as negative."""
    return np.array([votes.by_choice(positive), votes.by_choice(negative)[::-1]])


def from_truth(votes: Votes) -> Records:
    """From the cases whose truth is known, and no others."""
    return Records.of(count(votes, 1.0 * (votes.truth > 0), 1.0 * (votes.truth < 0)))


def infer(votes: Votes, once: Votes, start: Records | None = None) -> tuple[Records, np.ndarray]:
    """Expectation-maximisation: the records, and each case's chance of being positive.

    `once` is the same votes, weighted so that copies count once. With no `start`, it begins by
    taking the majority for the truth.
    """
    known, positive = np.flatnonzero(votes.known), 1.0 * (votes.truth > 0)
    if known.size == positive.size:
        return start or from_truth(votes), positive
    records, prevalence = start, 0.5
    if records is None:
        lead = np.where(votes.known, votes.truth, once.add_up(YES_AND_NO).round(9))
        prevalence = smoothed_share(lead[lead != 0] > 0)
        positive = np.where(lead == 0, prevalence, lead > 0)
        records = Records.of(count(votes, positive, 1 - positive))
    for rounds in range(_MOST_ROUNDS):
        before = positive
        against = once.add_up(-records.skill.llr(YES_AND_NO)) - logit(prevalence)
        positive = 1 / (1 + np.exp(np.minimum(against, 700)))  # three times as fast as expit
        positive[known] = before[known]
        prevalence = smoothed_share(positive)
        if_positive = votes.by_choice(positive)
        counts = np.array([if_positive, np.maximum(votes.said - if_positive, 0)[::-1]])
        # The prior moves slowly and costs more than the rest, so it is refitted ever more rarely.
        refit = rounds & (rounds - 1) == 0
        records = Records.of(counts) if refit else Records(counts, records.prior)
        if np.abs(positive - before).mean() < 5e-5:
            break
    return records, positive


def infer_cautiously(votes: Votes, once: Votes, proven: Records) -> tuple[Records, np.ndarray]:
    """The same, for truth that is scant or was chosen by the votes.

    Good members look no better than chance where they disagree, and if all were as wrong as they
    are right the votes would look the same. So a fit must side with the clearest votes, unless
    the truth is against those.
    """
    usual = infer(votes, once)
    if votes.known.all() or not votes.known.any():
        return usual
    share = once.add_up(YES_AND_NO) / np.maximum(once.add_up(np.ones(1)), 1)
    clearest = {x: (x * share > 0) & (x * share >= np.max(x * share) - 0.25) for x in (1, -1)}

    def sensible(positive: np.ndarray) -> bool:
        for side, cases in clearest.items():
            refuted = side * votes.truth[cases].sum() <= -3
            believed = positive[cases & ~votes.known] * side + (side < 0)
            if believed.size and believed.mean() < _CLEAR and not refuted:
                return False
        return True

    def misfit(records: Records, positive: np.ndarray) -> float:
        odds = once.add_up(records.skill.llr(YES_AND_NO)) + logit(smoothed_share(positive))
        return np.logaddexp(0, -(odds * votes.truth)[votes.known]).sum()

    other = infer(votes, once, proven)
    if sensible(other[1]) and (
        not sensible(usual[1]) or misfit(*other) + _OVERTURN < misfit(*usual)
    ):
        return other
    if sensible(usual[1]):
        return usual
    unknown = np.zeros_like(votes.truth)
    blind = infer(replace(votes, truth=unknown), replace(once, truth=unknown))[1]
    positive = np.where(votes.known, votes.truth > 0, blind)
    return Records.of(count(votes, positive, 1 - positive)), positive


def smoothed_share(positive: np.ndarray) -> float:
    """Laplace's rule of succession, which never gives 0 or 1."""
    return float((positive.sum() + 1) / (positive.size + 2))

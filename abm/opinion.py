"""How good a member is, and what it concluded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from abm.task import Values, log_ratio


def sign(yes: Values) -> Values:
    """Truth values as votes: +1 for yes and -1 for no, a byte each."""
    return np.asarray(yes, dtype=bool).view(np.int8) * np.int8(2) - np.int8(1)


@dataclass(frozen=True)
class Skill:
    """A member's confusion matrix (Marshall eq. 2)."""

    sensitivity: Values
    """a_P: the chance of voting yes when the world is positive."""
    specificity: Values
    """a_N: the chance of voting no when the world is negative."""
    d_prime: Values = None
    """Given only if the member's llr is normal, with mean ±d'²/2 and variance d'²."""

    def accuracy(self, prior: float) -> Values:
        """The chance of being right (Marshall eq. 7)."""
        if self.sensitivity is self.specificity:
            return self.sensitivity
        return np.minimum(prior * self.sensitivity + (1 - prior) * self.specificity, 1)

    def llr(self, vote: Values) -> Values:
        """The evidence in a bare vote: ln(a_P/(1-a_N)) for yes, ln((1-a_P)/a_N) for no."""
        if self.sensitivity is self.specificity:
            return vote * log_ratio(self.sensitivity, 1 - self.sensitivity)
        if_yes = log_ratio(self.sensitivity, 1 - self.specificity)
        if_no = log_ratio(1 - self.sensitivity, self.specificity)
        return np.where(vote > 0, if_yes, if_no)


@dataclass
class Opinion:
    """What a member concluded. Each array has one entry for each replicate group."""

    vote: Values
    """h: +1 for yes and -1 for no. Truth values are accepted too."""
    llr: Values
    """ln P(what was sensed | positive) - ln P(the same | negative). It never holds the prior."""
    time: Values = None
    """How long the decision took, if the sensor takes time."""

    def __post_init__(self) -> None:
        if self.vote.dtype != np.int8:
            self.vote = sign(self.vote > 0)


class BareVote(Opinion):
    """An opinion that holds nothing but its vote, so the llr follows from the member's skill."""

    def __init__(self, vote: Values, skill: Skill) -> None:
        self.vote = vote
        self.skill = skill

    @cached_property
    def llr(self) -> Values:
        return self.skill.llr(self.vote)

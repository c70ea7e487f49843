"""How good a member is, and what it concluded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from abm.config.errors import InputError
from abm.numerics.arrays import Array, Floats, Signs, Values, sign
from abm.task import log_ratio

NEARLY_ONE = 1 - 1e-6
"""Above this, 1 - chance has too few digits left to stand for the chance of error."""


@dataclass(frozen=True)
class Skill:
    """A member's confusion matrix (Marshall eq. 2).

    Parameters
    ----------
    sensitivity
        a_P: the chance of voting yes when the world is positive.
    specificity
        a_N: the chance of voting no when the world is negative.
    d_prime
        Given only if the member's llr is normal, with mean ±d'²/2 and variance d'².
    errors
        The chances of a miss and of a false alarm, if they are too small for 1 - a to hold.

    Examples
    --------
    >>> float(abm.Skill(sensitivity=0.9, specificity=0.7).accuracy(prior=0.5))
    0.8
    """

    sensitivity: Values
    specificity: Values
    d_prime: Values | None = None
    errors: tuple[Values, Values] | None = None

    @classmethod
    def of_normal(
        cls, positive: Values, negative: Values, d_prime: Values | None = None
    ) -> "Skill":
        """From how many standard deviations each state's mean lies on its right side."""
        from scipy.special import ndtr

        sensitivity, specificity = ndtr(positive), ndtr(negative)
        if max(np.max(sensitivity), np.max(specificity)) < NEARLY_ONE:
            return Skill(sensitivity, specificity, d_prime)
        return Skill(sensitivity, specificity, d_prime, (ndtr(-positive), ndtr(-negative)))

    @property
    def miss_rate(self) -> Values:
        """1 - a_P."""
        return self.errors[0] if self.errors else 1 - self.sensitivity

    @property
    def false_alarm_rate(self) -> Values:
        """1 - a_N."""
        return self.errors[1] if self.errors else 1 - self.specificity

    @property
    def information(self) -> Values:
        """How far apart its mean llr is in the two states. That is d'² if the llr is normal."""
        odds = self.sensitivity * self.specificity, self.miss_rate * self.false_alarm_rate
        with np.errstate(invalid="ignore"):
            in_a_vote = np.abs((self.sensitivity - self.false_alarm_rate) * log_ratio(*odds))
        if self.d_prime is None:
            return in_a_vote
        return np.where(np.isnan(self.d_prime), in_a_vote, np.square(self.d_prime))[()]

    def misled(self) -> "Skill":
        """That of the same member when it senses the opposite state."""
        errors = self.specificity, self.sensitivity
        return Skill(self.false_alarm_rate, self.miss_rate, errors=errors)

    def error_rate(self, prior: float) -> Values:
        """The chance of being wrong."""
        if self.errors:
            return prior * self.errors[0] + (1 - prior) * self.errors[1]
        return 1 - self.accuracy(prior)

    def accuracy(self, prior: float) -> Values:
        """The chance of being right (Marshall eq. 7)."""
        if self.sensitivity is self.specificity:
            return self.sensitivity
        return np.minimum(prior * self.sensitivity + (1 - prior) * self.specificity, 1)

    def llr(self, vote: Array) -> Floats:
        """The evidence in a bare vote: ln(a_P/(1-a_N)) for yes, ln((1-a_P)/a_N) for no."""
        if self.sensitivity is self.specificity:
            return np.multiply(vote, log_ratio(self.sensitivity, self.miss_rate))
        if_yes = log_ratio(self.sensitivity, self.false_alarm_rate)
        if_no = log_ratio(self.miss_rate, self.specificity)
        return np.where(vote > 0, if_yes, if_no)


@dataclass(init=False)
class Opinion:
    """What a member concluded. Each array has one entry for each replicate group.

    Parameters
    ----------
    vote
        h: +1 for yes and -1 for no. Truth values are accepted too.
    llr
        ln P(what was sensed | positive) - ln P(the same | negative). It never holds the prior.
    time
        How long the decision took, if the sensor takes time.

    Examples
    --------
    >>> abm.Opinion(vote=np.array([True, False]), llr=np.array([2.0, -0.5])).vote.tolist()
    [1, -1]
    """

    vote: Signs
    llr: Floats
    time: Floats | None = None
    delay = cast(Values, 0.0)
    """How long after its vote the llr is known."""

    def __init__(self, vote: Array, llr: Floats, time: Floats | None = None) -> None:
        self.vote, self.llr, self.time = vote, llr, time  # type: ignore[assignment]
        self.__post_init__()

    def __post_init__(self) -> None:
        vote = np.asarray(self.vote)
        if vote.dtype != bool and _abstains(vote, self.llr):
            raise InputError(
                "Opinion: a vote is yes (+1) or no (-1), but some are 0; "
                "to let a member abstain, return 0 from its `weigh`"
            )
        self.vote = sign(vote if vote.dtype == bool else vote > 0)

    def with_llr(self, llr: Floats) -> Self:
        """A copy that claims another confidence."""
        stated = object.__new__(type(self))  # five times faster than `copy`
        stated.__dict__.update(self.__dict__, llr=llr)
        return stated

    def timed_as(self, source: "Opinion | None") -> Self:
        """Itself. If it was made anew from another, it keeps any times that it does not give."""
        if source is not None and source.time is not None:
            self.time = source.time if self.time is None else self.time
            self.delay = vars(self).get("delay", source.delay)
        return self

    def judged_by(self, skill: Skill) -> "Opinion":
        """As held by one who takes this to be its skill. Confidence that was felt stands."""
        return self


class BareVote(Opinion):
    """An opinion that holds nothing but its vote, so the llr follows from the member's skill."""

    def __init__(self, vote: Signs, skill: Skill) -> None:
        self.vote = vote
        self.skill = skill

    @cached_property
    def llr(self) -> Floats:  # type: ignore[override]
        return self.skill.llr(self.vote)

    def judged_by(self, skill: Skill) -> Opinion:
        return BareVote(self.vote, skill)


def _abstains(vote: Array, llr: Floats) -> bool:
    """Whether zeros are meant as no vote, and not as the no of ones and zeros."""
    if vote.all():
        return False
    return bool(vote.min() < 0 or (vote.size > 20 and not vote.any() and not np.any(llr)))


def checked_opinion(opinion: Opinion, size: int) -> Opinion:
    """The same opinion, with its votes widened from bytes, whose sums would overflow unseen."""
    if not isinstance(opinion, Opinion) or opinion.vote.shape != (size,):
        raise InputError("sense: must return an Opinion with a vote for each replicate group")
    opinion.vote = opinion.vote.astype(np.int32, copy=False)
    return opinion

"""A learning member's score, and the skill that it takes from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from abm.numerics.arrays import Array, Floats, Signs, Values
from abm.opinion import Skill

if TYPE_CHECKING:
    from abm.interaction.learning import Learning


@dataclass(frozen=True)
class _LearnedSkill(Skill):
    """Its overall accuracy comes from the whole record, whichever rule asks for it."""

    overall: Values = 0.5

    def accuracy(self, prior: float) -> Values:
        return self.overall


@dataclass
class Record:
    """One member's score in each replicate group: k right of m seen."""

    learning: "Learning"
    right: Floats
    seen: Values = 0.0
    positives: "Record | None" = None
    """The part of it where the answer was yes, if a rule needs the states apart."""

    @classmethod
    def blank(cls, learning: "Learning", size: int, by_state: bool) -> Self:
        """Before the first decision."""
        kind = np.float32 if learning.counts_whole_marks else float  # exact for those, and smaller
        positives = cls(learning, np.zeros(size, kind)) if by_state else None
        return cls(learning, np.zeros(size, kind), positives=positives)

    def one_rate(self) -> Skill:
        """The same accuracy in both states."""
        accuracy = self._rate(self.right, self.seen)
        return Skill(accuracy, accuracy)

    def two_rates(self) -> Skill:
        """A sensitivity and a specificity, each from its own state's cases."""
        assert self.positives
        sensitivity = self._rate(self.positives.right, self.positives.seen)
        specificity = self._rate(self.right - self.positives.right, self.seen - self.positives.seen)
        return _LearnedSkill(sensitivity, specificity, overall=self._rate(self.right, self.seen))

    def _rate(self, right: Floats, seen: Values) -> Floats:
        """(α + k)/(α + β + m), whose log-odds are ln((α + k)/(β + m - k))."""
        alpha, beta = np.float64(self.learning.prior_right), np.float64(self.learning.prior_wrong)
        return (alpha + right) * (1 / (alpha + beta + seen))

    def score(self, vote: Signs, answer: Array, shown: float | Array) -> None:
        """`answer` runs from -1 to +1, so a tie gives half a mark; `shown` is its weight."""
        from abm.numerics.kernels import keep_score

        kept = 1 - self.learning.forgetting
        keep_score(self.right, vote, answer, shown, kept)
        self.seen = kept * self.seen + shown
        if self.positives:
            marks = (shown * (1 + answer) / 2).astype(self.right.dtype)
            self.positives.score(vote, np.ones_like(vote), marks)

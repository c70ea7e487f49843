"""What an answer says beyond its yes or no: a grade, a class, "unsure", or silence.

Its llr is that of its vote, plus ln P(answer | vote, positive) / P(answer | vote, negative).
That is learned for the whole panel, then for each member, and shrunk towards nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from abm.numerics.arrays import Values
from abm.panels.votes import Votes

_PRIOR = 10
"""Each step of shrinkage, as so many more answers."""


@dataclass(frozen=True)
class Grades:
    """`worth` is (labels, seats): what each answer adds to its vote's ballot."""

    labels: tuple[str, ...]
    worth: np.ndarray

    def of(self, votes: Votes) -> np.ndarray:
        """For each answer. One that the fit never met adds nothing."""
        rows = pd.Index(self.labels, dtype=object).get_indexer(list(votes.labels))
        return np.vstack([self.worth, np.zeros(votes.seats)])[rows[votes.label], votes.member]


@dataclass(frozen=True)
class GradeRecords:
    """Arrays are (2 states, labels, seats)."""

    labels: tuple[str, ...]
    counts: np.ndarray
    sides: np.ndarray
    """The vote that each label is."""

    @classmethod
    def of(cls, votes: Votes, positive: np.ndarray, trusted: np.ndarray) -> Self:
        """From the `trusted` cases."""
        shape = len(votes.labels), votes.seats
        cell = votes.label * votes.seats + votes.member
        shares = ((x * trusted)[votes.case] for x in (positive, 1 - positive))
        counts = np.array([np.bincount(cell, x, np.prod(shape)).reshape(shape) for x in shares])
        sides = np.zeros(shape[0], np.int8)
        sides[votes.label] = votes.vote
        return cls(votes.labels, counts, sides)

    def grades(self, shares: np.ndarray) -> Grades:
        """With so much of what the panel's record says, and of what each member's own adds."""
        label, seat = np.meshgrid(*map(np.arange, self.counts.shape[1:]), indexing="ij")
        return Grades(self.labels, np.tensordot(shares, self._parts(label, seat, 0.0), 1))

    def without_own(self, votes: Votes, positive: np.ndarray) -> np.ndarray:
        """Those two parts for each answer, whose own case is left out of its member's record."""
        share = positive[votes.case]
        return self._parts(votes.label, votes.member, np.array([share, 1 - share]))

    def _parts(self, label: np.ndarray, seat: np.ndarray, own: Values) -> np.ndarray:
        """A member chooses whether to vote or how to abstain, and then a label for its side."""
        votes, same = self.sides != 0, np.eye(self.sides.size, dtype=bool)
        whether = same | np.outer(votes, votes), np.ones_like(same)
        which = same, same | (np.outer(self.sides, self.sides) > 0)
        return self._choice(*whether, label, seat, own) + self._choice(*which, label, seat, own)

    def _choice(
        self, alike: np.ndarray, among: np.ndarray, label: np.ndarray, seat: np.ndarray, own: Values
    ) -> np.ndarray:
        """The llr of picking a label, or one `alike`, from `among` some; both (labels, labels)."""
        picked, offered = alike @ self.counts, among @ self.counts
        usual = (picked.sum(axis=(0, 2)) + 0.5) / (offered.sum(axis=(0, 2)) + 0.5)
        panel = (picked.sum(axis=2) + _PRIOR * usual) / (offered.sum(axis=2) + _PRIOR)
        seen, due = picked[:, label, seat] - own, panel[:, label] * (offered[:, label, seat] - own)
        # A member who favours a label does so in both states, which is no evidence.
        habit = (seen.sum(axis=0) + 2) / (due.sum(axis=0) + 2)
        member = (seen + _PRIOR) / (habit * due + _PRIOR)
        return np.log([panel[0, label] / panel[1, label], member[0] / member[1]])
